# A worker that computes a shard again starts from the states that it gave the first time.
set(source stages/map/map.c)
set(right [[status = fc_shard_outcome_begin(&map->outcome, task, err);]])
set(wrong [[fc_message again = *task;
    if (map->outcome.partial.round == task->round && map->outcome.partial.shard == task->shard)
        status = fc_change_writer_link(&map->outcome.states, 0, &again.task.changes, err);
    if (status != FC_OK) return status;
    map->task = &again;
    status = fc_shard_outcome_begin(&map->outcome, task, err);]])

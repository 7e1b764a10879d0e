/* Handles on the world: sends, scans, freeing and transactions. */
#include "simulation/faulty_queue_world.h"

typedef struct sim_writer {
    fc_writer base;
    bool fenced;
    fc_sim_transaction *transaction; /* NULL between transactions. */
    char name[];
} sim_writer;

static fc_status risk(fc_sim_handle *handle, fc_fault crash, fc_error *err) {
    const fc_world_options *options = &handle->world->options;
    if (handle->is_reliable) return FC_OK;
    if (!fc_sim_is_cut_off(handle) && options->preempt)
        options->preempt(options->context, &handle->base);
    if (!fc_sim_is_cut_off(handle)) handle->crashed = fc_sim_strikes(handle->world, crash);
    if (!fc_sim_is_cut_off(handle) && fc_sim_strikes(handle->world, FC_FAULT_OUTAGE))
        return fc_fail(err, FC_ERR_UNAVAILABLE, "the queue did not answer");
    return fc_sim_check_alive(handle, err);
}

static const fc_record *append(fc_world *world, const fc_record *record,
                               fc_sim_transaction *transaction) {
    fc_sim_log *log = fc_sim_log_of(world, record->topic, record->partition);
    fc_record *copy = fc_sim_copy_record(record);
    copy->offset = fc_sim_log_end(log);
    copy->timestamp_ms = world->now_ms;
    *FC_PUSH(fc_sim_entry, &log->entries) = (fc_sim_entry){copy, transaction};
    /* Kafka's commit markers take offsets too, and nobody may count on their absence. */
    if (transaction) *FC_PUSH(fc_sim_entry, &log->entries) = (fc_sim_entry){0};
    if (transaction)
        transaction->topics |= 1U << record->topic;
    else
        world->versions[record->topic]++;
    if (world->options.observe) world->options.observe(world->options.context, copy);
    return copy;
}

static void drop(fc_sim_entry *entry) {
    free(entry->record);
    entry->record = NULL;
}

static void perhaps_compact(fc_world *world, const fc_record *latest) {
    fc_sim_log *log = fc_sim_log_of(world, latest->topic, latest->partition);
    if (latest->topic != FC_TOPIC_RUNS && latest->topic != FC_TOPIC_EVENTS) return;
    /* Kafka does not compact past an open transaction. */
    if (!fc_sim_next_visible(world, log, latest->offset)) return;
    if (!fc_sim_strikes(world, FC_FAULT_COMPACT)) return;
    for (int64_t offset = 0; offset < latest->offset; offset++) {
        fc_sim_entry *entry = &FC_ITEMS(fc_sim_entry, &log->entries)[offset];
        if (entry->record && fc_bytes_equal(entry->record->key, latest->key)) drop(entry);
    }
}

static fc_status send_records(fc_queue *queue, fc_record *records, size_t count, fc_error *err) {
    fc_sim_handle *handle = fc_sim_handle_of(queue);
    fc_world *world = handle->world;
    if (fc_sim_is_cut_off(handle)) return fc_sim_check_alive(handle, err);
    const fc_status status = risk(handle, FC_FAULT_CRASH_BEFORE, err);
    if (fc_sim_is_outlived(handle)) return status;
    if (status != FC_OK) count = fc_random_below(&world->random, count);
    for (size_t i = 0; i < count; i++) {
        if (fc_sim_strikes(world, FC_FAULT_DUPLICATE)) append(world, &records[i], NULL);
        const fc_record *stored = append(world, &records[i], NULL);
        records[i].offset = stored->offset;
        records[i].timestamp_ms = stored->timestamp_ms;
        perhaps_compact(world, stored);
    }
    return status == FC_OK ? risk(handle, FC_FAULT_CRASH_AFTER, err) : status;
}

static fc_status find_bounds(fc_queue *queue, fc_topic topic, int32_t partition, int64_t *first,
                             int64_t *end, fc_error *err) {
    fc_sim_handle *handle = fc_sim_handle_of(queue);
    *first = 0;
    *end = fc_sim_log_end(fc_sim_log_of(handle->world, topic, partition));
    return fc_sim_check_alive(handle, err);
}

/* Waits as the scan's reach demands, and gives the offset at which it must stop. */
static fc_status await_reach(fc_sim_handle *handle, const fc_scan *scan, int64_t *end,
                             fc_error *err) {
    fc_world *world = handle->world;
    fc_sim_log *log = fc_sim_log_of(world, scan->topic, scan->partition);
    const int64_t written = fc_sim_log_end(log), deadline_ms = world->now_ms + scan->wait_ms;
    for (bool waiting = true; waiting;) {
        const bool any = fc_sim_next_visible(world, log, scan->offset) != NULL;
        if (scan->reach == FC_SCAN_SETTLED)
            waiting = log->stable < written && fc_sim_wait(handle, scan->topic, INT64_MAX);
        else
            waiting = scan->reach == FC_SCAN_FOLLOW && !any &&
                      fc_sim_wait(handle, scan->topic, deadline_ms);
    }
    *end = log->stable;
    if (scan->reach == FC_SCAN_SETTLED && log->stable < written && !fc_sim_is_cut_off(handle))
        return fc_fail(err, FC_ERR_UNAVAILABLE, "a transaction is still open");
    return fc_sim_check_alive(handle, err);
}

static fc_status scan_log(fc_queue *queue, fc_scan *scan, fc_record_visitor visit, void *context,
                          fc_error *err) {
    fc_sim_handle *handle = fc_sim_handle_of(queue);
    fc_sim_log *log = fc_sim_log_of(handle->world, scan->topic, scan->partition);
    int64_t end = 0;
    fc_status status = risk(handle, FC_FAULT_CRASH_BEFORE, err);
    if (status == FC_OK) status = await_reach(handle, scan, &end, err);
    if (status != FC_OK) return status;
    for (bool more = true; more && !fc_sim_is_cut_off(handle);) {
        const fc_record *stored = fc_sim_next_visible(handle->world, log, scan->offset);
        if (!stored || stored->offset >= end) break;
        fc_record *copy = fc_sim_copy_for_reader(handle, stored);
        scan->offset = copy->offset + 1;
        more = visit(context, copy);
        free(copy);
    }
    return risk(handle, FC_FAULT_CRASH_AFTER, err);
}

/* Lists the entries of a run's rounds from `first` to `last`, outside `runs`. An empty `run` stands
 * for all. The pointers last until the next append. */
static void find_entries(fc_world *world, fc_bytes run, int64_t first, int64_t last,
                         fc_buffer *found) {
    found->size = 0;
    const fc_sim_log *end = fc_sim_log_of(world, FC_TOPIC_COUNT, 0);
    for (fc_sim_log *log = fc_sim_log_of(world, FC_TOPIC_RUNS + 1, 0); log < end; log++) {
        for (int64_t offset = 0; offset < fc_sim_log_end(log); offset++) {
            fc_sim_entry *entry = &FC_ITEMS(fc_sim_entry, &log->entries)[offset];
            fc_bytes its_run;
            int64_t round;
            if (entry->record && fc_key_parse(entry->record->key, &its_run, &round) &&
                round >= first && round <= last && (!run.size || fc_bytes_equal(its_run, run)))
                *FC_PUSH(fc_sim_entry *, found) = entry;
        }
    }
}

int64_t fc_world_bytes(fc_world *world, const char *run, int64_t first_round, int64_t last_round) {
    fc_buffer found = {0};
    find_entries(world, fc_bytes_of(run), first_round, last_round, &found);
    int64_t bytes = 0;
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_sim_entry *, &found); i++)
        bytes += (int64_t)FC_ITEMS(fc_sim_entry *, &found)[i]->record->value.size;
    fc_buffer_free(&found);
    return bytes;
}

/* Kafka frees the known records, whatever their rounds, so they must lie among those given. */
static void assert_within(const fc_record *known, size_t count, int64_t first, int64_t last) {
    for (size_t i = 0; i < count; i++) {
        fc_bytes run;
        int64_t round;
        if (!fc_key_parse(known[i].key, &run, &round) || round < first || round > last) abort();
    }
}

static fc_status release_rounds(fc_queue *queue, const char *run, int64_t first, int64_t last,
                                const fc_record *known, size_t known_count, fc_error *err) {
    assert_within(known, known_count, first, last);
    fc_sim_handle *handle = fc_sim_handle_of(queue);
    const fc_status status = risk(handle, FC_FAULT_CRASH_BEFORE, err);
    if (status != FC_OK) return status;
    fc_buffer found = {0};
    find_entries(handle->world, fc_bytes_of(run), first, last, &found);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_sim_entry *, &found); i++) {
        fc_sim_entry *entry = FC_ITEMS(fc_sim_entry *, &found)[i];
        if (entry->record->topic != FC_TOPIC_OUTPUT) drop(entry);
    }
    fc_buffer_free(&found);
    const fc_world_options *options = &handle->world->options;
    if (options->released) options->released(options->context, run, first, last);
    return FC_OK;
}

typedef struct run_age {
    fc_buffer name;
    int64_t newest_ms;
} run_age;

static void note_age(fc_buffer *ages, const fc_record *record) {
    fc_bytes run;
    int64_t round;
    fc_key_parse(record->key, &run, &round);
    for (size_t i = 0; i < FC_ITEM_COUNT(run_age, ages); i++) {
        run_age *age = &FC_ITEMS(run_age, ages)[i];
        if (!fc_bytes_equal(fc_buffer_bytes(&age->name), run)) continue;
        age->newest_ms = FC_MAX(age->newest_ms, record->timestamp_ms);
        return;
    }
    run_age age = {.newest_ms = record->timestamp_ms};
    fc_buffer_append(&age.name, run.data, run.size);
    *FC_PUSH(run_age, ages) = age;
}

static fc_status purge_runs(fc_queue *queue, const fc_purge *purge, uint64_t *freed_bytes,
                            fc_error *err) {
    fc_sim_handle *handle = fc_sim_handle_of(queue);
    fc_buffer found = {0}, ages = {0};
    find_entries(handle->world, (fc_bytes){0}, 0, INT64_MAX, &found);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_sim_entry *, &found); i++)
        note_age(&ages, FC_ITEMS(fc_sim_entry *, &found)[i]->record);
    for (size_t i = 0; i < FC_ITEM_COUNT(run_age, &ages); i++) {
        run_age *age = &FC_ITEMS(run_age, &ages)[i];
        const fc_bytes run = fc_buffer_bytes(&age->name);
        found.size = 0;
        if (!fc_sim_is_cut_off(handle) && purge->ended(purge->context, run, age->newest_ms))
            find_entries(handle->world, run, 0, INT64_MAX, &found);
        for (size_t j = 0; j < FC_ITEM_COUNT(fc_sim_entry *, &found); j++) {
            fc_sim_entry *entry = FC_ITEMS(fc_sim_entry *, &found)[j];
            *freed_bytes += entry->record->key.size + entry->record->value.size;
            drop(entry);
        }
        fc_buffer_free(&age->name);
    }
    fc_buffer_free(&found);
    fc_buffer_free(&ages);
    return fc_sim_check_alive(handle, err);
}

static fc_status count_lag(fc_queue *queue, fc_topic topic, int64_t *lag, fc_error *err) {
    fc_sim_handle *handle = fc_sim_handle_of(queue);
    for (int32_t partition = 0; partition < queue->partitions[topic]; partition++) {
        const fc_sim_log *log = fc_sim_log_of(handle->world, topic, partition);
        *lag += fc_sim_log_end(log) - log->acknowledged;
    }
    return fc_sim_check_alive(handle, err);
}

static void end_transaction(fc_world *world, sim_writer *writer, bool commits) {
    if (!writer->transaction) return;
    writer->transaction->state = commits ? FC_SIM_COMMITTED : FC_SIM_ABORTED;
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        world->versions[topic] += writer->transaction->topics >> topic & 1;
    writer->transaction = NULL;
}

static fc_status writer_open(fc_queue *queue, const char *name, fc_writer **out, fc_error *err) {
    fc_sim_handle *handle = fc_sim_handle_of(queue);
    const fc_status status = risk(handle, FC_FAULT_CRASH_BEFORE, err);
    if (status != FC_OK) return status;
    fc_buffer *writers = &handle->world->writers;
    for (size_t i = 0; i < FC_ITEM_COUNT(sim_writer *, writers); i++) {
        sim_writer *earlier = FC_ITEMS(sim_writer *, writers)[i];
        if (strcmp(earlier->name, name) != 0) continue;
        end_transaction(handle->world, earlier, false);
        earlier->fenced = true;
    }
    const size_t name_size = strlen(name) + 1;
    sim_writer *writer = fc_sim_alloc(handle->world, sizeof *writer + name_size);
    writer->base.queue = queue;
    memcpy(writer->name, name, name_size);
    *FC_PUSH(sim_writer *, writers) = writer;
    *out = &writer->base;
    return FC_OK;
}

static fc_status begin_writer_call(sim_writer *writer, fc_error *err) {
    fc_sim_handle *handle = fc_sim_handle_of(writer->base.queue);
    fc_status status = risk(handle, FC_FAULT_CRASH_BEFORE, err);
    if (status != FC_OK) return status;
    if (writer->transaction && handle->world->now_ms >= writer->transaction->deadline_ms) {
        end_transaction(handle->world, writer, false);
        writer->fenced = true;
    }
    if (!writer->fenced) return FC_OK;
    return fc_fail(err, FC_ERR_FENCED, "the writer %s was taken over or timed out", writer->name);
}

static fc_status writer_send(fc_writer *base, const fc_record *records, size_t count,
                             fc_error *err) {
    sim_writer *writer = (sim_writer *)base;
    fc_sim_handle *handle = fc_sim_handle_of(base->queue);
    fc_world *world = handle->world;
    fc_status status = begin_writer_call(writer, err);
    if (status != FC_OK) return status;
    if (!writer->transaction) {
        writer->transaction = fc_sim_alloc(world, sizeof *writer->transaction);
        writer->transaction->deadline_ms = world->now_ms + world->options.transaction_timeout_ms;
    }
    for (size_t i = 0; i < count; i++)
        append(world, &records[i], writer->transaction);
    return risk(handle, FC_FAULT_CRASH_AFTER, err);
}

static fc_status writer_commit(fc_writer *base, fc_error *err) {
    sim_writer *writer = (sim_writer *)base;
    fc_status status = begin_writer_call(writer, err);
    if (status != FC_OK) return status;
    end_transaction(fc_sim_handle_of(base->queue)->world, writer, true);
    return risk(fc_sim_handle_of(base->queue), FC_FAULT_CRASH_AFTER, err);
}

static void writer_close(fc_writer *base) {
    const fc_sim_handle *handle = fc_sim_handle_of(base->queue);
    if (!fc_sim_is_cut_off(handle)) end_transaction(handle->world, (sim_writer *)base, false);
}

static void check(fc_queue *queue, bool is_urgent) {
    (void)is_urgent;
    if (fc_sim_is_outlived(fc_sim_handle_of(queue))) fc_queue_lose(queue, "the queue is gone");
}

static void close_handle(fc_queue *queue) {
    free(queue);
}

static const fc_queue_ops ops = {
    .close = close_handle,
    .send = send_records,
    .bounds = find_bounds,
    .scan = scan_log,
    .release = release_rounds,
    .purge = purge_runs,
    .lag = count_lag,
    .writer_open = writer_open,
    .writer_send = writer_send,
    .writer_commit = writer_commit,
    .writer_close = writer_close,
    .member_open = fc_sim_member_open,
    .member_poll = fc_sim_member_poll,
    .member_acknowledge = fc_sim_member_acknowledge,
    .member_keep_alive = fc_sim_member_keep_alive,
    .member_close = fc_sim_member_close,
    .check = check,
};

fc_queue *fc_faulty_queue_open(fc_world *world) {
    fc_sim_handle *handle = fc_alloc(1, sizeof *handle);
    *handle = (fc_sim_handle){.base.ops = &ops, .world = world, .remakes = world->remakes};
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        handle->base.partitions[topic] =
            topic == FC_TOPIC_RUNS || topic == FC_TOPIC_EVENTS ? 1 : world->options.partitions;
    return &handle->base;
}

fc_queue *fc_faulty_queue_open_reliable(fc_world *world) {
    fc_queue *queue = fc_faulty_queue_open(world);
    fc_sim_handle_of(queue)->is_reliable = true;
    return queue;
}

void fc_faulty_queue_crash(fc_queue *queue) {
    fc_sim_handle_of(queue)->crashed = true;
}

bool fc_faulty_queue_has_crashed(const fc_queue *queue) {
    return ((const fc_sim_handle *)queue)->crashed;
}

# A map worker keeps a trained row as if it were the database's.
set(source stages/map/select.c)
set(right [[fc_step_has_lookup(map->step) && !map->step->select->table ? 0]])
set(wrong [[fc_step_has_lookup(map->step) ? 0]])

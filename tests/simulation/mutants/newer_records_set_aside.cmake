# An older worker takes the records of a newer release for foreign.
set(source lib/runner/dispatch.c)
set(right [[if (is_too_new(record, &run)) {]])
set(wrong [[if (is_too_new(record, &run) && run.size == 0) {]])

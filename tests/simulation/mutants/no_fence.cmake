# Each collector writes under a name of its own, so none fences the one before.
set(source lib/runner/slots.c)
set(right [[runner->stage->name, home]])
set(wrong [[runner->stage->name, (int64_t)fc_random_next(&runner->nonces)]])

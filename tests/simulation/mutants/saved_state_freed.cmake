# A state that is to be saved is freed with its round.
set(source stages/collect/rounds.c)
set(right [[is_saved ? 0 : fc_collector_next_exchange(collector)]])
set(wrong [[fc_collector_next_exchange(collector)]])

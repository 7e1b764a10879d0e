# The state is freed with the first step of a `before`.
set(source stages/collect/rounds.c)
set(right [[? 0 : replacer,]])
set(wrong [[? 0 : FC_MIN(replacer, fc_collector_next_exchange(collector)),]])

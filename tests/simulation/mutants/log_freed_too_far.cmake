# The oldest link that is needed is freed with those before it.
set(source stages/collect/tables.c)
set(right [[needed_round - 1]])
set(wrong [[needed_round]])

# Freeing what lies before the submitted states frees the exchange under way.
set(source stages/collect/tables.c)
set(right [[needed_round > FC_FIRST_CHANGES_ROUND]])
set(wrong [[needed_round > 0]])

# The collector takes a late partial of an earlier round.
set(source stages/collect/collect.c)
set(right [[return round == collector->next.round &&]])
set(wrong [[return round <= collector->next.round &&]])

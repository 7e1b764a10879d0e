# The collector takes a partial that it has already counted.
set(source stages/collect/collect.c)
set(right [[shard >= collector->next.checkpoint.next_shard]])
set(wrong [[true]])

# A new collector forgets what the last one had merged.
set(source stages/collect/accumulator.c)
set(right [[if (saved->size > 0)]])
set(wrong [[if (saved->size < 0)]])

# A list of a sum by key's shards does not name the list before it.
set(source stages/collect/accumulator.c)
set(right [[list.previous = saved->accumulator;]])
set(wrong [[list.previous = (fc_payload){0};]])

# A shard that exhausts every worker goes round them for ever.
set(source stages/fanout/recovery.c)
set(right [[flight->shortages + refusal->is_shortage]])
set(wrong [[flight->shortages]])

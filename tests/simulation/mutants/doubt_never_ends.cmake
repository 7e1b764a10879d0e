# Fan-out never repeats a shard that a takeover may have lost.
set(source stages/fanout/recovery.c)
set(right [[if (heard_ms <= flight->issued_ms && shard > next_shard) return;]])
set(wrong [[if (heard_ms >= 0) return;]])

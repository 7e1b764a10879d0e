# Fan-out never issues an overdue shard again.
set(source stages/fanout/recovery.c)
set(right [[if (lane == FC_NO_LANE) continue;]])
set(wrong [[if (lane >= FC_NO_LANE) continue;]])

# Fan-out never issues an overdue shard again.
set(source stages/fanout.c)
set(right [[issue(stage, shard, flight_of(stage, shard)->attempts);]])
set(wrong [[(void)shard;]])

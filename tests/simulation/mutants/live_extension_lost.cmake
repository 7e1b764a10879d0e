# A collector takes up an extension only if the run has come to its end.
set(source stages/collect/takeover.c)
set(right [[next->last_round = last_round;]])
set(wrong [[if (next->state == FC_RUN_SUCCEEDED) next->last_round = last_round;]])

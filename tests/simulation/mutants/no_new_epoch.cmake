# A new collector does not tell fan-out that the held shards are lost.
set(source stages/collect/takeover.c)
set(right [[checkpoint.epoch++;]])
set(wrong [[checkpoint.epoch += 0;]])

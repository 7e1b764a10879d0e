# After a takeover fan-out issues the whole window again, without waiting for what is on its way.
set(source stages/fanout/fanout.c)
set(right [[.is_in_doubt = stage->issued < stage->issued_before]])
set(wrong [[.is_in_doubt = false]])
set(seed 46727)

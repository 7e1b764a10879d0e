# The terms of a key that is not in memory are added from the last run to the first.
set(source lib/aggregate/key_spill.c)
set(right [[return a->run < b->run;]])
set(wrong [[return a->run > b->run;]])

# A step whose partition has passed to another worker waits for ever for slices that nobody needs.
set(source lib/runner/slots.c)
set(right [[slot->letter && !atomic_load(&slot->is_unwanted);]])
set(wrong [[slot->letter && !slot->letter_is_dropped;]])
set(seed 50273)

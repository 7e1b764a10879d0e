# A link stays for as long as one of its rows counts, and so do all after it.
set(source lib/table/overlay.c)
set(right [[use->live_bytes > 0 && excess <= 0]])
set(wrong [[use->live_bytes > 0 || excess == 0]])

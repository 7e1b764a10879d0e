# Clients are sampled four times as often as the accountant is told.
set(audit sampled)
set(source lib/store/cohort.c)
set(right [[(uint64_t)(rate * 0x1p64)]])
set(wrong [[(uint64_t)(rate * 0x1p66)]])

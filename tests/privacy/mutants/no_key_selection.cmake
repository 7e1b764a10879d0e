# Every key is released.
set(audit keys)
set(source lib/aggregate/private_release.c)
set(right [==[counts[key] < threshold]==])
set(wrong [==[counts[key] < threshold && false]==])

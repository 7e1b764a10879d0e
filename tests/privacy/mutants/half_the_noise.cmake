# The noise has half of its sigma.
set(audit sum)
set(source lib/aggregate/private_release.c)
set(right [==[ceil(multiplier * sensitivity)]==])
set(wrong [==[ceil(multiplier * sensitivity / 2)]==])

# Every round draws its noise from the same stream.
set(audit sum)
set(source lib/aggregate/private_release.c)
set(right [==[secret = noise_secret(self);]==])
set(wrong [==[secret = self ? self->program->randomness.key : noise_secret(self);]==])

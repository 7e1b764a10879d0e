# A private run's stages go on with an exchange, though the commit that began it has failed.
set(source lib/runner/runner.c)
set(right [[if (runner->has_misled_feeds) return FC_ERR_STOPPED;]])
set(wrong [[]])
set(seed 2731)

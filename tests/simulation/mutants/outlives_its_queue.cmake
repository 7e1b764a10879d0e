# A worker takes the loss of its queue for an outage.
set(source lib/runner/runner.c)
set(right [[if (!fc_status_passes(status)) return status;]])
set(wrong [[if (!fc_status_passes(status) && status != FC_ERR_GONE) return status;]])

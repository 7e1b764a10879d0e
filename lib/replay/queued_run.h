/* What the queue of a rig's `source` tells of its run. */
#ifndef FC_REPLAY_QUEUED_RUN_H
#define FC_REPLAY_QUEUED_RUN_H

#include "replay/rig.h"

/* Whether one client's failure, or that of all in a cohort, is what failed the run. */
bool fc_run_failed_for_a_client(const fc_run_entry *entry);

/* The failure that failed the run, or NULL. */
const fc_client_failure *fc_run_fatal_failure(const fc_run_entry *entry);

/* Replaces *found by a Round, Context, Task or Partial of the run, or leaves it empty. */
fc_status fc_queued_find(const fc_rig *rig, fc_message_kind kind, int64_t exchange, int64_t shard,
                         fc_message *found, fc_error *err);

/* FC_ERR_GONE, saying why the queue no longer has what the exchange began with. */
fc_status fc_queued_fail_as_freed(const fc_rig *rig, int64_t exchange, fc_error *err);

#endif

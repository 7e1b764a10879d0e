/* Which client of a queued run to run again, and in which round and step. */
#ifndef FC_REPLAY_DEBUG_CHOICE_H
#define FC_REPLAY_DEBUG_CHOICE_H

#include "replay/rig.h"

/* Starts as {0}. */
typedef struct fc_debug_choice {
    fc_buffer id;
    fc_buffer cause; /* Of its failure there; empty if none is known. */
    int64_t exchange, position;
} fc_debug_choice;

/* Among what the options allow, takes the failure that failed the run, or else the first of the
 * latest round that has one, or else the last exchange in which the named client took part. */
fc_status fc_debug_choose(fc_rig *rig, const fc_run_entry *entry, const fc_replay_options *options,
                          fc_debug_choice *choice, fc_error *err);
void fc_debug_choice_free(fc_debug_choice *choice);

#endif

/* Compares what the stages emitted on a rig with what was recorded, by content: where a message
 * lay, when it came and how often do not count. Pairs are indexed by fc_side. */
#ifndef FC_REPLAY_COMPARE_H
#define FC_REPLAY_COMPARE_H

#include "replay/report.h"

/* `input` is the recorded message that both of `pair` answer. */
typedef fc_status fc_comparison(fc_rig *rig, const fc_message *input, const fc_message *pair,
                                fc_report *report, fc_error *err);

fc_comparison fc_compare_contexts, fc_compare_tasks, fc_compare_slices, fc_compare_partials;

/* How many shards a Checkpoint has counted, over all rounds. */
int64_t fc_counted_shards(const fc_rig *rig, const fc_message *checkpoint);

/* The output, the state after each round, and how the run ended. */
fc_status fc_compare_runs(fc_rig *rig, fc_report *report, fc_error *err);

#endif

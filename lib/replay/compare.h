/* Compares what the stages emitted on a rig with what was recorded, by content: where a message
 * lay, when it came and how often do not count. Pairs are indexed by fc_side. */
#ifndef FC_REPLAY_COMPARE_H
#define FC_REPLAY_COMPARE_H

#include "replay/report.h"

/* `input` is the recorded message that both of `pair` answer. */
typedef fc_status fc_comparison(fc_rig *rig, const fc_message *input, const fc_message *pair,
                                fc_report *report, fc_error *err);

fc_comparison fc_compare_contexts, fc_compare_tasks, fc_compare_slices, fc_compare_partials;

/* Of two Tasks: reports the first client that is a member of only one. */
void fc_compare_members(fc_rig *rig, const fc_message *pair, fc_report *report);

/* These read from a pair of outcomes: all of a BroadcastForm's clients, and else the next `counts`
 * that were skipped, or those up to the end or a round's output. The last is put in `outputs`, and
 * gives true if both sides have one. */
void fc_compare_clients(fc_outcomes *sides, fc_report *report, fc_error *err);
bool fc_compare_skipped(fc_outcomes *sides, int64_t exchange, const int64_t *counts,
                        fc_outcome_view *outputs, fc_report *report, fc_error *err);
fc_status fc_compare_end(fc_outcomes *sides); /* Frees both, and tells of a fault in either. */

/* compare_rows.c. Compares the rows and clients' states in each side's pages, and then forgets
 * them. With `client_id`, only that client's state counts. */
fc_status fc_file_changed_rows(fc_rig *rig, fc_side side, const fc_changed_page *pages,
                               size_t count, fc_error *err);
fc_status fc_compare_changed_rows(fc_rig *rig, int64_t exchange, const fc_bytes *client_id,
                                  fc_report *report, fc_error *err);

/* Adds up over lists of pages. Two sides with the same sum have the same rows, and need not be
 * read. */
uint64_t fc_digest_changed_pages(const fc_changed_page *pages, size_t count);

/* All of these, for the states in two Partials. */
fc_status fc_compare_new_states(fc_rig *rig, const fc_message *pair, const fc_bytes *client_id,
                                fc_report *report, fc_error *err);

/* compare_runs.c. How many shards a side's Checkpoint has counted, over all exchanges. */
int64_t fc_counted_shards(fc_rig *rig, fc_side side, const fc_message *checkpoint);

/* All that each exchange gave, and how the run ended. */
fc_status fc_compare_runs(fc_rig *rig, fc_report *report, fc_error *err);

#endif

/* Comparing what two shards have accumulated. */
#ifndef FC_REPLAY_ACCUMULATOR_H
#define FC_REPLAY_ACCUMULATOR_H

#include "replay/report.h"

/* `pair` holds each side's Partial. */
fc_status fc_compare_accumulators(fc_rig *rig, const fc_message *pair, fc_site site,
                                  fc_report *report, fc_error *err);

#endif

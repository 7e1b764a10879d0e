/* A run's cohorts by client id, in the format that --cohorts reads. */
#ifndef FC_CLIENT_COHORT_LIST_H
#define FC_CLIENT_COHORT_LIST_H

#include "base/clock.h"
#include "base/file.h"
#include "job/job.h"
#include "store/board.h"

/* Writes the line of `round`, or with 0 those of all rounds that have begun. Rounds before the
 * run's first then have [], since line N is for round N.
 * FC_ERR_INPUT: the round has not begun, or every step has clients of its own. */
fc_status fc_cohort_list_write(fc_queue *queue, const fc_run_entry *entry, const fc_job *job,
                               int64_t round, fc_pulse pulse, fc_draft *out, fc_error *err);

#endif

/* The numbers in a run's output, round by round, in bounded memory. For one thread at a time. */
#ifndef FC_STATUS_CURVES_H
#define FC_STATUS_CURVES_H

#include "status/monitor.h"

#define FC_MAX_CURVES 24
#define FC_MAX_CURVE_POINTS 512

/* Values by round. Every `stride`th that was added has a point, and so has the latest. */
typedef struct fc_series {
    char *name;
    int64_t added, stride;
    fc_buffer points;
} fc_series;

/* Starts as {0}, and stays with one run. */
typedef struct fc_curves {
    int64_t offset, round; /* How far it has read. */
    fc_series rounds;      /* Those that have an output. */
    fc_series series[FC_MAX_CURVES];
    size_t count;
    size_t first_of_step[FC_MAX_STEPS]; /* Where each step's series begin. */
} fc_curves;

void fc_curves_free(fc_curves *curves); /* Leaves it as {0}. */

/* Reads on for about `budget_ms`. Each numeric scalar that lies in structs alone makes a curve. An
 * output that is larger than one record makes no point. */
fc_status fc_curves_refresh(fc_curves *curves, fc_monitor *monitor, const fc_run_entry *entry,
                            int64_t budget_ms, fc_error *err);

/* Appends {"rounds":[...],"curves":[{"name":...,"values":[...]}]}; null is not finite. The
 * curve of a step that gave no output in some rounds has "rounds" of its own. */
void fc_curves_report(const fc_curves *curves, fc_buffer *out);

#endif

/* A run's metrics over a range of its rounds, in bounded memory. For one thread at a time. */
#ifndef FC_STATUS_CURVES_H
#define FC_STATUS_CURVES_H

#include "status/output_cursor.h"

#define FC_MAX_CURVES 256

typedef struct fc_curves_query {
    int64_t from, to; /* Rounds, both included. */
    const char *find; /* What a metric's name must hold, in any letter case. */
} fc_curves_query;

/* Stays with one run. */
typedef struct fc_curves fc_curves;

fc_curves *fc_curves_new(const fc_curves_query *query); /* Copies it. */
void fc_curves_free(fc_curves *curves);                 /* Accepts NULL. */

/* Lets new curves start as near to their first round as others of the run have been. */
void fc_curves_skip_ahead(fc_curves *curves, const fc_curves *others);

/* Reads on until about that monotonic time. */
fc_status fc_curves_refresh(fc_curves *curves, fc_monitor *monitor, const fc_run_entry *entry,
                            int64_t deadline_ms, fc_error *err);

/* Appends the object that docs/operating.md describes. */
void fc_curves_report(const fc_curves *curves, const fc_run_entry *entry, fc_buffer *out);

#endif

/* A run's metrics: each numeric scalar of a round's output that lies in structs alone, and the
 * epsilon of a job with privacy. */
#ifndef FC_STATUS_METRICS_H
#define FC_STATUS_METRICS_H

#include "job/job.h"
#include "messages/message.h"
#include "messages/results.h"

typedef struct fc_metric {
    char *name; /* "evaluate.accuracy" */
    fc_dtype dtype;
    size_t step; /* Its output_index. */

    /* In the round that was last taken, and borrowed from it. */
    bool is_given;       /* Its step has an output. */
    const void *element; /* NULL unless it is given, and not missing. */
} fc_metric;

typedef struct fc_metrics {
    fc_metric *items;
    size_t count;
    bool has_steps, has_epsilon; /* Epsilon comes first. */
    size_t step_count;           /* Those with an output in rounds. */
} fc_metrics;

fc_metrics fc_metrics_of(const fc_job *job);
void fc_metrics_free(fc_metrics *metrics); /* Accepts {0}. */

/* Gives false if these Results are not a round's, or give no output and no epsilon. */
bool fc_metrics_take(fc_metrics *metrics, const fc_output *output, const fc_results *results);

#endif

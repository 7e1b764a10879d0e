/* One number by round, thinned to bounded memory without losing its extremes. */
#ifndef FC_STATUS_SERIES_H
#define FC_STATUS_SERIES_H

#include "base/buffer.h"
#include "types/dtype.h"

#define FC_SERIES_BUCKETS 512

/* Starts as {0}. The values fall into buckets of `stride` each, which doubles to keep them few. */
typedef struct fc_series {
    int64_t added, stride;
    fc_buffer buckets;
    int64_t latest_round;
    double latest;
} fc_series;

void fc_series_add(fc_series *series, int64_t round, double value); /* Rounds rise. */
void fc_series_free(fc_series *series);

/* Adds the JSON member "rounds": of each bucket's first value, and of the latest. Series that were
 * given the same rounds report the same ones. */
void fc_series_report_rounds(const fc_series *series, fc_buffer *out);

/* Adds "values", for those rounds, with null for one that is not finite. Then, if any are left out,
 * "extremes": as [round, value], each bucket's least, greatest and first that is not finite. */
void fc_series_report_values(const fc_series *series, fc_dtype dtype, fc_buffer *out);

#endif

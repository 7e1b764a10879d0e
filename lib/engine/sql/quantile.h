/* One percentile of a queue of numbers, kept current in logarithmic time as numbers join at one end
 * and leave at the other. Its memory is SQLite's, and so counts against the call's bound. */
#ifndef FC_ENGINE_SQL_QUANTILE_H
#define FC_ENGINE_SQL_QUANTILE_H

#include <stdbool.h>
#include <stdint.h>

/* One of SQLite's allocations must hold them. */
#define FC_QUANTILE_MAX_COUNT (UINT32_C(1) << 26)

typedef struct fc_quantile_entry fc_quantile_entry;

/* Starts as {0}; set `percent`, from 0 to 100, before the first number. */
typedef struct fc_quantile {
    double percent;
    fc_quantile_entry *entries; /* A ring, in the order of arrival. */
    uint32_t oldest, count, capacity;

    /* Arrival numbers. The first heap has the numbers up to the percentile, with the largest on
     * top, and the second has the rest, with the smallest on top. */
    uint32_t *heaps[2];
    uint32_t heap_sizes[2];
} fc_quantile;

/* `value` is not NaN, and `count` is below the limit. False: there is no memory for it. */
bool fc_quantile_add(fc_quantile *quantile, double value);
void fc_quantile_remove_oldest(fc_quantile *quantile);

/* Interpolated between the two nearest numbers; there must be one or more. */
double fc_quantile_value(const fc_quantile *quantile);

void fc_quantile_free(fc_quantile *quantile);

#endif

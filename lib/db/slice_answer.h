/* What a key gives, a row or a failure, as the bytes that caches keep. They are never empty, and
 * never leave the process. */
#ifndef FC_DB_SLICE_ANSWER_H
#define FC_DB_SLICE_ANSWER_H

#include "values/column.h"
#include "values/failures.h"

/* Goes through the answers of some keys: a failure or a row for each. Starts with those two set. */
typedef struct fc_answer_walk {
    const fc_column *values;
    const fc_failures *failures;
    size_t row, failure;
} fc_answer_walk;

/* Appends the bytes of the next key's answer. */
void fc_answer_encode_next(fc_answer_walk *walk, fc_buffer *out);

/* Adds a row to `values`, which is of the type that was encoded, or a failure at `position`. */
void fc_answer_decode(fc_bytes answer, size_t position, fc_column *values, fc_failures *failures);

/* Whether it is a failure that comes of a run's timeout or bounds, and so need not recur. */
bool fc_answer_names_a_flag(fc_bytes answer);

#endif

/* The members of a batch that failed, by position and in rising order, each with its cause. The
 * column of results that goes with it has a row for each of the other members. */
#ifndef FC_VALUES_FAILURES_H
#define FC_VALUES_FAILURES_H

#include "base/buffer.h"

/* Starts as {0}. */
typedef struct fc_failures {
    size_t count;
    fc_buffer entries, causes;
} fc_failures;

void fc_failures_add(fc_failures *failures, size_t position, const char *cause);
size_t fc_failures_position(const fc_failures *failures, size_t index);
const char *fc_failures_cause(const fc_failures *failures, size_t index); /* Until the next add. */
void fc_failures_clear(fc_failures *failures);
void fc_failures_free(fc_failures *failures);

#endif

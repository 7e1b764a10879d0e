/* The contents of payloads that hold many clients: fedcast.Results and fedcast.Page. */
#ifndef FC_MESSAGES_RESULTS_H
#define FC_MESSAGES_RESULTS_H

#include "values/column.h"
#include "values/failures.h"

typedef struct fc_results {
    fc_column *ids;
    fc_failures failures;
    fc_column *values;
    const double *epsilon; /* Not encoded: a reader sets it for a round of a job with privacy. */
} fc_results;

fc_results fc_results_new(const fc_type *type);
void fc_results_clear(fc_results *results);
void fc_results_free(fc_results *results); /* Accepts {0}. */
size_t fc_results_bytes(const fc_results *results);

void fc_results_encode(const fc_results *results, fc_buffer *out);

/* Replaces the content. The failures' positions rise and lie among the failures and values. */
fc_status fc_results_decode(fc_bytes bytes, fc_results *results, fc_error *err);

void fc_page_encode(const fc_column *ids, const fc_column *data, fc_buffer *out);

/* Appends to both columns. FC_ERR_CORRUPT unless the page has exactly `clients` clients. */
fc_status fc_page_decode(fc_bytes bytes, size_t clients, fc_column *ids, fc_column *data,
                         fc_error *err);

#endif

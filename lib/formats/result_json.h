/* A client's or a round's line of JSON, without its line break. */
#ifndef FC_FORMATS_RESULT_JSON_H
#define FC_FORMATS_RESULT_JSON_H

#include "formats/json/value.h"

/* A client's result or error, or a round's output. */
typedef struct fc_result_entry {
    fc_bytes label;          /* The id, or the round's number. */
    const fc_column *values; /* Without a row for a round that gave no output. */
    size_t row;
    const char *error;                /* If so, there is no value. */
    const double *epsilon;            /* Of a round, in a job with privacy. */
    const fc_json_template *prepared; /* Of `values`; optional. */
} fc_result_entry;

void fc_result_entry_write_json(const fc_result_entry *entry, bool is_round, fc_buffer *out);

#endif

/* Writing a run's results as JSON Lines, CSV or an Avro container. */
#ifndef FC_FILES_RESULT_FILE_H
#define FC_FILES_RESULT_FILE_H

#include "values/column.h"
#include "values/failures.h"

typedef struct fc_result_file fc_result_file;

typedef struct fc_result_target {
    const char *path;    /* "-" is standard output. */
    const char *format;  /* "jsonl", "csv", "avro", or NULL to go by the path. */
    bool by_round;       /* An entry for each round, instead of each client. */
    const fc_type *type; /* Of a result, or of a round's output. */
} fc_result_target;

/* FC_ERR_INPUT: the path cannot be written, or the format cannot hold the type. */
fc_status fc_result_file_open(const fc_result_target *target, fc_result_file **out, fc_error *err);

/* `results` has a row for each of `ids` that is not among `failures`. */
fc_status fc_result_file_add_clients(fc_result_file *file, const fc_column *ids,
                                     const fc_column *results, const fc_failures *failures,
                                     fc_error *err);

/* `output` has one row. On standard output it is flushed at once. */
fc_status fc_result_file_add_round(fc_result_file *file, int64_t round, const fc_column *output,
                                   fc_error *err);

/* Only this gives the file its name. */
fc_status fc_result_file_commit(fc_result_file *file, fc_error *err);
void fc_result_file_close(fc_result_file *file); /* Accepts NULL. */

#endif

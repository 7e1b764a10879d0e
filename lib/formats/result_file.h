/* Writing a run's results as JSON Lines, a JSON array, CSV or an Avro container. */
#ifndef FC_FORMATS_RESULT_FILE_H
#define FC_FORMATS_RESULT_FILE_H

#include "values/column.h"
#include "values/failures.h"

typedef struct fc_result_file fc_result_file;

/* What becomes of text in CSV that a spreadsheet would run as a formula. */
typedef enum fc_csv_text {
    FC_CSV_TEXT_DEFAULT, /* Guarded; but an id is a key, and is refused instead. */
    FC_CSV_TEXT_EXACT,
    FC_CSV_TEXT_GUARDED,
} fc_csv_text;

typedef struct fc_result_target {
    const char *path;    /* "-" is standard output. */
    const char *format;  /* "jsonl", "json", "csv", "tsv", "avro", or NULL to go by the path. */
    bool by_round;       /* An entry for each round, instead of each client. */
    const fc_type *type; /* Of a result, or of a round's output. */
    fc_csv_text csv_text;
    bool has_steps;    /* The type has a field for each. */
    uint64_t may_lack; /* A bit for each step that may give no output in a round. */
    bool has_epsilon;  /* Each round has one. */
    bool holds_states; /* As client_state_file.h opens it. */
} fc_result_target;

/* FC_ERR_INPUT: the path cannot be written, its name promises another format, or the format cannot
 * hold the type. */
fc_status fc_result_file_open(const fc_result_target *target, fc_result_file **out, fc_error *err);

bool fc_result_file_is_draft(const fc_result_file *file); /* Nothing shows before the commit. */
bool fc_result_file_checks_ids(const fc_result_file *file);

/* FC_ERR_INPUT if the file checks ids, and one of these would not be written as it is. */
fc_status fc_result_file_check_id(const fc_result_file *file, fc_bytes id, fc_error *err);
fc_status fc_result_file_check_ids(const fc_result_file *file, const fc_column *ids, fc_error *err);

/* How many cells got an apostrophe so far. */
int64_t fc_result_file_guarded_cells(const fc_result_file *file);

/* `results` has a row for each of `ids` that is not among `failures`. Its only FC_ERR_INPUT is that
 * of fc_result_file_check_ids. */
fc_status fc_result_file_add_clients(fc_result_file *file, const fc_column *ids,
                                     const fc_column *results, const fc_failures *failures,
                                     fc_error *err);

/* `output` lacks the steps that gave none, and has no row if none did. On standard output it is
 * flushed at once. `epsilon` is NULL unless the target has one. */
fc_status fc_result_file_add_round(fc_result_file *file, int64_t round, const fc_column *output,
                                   const double *epsilon, fc_error *err);

/* Only this gives the file its name. */
fc_status fc_result_file_commit(fc_result_file *file, fc_error *err);
void fc_result_file_close(fc_result_file *file); /* Accepts NULL. */

#endif

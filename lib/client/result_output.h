/* A run's results in a file, for the program and the C API alike. */
#ifndef FC_CLIENT_RESULT_OUTPUT_H
#define FC_CLIENT_RESULT_OUTPUT_H

#include "client/output.h"
#include "client/remarks.h"
#include "formats/result_file.h"

/* As --out, --out-format and --csv-text. The last two may be NULL. */
typedef struct fc_result_output {
    const char *path, *format, *csv_text;
} fc_result_output;

fc_status fc_csv_text_parse(const char *word, fc_csv_text *out, fc_error *err);

/* Fails as fc_result_file_open does. */
fc_status fc_result_output_open(const fc_result_output *output, const fc_job *job,
                                bool cohort_varies, fc_result_file **out, fc_error *err);

/* Adds what an fc_output_sink is given, but for what has no place in the file: a round's skipped
 * clients, and a broadcast job's server_result. FC_ERR_INPUT: an id would not stay as it is. */
fc_status fc_result_output_add(fc_result_file *file, const fc_job *job, int64_t round,
                               const fc_results *results, fc_error *err);

/* Gives the file its name, and remarks on text that was changed unasked. */
fc_status fc_result_output_commit(const fc_result_output *output, fc_result_file *file,
                                  fc_remarks remarks, fc_error *err);

#endif

/* The table of file formats. Adding one is a folder here and a row in format.c. */
#ifndef FC_FORMATS_FORMAT_H
#define FC_FORMATS_FORMAT_H

#include "base/file.h"
#include "formats/text_clients.h"
#include "values/failures.h"

typedef enum fc_format_use {
    FC_READS_CLIENTS,
    FC_READS_VALUE,
    FC_WRITES_STATE,
    FC_WRITES_RESULTS,
} fc_format_use;

/* The ways in which result_file.c itself writes results. */
typedef enum fc_result_text {
    FC_RESULT_TEXT_NONE,
    FC_RESULT_TEXT_JSON_LINES,
    FC_RESULT_TEXT_JSON_ARRAY,
    FC_RESULT_TEXT_CSV,
    FC_RESULT_TEXT_TSV,
} fc_result_text;

/* Any other way. The functions are those of result_file.h. */
typedef struct fc_result_writer {
    /* Borrows `draft`, which is open and empty. */
    fc_status (*open)(fc_draft *draft, const fc_type *type, bool by_round, void **out,
                      fc_error *err);
    fc_status (*add_clients)(void *file, const fc_column *ids, const fc_column *results,
                             const fc_failures *failures, fc_error *err);
    /* The round is in the draft's stream when this returns. */
    fc_status (*add_round)(void *file, int64_t round, const fc_column *output, fc_error *err);
    fc_status (*finish)(void *file, fc_error *err); /* The caller then commits the draft. */
    void (*free)(void *file);                       /* Accepts NULL. */
} fc_result_writer;

/* What a format cannot do is zero. */
typedef struct fc_file_format {
    const char *names[3], *extensions[4]; /* Messages give the first. Each list ends with NULL. */

    /* One of the two. Neither checks ids. */
    fc_text_clients_reader *read_text_clients;
    fc_status (*read_clients)(const fc_client_source *, const fc_client_sink *, fc_error *);

    /* The functions of value_file.h. Without check_state every type can be saved. */
    fc_status (*read_value)(const char *path, fc_column *value, fc_error *err);
    fc_status (*check_state)(const char *path, const fc_type *type, fc_error *err);
    fc_status (*write_state)(const char *path, const fc_column *value, size_t row, fc_error *err);

    /* One of the two. */
    const fc_result_writer *result_writer;
    fc_result_text result_text;

    /* With needs_client_column the reader always groups rows, so no id can repeat. */
    bool takes_client_column, needs_client_column, takes_split;
} fc_file_format;

/* NULL unless there is such a format, and it has that use. Letter case does not count. */
const fc_file_format *fc_file_format_named(const char *name, fc_format_use use);
const fc_file_format *fc_file_format_of_path(const char *path, fc_format_use use);

/* The extension of `path` as the table spells it, or NULL if no format has it. */
const char *fc_file_format_extension(const char *path);

/* For messages: "jsonl, csv or avro", or ".jsonl, .csv or .avro". */
typedef struct fc_format_list {
    char text[256];
} fc_format_list;

fc_format_list fc_file_format_names(fc_format_use use);
fc_format_list fc_file_format_extensions(fc_format_use use);

#endif

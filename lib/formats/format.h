/* The table of file formats. Adding one is a folder here and a row in format.c. */
#ifndef FC_FORMATS_FORMAT_H
#define FC_FORMATS_FORMAT_H

#include "base/file.h"
#include "formats/field_guess.h"
#include "formats/row_sink.h"
#include "formats/state_place.h"
#include "formats/tensors/stored_tensor.h"
#include "formats/text_clients.h"
#include "values/failures.h"

typedef enum fc_format_use {
    FC_READS_CLIENTS, /* Whole ones, each with its id. */
    FC_READS_ROWS,
    FC_READS_CLIENTS_OR_ROWS,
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
    fc_status (*open)(fc_draft *draft, const fc_type *type, bool by_round, bool has_epsilon,
                      void **out, fc_error *err);
    fc_status (*add_clients)(void *file, const fc_column *ids, const fc_column *results,
                             const fc_failures *failures, fc_error *err);
    /* The round is in the draft's stream when this returns. */
    fc_status (*add_round)(void *file, int64_t round, const fc_column *output,
                           const double *epsilon, fc_error *err);
    fc_status (*finish)(void *file, fc_error *err); /* The caller then commits the draft. */
    void (*free)(void *file);                       /* Accepts NULL. */
} fc_result_writer;

/* What a format cannot do is zero. */
typedef struct fc_file_format {
    const char *names[3], *extensions[4]; /* Messages give the first. Each list ends with NULL. */

    const char *magic; /* What its files begin with, by which one without an extension is known. */

    /* Each reader is given one file, and its errors name it. Whole clients: one of the two.
     * Neither checks ids. */
    fc_text_clients_reader *read_text_clients;
    fc_status (*read_clients)(const fc_client_source *, const fc_client_sink *, fc_error *);

    /* Of whole clients' data. *out starts as {0}, and has no type afterwards if there is none. */
    fc_status (*guess_client_type)(const fc_client_source *file, fc_field_guess *out,
                                   fc_error *err);

    /* Rows: both or neither. A column that the sink's type does not name is never a fault. The
     * guess adds an fc_field_guess for each column, and none if the file has no row. */
    fc_status (*read_rows)(const fc_client_source *file, fc_row_sink *sink, fc_error *err);
    fc_status (*guess_fields)(const fc_client_source *file, fc_buffer *guesses, fc_error *err);

    /* Optional, for places that are neither lines nor records. */
    void (*name_place)(const fc_client_source *file, size_t place, char *text, size_t size);

    /* The functions of value_file.h. Without check_state every type can be saved. */
    fc_status (*read_value)(const char *path, fc_column *value, fc_error *err);
    fc_status (*check_state)(const char *path, const fc_type *type, fc_error *err);
    fc_status (*write_state)(const char *path, const fc_column *value, size_t row, fc_error *err);

    /* Both or neither. */
    fc_status (*write_placed_state)(const char *path, const fc_column *value, size_t row,
                                    const fc_state_place *place, fc_error *err);
    fc_status (*read_place)(const char *path, fc_state_place *place, fc_error *err);

    fc_tensor_finder *find_tensor; /* For importing a matrix. */

    /* One of the two. */
    const fc_result_writer *result_writer;
    fc_result_text result_text;

    bool has_lines;               /* Or else its places are records. */
    bool reads_absent_as_missing; /* No header or schema says which fields a file has. */
    bool reads_cells_as_text;     /* Any cell can be read as str. */
    bool takes_split, takes_table, takes_csv;
} fc_file_format;

/* NULL unless there is such a format, and it has that use. Letter case does not count. */
const fc_file_format *fc_file_format_named(const char *name, fc_format_use use);
const fc_file_format *fc_file_format_of_path(const char *path, fc_format_use use);
const fc_file_format *fc_file_format_of_content(fc_bytes start, fc_format_use use);

/* The reader of one file of a source, for FC_READS_CLIENTS or FC_READS_ROWS: the one that the user
 * named, or that the file's name or content tells; or else JSON Lines for clients and CSV for rows.
 * FC_ERR_INPUT: the file's format does not have that use, or does not take the source's options. */
fc_status fc_file_format_find(const fc_client_source *file, fc_format_use use,
                              const fc_file_format **out, fc_error *err);

/* For messages: "c.csv: line 7". */
typedef struct fc_place_name {
    char text[1024];
    size_t file_size; /* Of "c.csv: ". */
} fc_place_name;

fc_place_name fc_file_format_place(const fc_file_format *format, const fc_client_source *file,
                                   size_t place);

/* A file's name without the extensions of its format and compression. */
fc_bytes fc_file_format_stem(const char *name);

/* The extension of `path` as the table spells it, or NULL if no format has it. */
const char *fc_file_format_extension(const char *path);

/* For messages: "jsonl, csv or avro", or ".jsonl, .csv or .avro". */
typedef struct fc_format_list {
    char text[256];
} fc_format_list;

fc_format_list fc_file_format_names(fc_format_use use);
fc_format_list fc_file_format_extensions(fc_format_use use);

#endif

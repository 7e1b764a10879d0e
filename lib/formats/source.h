/* Where clients or rows come from, and what the user said about reading them. */
#ifndef FC_FORMATS_SOURCE_H
#define FC_FORMATS_SOURCE_H

#include "base/clock.h"
#include "formats/input.h"

typedef struct fc_texts {
    const char *const *items;
    size_t count;
} fc_texts;

/* A format's reader is given one file: `path` is then no folder, and `more_paths` is empty. */
typedef struct fc_client_source {
    const char *path; /* A file or a folder of parts; "-" is standard input. */
    fc_texts more_paths;
    const char *format;        /* A format's name, or NULL to go by each file. */
    const char *client_column; /* The column that groups rows into clients. */
    bool is_client_per_file;   /* Instead, each file's rows are a client, named after the file. */
    bool skips_missing_ids;    /* A row whose id is missing or empty is left out. */
    const char *split;         /* TFF's ClientData: the split to read. */
    const char *table;         /* SQLite: the table to read. */
    fc_texts csv;              /* CSV: KEY=VALUE for what is not guessed. */
    fc_texts schemas;          /* Topics of Avro: FILE, ID=FILE or plain=FILE. */
    const char *keep;          /* Topics: "all" records, or each key's "latest"; or NULL. */
    fc_pulse pulse;
    void (*remark)(void *context, const char *text); /* Optional: hears what is no failure. */
    void *remark_context;

    bool is_part;                 /* One file of several, or of a folder; it may be empty. */
    bool is_csv_used;             /* By the server's file, so that these need not be CSV. */
    const char *name;             /* For messages, where `path` is a copy; or NULL. */
    struct fc_field_notes *notes; /* Shared by the parts while they are read; or NULL. */

    /* For what is no file: the reader to use, and what it needs. `path` is then only a name. */
    const struct fc_file_format *reader;
    void *reader_context;
} fc_client_source;

static inline const char *fc_source_name(const fc_client_source *file) {
    return file->name ? file->name : fc_input_name(file->path);
}

void fc_source_remark(const fc_client_source *source, const char *format, ...) FC_PRINTF(2, 3);

/* fc_input_open, with the file's name for messages. */
static inline fc_status fc_source_open(const fc_client_source *file, fc_input *input,
                                       fc_error *err) {
    return fc_input_open_as(file->path, fc_source_name(file), file->pulse, input, err);
}

#endif

/* Finding a CSV file's separator and header, and columns in that header. */
#ifndef FC_FORMATS_CSV_HEADER_H
#define FC_FORMATS_CSV_HEADER_H

#include "formats/column_names.h"
#include "formats/csv/layout.h"
#include "formats/csv/options.h"
#include "formats/csv/splitter.h"
#include "formats/name_index.h"

/* Starts as {0}. */
typedef struct fc_csv_header {
    size_t line;              /* 0 if the options name the columns instead. */
    bool has_wanted;          /* It was found by a name in it. */
    bool is_quoted;           /* It begins with a quote, so its writer knows of quoting. */
    bool has_titles;          /* Rows above it were skipped. */
    bool follows_its_like;    /* The line just above could be a row of the same table. */
    fc_column_names *columns; /* Their names have no padding. */
    fc_name_index exact;
} fc_csv_header;

static inline size_t fc_csv_header_width(const fc_csv_header *header) {
    return fc_column_names_count(header->columns);
}

static inline fc_bytes fc_csv_header_name(const fc_csv_header *header, size_t index) {
    return fc_column_names_at(header->columns, index);
}

/* Sets the dialect of a new splitter, and leaves it after the header. That is the first record that
 * has the most of the `wanted` names; with none wanted, the first that is as wide as the table.
 * header->columns stays NULL if the file is empty. */
fc_status fc_csv_header_read(fc_csv_splitter *splitter, const fc_csv_options *options, bool is_tsv,
                             const fc_csv_names *wanted, fc_csv_header *header, fc_error *err);
void fc_csv_header_free(fc_csv_header *header);

/* Adds a column with no name before the others. */
void fc_csv_header_add_unnamed(fc_csv_header *header);

/* As fc_column_names_find. */
fc_status fc_csv_header_find(const fc_csv_header *header, const char *name, size_t *index,
                             fc_error *err);

/* A look at the records that come next, up to a MiB, which leaves them to be read again. */
typedef struct fc_csv_sample {
    fc_input input;
    fc_csv_splitter splitter;
    bool is_partial;
} fc_csv_sample;

void fc_csv_sample_begin(const fc_csv_splitter *splitter, fc_csv_sample *sample);
bool fc_csv_sample_next(fc_csv_sample *sample); /* False at the end, or at a faulty record. */
void fc_csv_sample_end(fc_csv_sample *sample);

#endif

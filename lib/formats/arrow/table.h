/* Rows, whole clients and guessed types from any producer of Arrow batches. */
#ifndef FC_FORMATS_ARROW_TABLE_H
#define FC_FORMATS_ARROW_TABLE_H

#include "formats/arrow/field.h"
#include "formats/clients.h"
#include "formats/field_guess.h"
#include "formats/field_notes.h"
#include "formats/row_sink.h"

/* Each of the functions below reads it once. */
typedef struct fc_arrow_table {
    const char *name;                 /* For messages. */
    const struct ArrowSchema *schema; /* A struct of the columns. */

    /* Gives the batches, and may narrow `root` first. The caller releases *out. */
    fc_status (*open)(void *context, fc_arrow_field *root, struct ArrowArrayStream *out,
                      fc_error *err);
    void *context;
    fc_pulse pulse;
    fc_field_notes *notes; /* As the source's. */
    bool may_read_ahead;   /* Another thread may ask the stream for its batches. */
} fc_arrow_table;

/* `client_column` is read if the sink has ids. */
fc_status fc_arrow_rows_read(const fc_arrow_table *table, const char *client_column,
                             fc_row_sink *sink, fc_error *err);

/* Each row is a client, with the columns `client_id`, and `data` or `result`. */
fc_status fc_arrow_clients_read(const fc_arrow_table *table, const fc_client_sink *sink,
                                fc_error *err);

/* As guess_fields and guess_client_type of format.h. */
fc_status fc_arrow_fields_guess(const fc_arrow_table *table, fc_buffer *guesses, fc_error *err);
fc_status fc_arrow_client_type_guess(const fc_arrow_table *table, fc_field_guess *out,
                                     fc_error *err);

#endif

/* Reading clients from users' files, in memory that does not grow with the file. */
#ifndef FC_FORMATS_CLIENTS_H
#define FC_FORMATS_CLIENTS_H

#include "base/clock.h"
#include "values/column.h"

#define FC_MAX_CLIENT_ID_BYTES 1024

typedef struct fc_client_source {
    const char *path;          /* "-" is standard input. */
    const char *format;        /* A format's name, or NULL to go by the path and client_column. */
    const char *client_column; /* CSV, Avro: the column that groups rows into clients. */
    const char *split;         /* TFF's ClientData: the split to read. */
    fc_pulse pulse;
} fc_client_source;

/* The reader adds one row to each column and then calls `added`, which may empty both. */
typedef struct fc_client_sink {
    fc_column *ids;  /* Of str: valid UTF-8. */
    fc_column *data; /* Of the clients' type. */
    fc_status (*added)(void *context, fc_error *err);
    void *context;
} fc_client_sink;

/* Delivers every client, in order of first appearance. A fault such as a repeated id may come to
 * light only at the end, so nothing delivered is to be trusted before FC_OK.
 * FC_ERR_INPUT names the file, line and field. */
fc_status fc_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                          fc_error *err);

#endif

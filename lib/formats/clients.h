/* Reading clients from users' files, in memory that does not grow with the file. */
#ifndef FC_FORMATS_CLIENTS_H
#define FC_FORMATS_CLIENTS_H

#include "formats/source.h"
#include "values/column.h"

#define FC_MAX_CLIENT_ID_BYTES 1024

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

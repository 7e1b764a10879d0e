/* Making clients of rows. */
#ifndef FC_FORMATS_ROW_CLIENTS_H
#define FC_FORMATS_ROW_CLIENTS_H

#include "formats/clients.h"
#include "formats/parts.h"

/* As fc_clients_read, for a source with a client column. */
fc_status fc_row_clients_by_column(const fc_parts *parts, const fc_client_sink *sink,
                                   fc_error *err);

/* Delivers one file as one client, even if it has no row. The sink checks the id. */
fc_status fc_row_clients_of_file(const fc_parts *parts, size_t index, const fc_client_sink *sink,
                                 fc_error *err);

/* FC_ERR_INPUT unless `id` is UTF-8 and within the limit. */
fc_status fc_client_id_check(fc_bytes id, fc_error *err);

#endif

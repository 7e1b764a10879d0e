/* Clients from an Avro container of records {client_id, data} or {client_id, result}; or, given a
 * client_column, of flat rows that it groups into sequences. */
#ifndef FC_FORMATS_AVRO_CLIENTS_H
#define FC_FORMATS_AVRO_CLIENTS_H

#include "formats/clients.h"
#include "formats/row_sink.h"

/* As fc_clients_read, but leaves it to the sink to check ids. Errors name the file. */
fc_status fc_avro_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                               fc_error *err);
fc_status fc_avro_rows_read(const fc_client_source *source, fc_row_sink *sink, fc_error *err);

#endif

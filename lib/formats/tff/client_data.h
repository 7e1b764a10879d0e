/* Clients from the SQLite files behind TFF's SqlClientData, which hold tf.train.Example messages.
 */
#ifndef FC_FORMATS_TFF_CLIENT_DATA_H
#define FC_FORMATS_TFF_CLIENT_DATA_H

#include "formats/clients.h"

/* As fc_clients_read, but leaves it to the sink to check ids. Errors name the file. As in TFF,
 * clients are sorted by id, and each one's examples are in stored order. */
fc_status fc_tff_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                              fc_error *err);

#endif

/* Clients from the text formats. As fc_clients_read, but these leave it to the sink to check ids,
 * and set *line to where a client begins before they deliver it. Errors name the file. */
#ifndef FC_FORMATS_TEXT_CLIENTS_H
#define FC_FORMATS_TEXT_CLIENTS_H

#include "formats/clients.h"

typedef fc_status fc_text_clients_reader(const fc_client_source *source, const fc_client_sink *sink,
                                         size_t *line, fc_error *err);

fc_text_clients_reader fc_jsonl_clients_read;
fc_text_clients_reader fc_leaf_clients_read;
fc_text_clients_reader fc_json_clients_read; /* Either of those two, going by the first key. */

#endif

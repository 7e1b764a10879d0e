/* Clients' states in a file, which has the form of a file of clients. */
#ifndef FC_FORMATS_CLIENT_STATE_FILE_H
#define FC_FORMATS_CLIENT_STATE_FILE_H

#include "formats/clients.h"
#include "formats/result_file.h"

/* As fc_result_file_open, for what fc_client_state_file_read gives back bit for bit. CSV is never
 * guarded, so an id that looks like a formula is refused unless the text is to be exact. */
fc_status fc_client_state_file_open(const char *path, const fc_type *type, fc_csv_text csv_text,
                                    fc_result_file **out, fc_error *err);

/* As fc_clients_read, but CSV has one row for each client, with its id under client_id. */
fc_status fc_client_state_file_read(const char *path, fc_pulse pulse, const fc_client_sink *sink,
                                    fc_error *err);

#endif

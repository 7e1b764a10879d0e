#include "client/source.h"

#include "formats/value_file.h"

fc_status fc_source_read(fc_queue *queue, const fc_submission *submission,
                         const fc_client_sink *sink, fc_error *err) {
    (void)queue;
    if (submission->read_clients)
        return submission->read_clients(submission->read_context, sink, err);
    fc_client_source clients = submission->clients;
    clients.is_csv_used = submission->server_path && fc_value_file_is_csv(submission->server_path);
    return fc_clients_read(&clients, sink, err);
}

#include "client/source.h"

fc_status fc_source_read(fc_queue *queue, const fc_submission *submission,
                         const fc_client_sink *sink, fc_error *err) {
    (void)queue;
    if (submission->read_clients)
        return submission->read_clients(submission->read_context, sink, err);
    return fc_clients_read(&submission->clients, sink, err);
}

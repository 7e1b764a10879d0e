#include "client/source.h"

#include "client/topic_clients.h"
#include "formats/value_file.h"

fc_status fc_source_read(fc_queue *queue, const fc_submission *submission,
                         const fc_client_sink *sink, fc_error *err) {
    if (submission->read_clients)
        return submission->read_clients(submission->read_context, sink, err);
    fc_client_source clients = submission->clients;
    clients.remark = submission->remarks.hear;
    clients.remark_context = submission->remarks.context;
    clients.is_csv_used = submission->server_path && fc_value_file_is_csv(submission->server_path);
    const fc_status status = fc_topic_clients_check(&clients, submission->out_topic, err);
    if (status != FC_OK) return status;
    return fc_topic_clients_are_named(&clients) ? fc_topic_clients_read(queue, &clients, sink, err)
                                                : fc_clients_read(&clients, sink, err);
}

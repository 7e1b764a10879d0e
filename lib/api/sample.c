/* fedcast/clients.h: what can be learnt of clients before there is a job. */
#include "api/clients.h"
#include "client/data_type.h"
#include "client/defaults.h"
#include "values/value_column.h"

fc_status fc_clients_guess_type(const fc_clients *clients, fc_type **out, fc_error *err) {
    fc_submission source = fc_default_submission(NULL);
    fc_watcher watcher;
    *out = NULL;
    fc_status status = fc_clients_give_alone(clients, &watcher, &source, err);
    if (status != FC_OK) return status;
    if (source.read_clients || clients->reader.next)
        return fc_fail(err, FC_ERR_INPUT, "a type is guessed only from files or an Arrow stream");
    source.clients.remark = source.remarks.hear;
    source.clients.remark_context = source.remarks.context;
    fc_parts parts = {0};
    status = fc_parts_list(&source.clients, &parts, err);
    if (status == FC_OK) status = fc_data_type_guess(&parts, out, err);
    fc_parts_free(&parts);
    return status;
}

static fc_status stop_reading(void *has_client, fc_error *err) {
    *(bool *)has_client = true;
    return fc_fail(err, FC_ERR_STOPPED, "one client is enough");
}

fc_status fc_clients_first(const fc_clients *clients, fc_value **out, fc_error *err) {
    fc_submission source = fc_default_submission(NULL);
    fc_watcher watcher;
    *out = NULL;
    fc_status status = fc_clients_give_alone(clients, &watcher, &source, err);
    if (status != FC_OK) return status;
    bool has_client = false;
    const fc_client_sink sink = {fc_column_new_texts(), fc_column_new(clients->data->type),
                                 stop_reading, &has_client};
    status = source.read_clients ? source.read_clients(source.read_context, &sink, err)
                                 : fc_clients_read(&source.clients, &sink, err);
    if (has_client)
        status = fc_value_from_column(sink.data, 0, out, err);
    else if (status == FC_OK)
        status = fc_fail(err, FC_ERR_INPUT, "there is no client");
    fc_column_free(sink.ids);
    fc_column_free(sink.data);
    return status;
}

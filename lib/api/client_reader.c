#include "api/client_reader.h"

#include "base/text.h"
#include "formats/format.h"
#include "values/value_column.h"

static fc_status add_client(fc_bytes id, const fc_value *data, const fc_client_sink *sink,
                            fc_error *err) {
    const fc_status status = fc_value_to_column(data, sink->data, err);
    if (status != FC_OK) return fc_wrap(err, status, "client %s", fc_quote(id).text);
    fc_column_add_text(sink->ids, id);
    fc_column_end_row(sink->ids);
    return sink->added(sink->context, err);
}

static fc_status read_clients(const fc_client_source *source, const fc_client_sink *sink,
                              fc_error *err) {
    const fc_client_reader_call *reader = source->reader_context;
    for (;;) {
        if (!fc_pulse_beat(source->pulse)) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
        fc_str id = {0};
        const fc_value *data = NULL;
        fc_status status = reader->next(reader->context, sink->data->type, &id, &data, err);
        if (status != FC_OK || !data) return status;
        status = add_client((fc_bytes){(const uint8_t *)id.data, id.size}, data, sink, err);
        if (status != FC_OK) return status;
    }
}

static void name_client(const fc_client_source *source, size_t place, char *text, size_t size) {
    (void)source;
    snprintf(text, size, "number %zu", place);
}

void fc_client_reader_give(const fc_client_reader_call *reader, fc_client_source *source) {
    static const fc_file_format format = {
        .names = {"whole clients"}, .read_clients = read_clients, .name_place = name_client};
    source->path = "the clients";
    source->reader = &format;
    source->reader_context = (void *)reader;
}

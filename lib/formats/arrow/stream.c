#include "formats/arrow/stream.h"

#include "base/text.h"
#include "formats/arrow/table.h"
#include "formats/format.h"

/* Starts as {0}. */
typedef struct opened_stream {
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    fc_arrow_table table;
} opened_stream;

static fc_status move_stream(void *context, fc_arrow_field *root, struct ArrowArrayStream *out,
                             fc_error *err) {
    (void)root, (void)err;
    struct ArrowArrayStream *stream = context;
    *out = *stream;
    stream->release = NULL;
    return FC_OK;
}

static fc_status open_stream(const fc_client_source *source, opened_stream *self, fc_error *err) {
    const fc_arrow_producer *producer = source->reader_context;
    struct ArrowArrayStream *stream = &self->stream;
    const char *name = fc_source_name(source);
    const fc_status status = producer->open(producer->context, stream, err);
    if (status != FC_OK) return status;
    if (!stream->release) return fc_fail(err, FC_ERR_INPUT, "%s has been released already", name);
    const int code = stream->get_schema(stream, &self->schema);
    if (code) {
        self->schema.release = NULL;
        const char *cause = stream->get_last_error(stream);
        return fc_fail(err, FC_ERR_INPUT, "%s cannot be read: %s", name,
                       fc_quote(fc_bytes_of(cause ? cause : strerror(code))).text);
    }
    self->table =
        (fc_arrow_table){name,          &self->schema,          move_stream, stream, source->pulse,
                         source->notes, .may_read_ahead = false};
    return FC_OK;
}

static void close_stream(opened_stream *self) {
    if (self->schema.release) self->schema.release(&self->schema);
    if (self->stream.release) self->stream.release(&self->stream);
}

static fc_status read_clients(const fc_client_source *source, const fc_client_sink *sink,
                              fc_error *err) {
    opened_stream self = {0};
    fc_status status = open_stream(source, &self, err);
    if (status == FC_OK) status = fc_arrow_clients_read(&self.table, sink, err);
    close_stream(&self);
    return status;
}

static fc_status guess_client_type(const fc_client_source *source, fc_field_guess *out,
                                   fc_error *err) {
    opened_stream self = {0};
    fc_status status = open_stream(source, &self, err);
    if (status == FC_OK) status = fc_arrow_client_type_guess(&self.table, out, err);
    close_stream(&self);
    return status;
}

static fc_status read_rows(const fc_client_source *source, fc_row_sink *sink, fc_error *err) {
    opened_stream self = {0};
    fc_status status = open_stream(source, &self, err);
    if (status == FC_OK) status = fc_arrow_rows_read(&self.table, source->client_column, sink, err);
    close_stream(&self);
    return status;
}

static fc_status guess_fields(const fc_client_source *source, fc_buffer *guesses, fc_error *err) {
    opened_stream self = {0};
    fc_status status = open_stream(source, &self, err);
    if (status == FC_OK) status = fc_arrow_fields_guess(&self.table, guesses, err);
    close_stream(&self);
    return status;
}

static void name_row(const fc_client_source *source, size_t place, char *text, size_t size) {
    (void)source;
    snprintf(text, size, "row %zu", place);
}

void fc_arrow_stream_give(const fc_arrow_producer *producer, fc_client_source *source) {
    static const fc_file_format format = {.names = {"an Arrow stream"},
                                          .read_clients = read_clients,
                                          .guess_client_type = guess_client_type,
                                          .read_rows = read_rows,
                                          .guess_fields = guess_fields,
                                          .name_place = name_row};
    source->path = "the table";
    source->reader = &format;
    source->reader_context = (void *)producer;
}

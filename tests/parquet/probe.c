/* Lets Python hand the readers a file or any producer's Arrow stream, and see the values as JSON.
 */
#include "formats/arrow/table.h"
#include "formats/json/value.h"
#include "formats/parquet/reader.h"

/* Reads `stream`, or else the Parquet file `path`. Prints a line for each row, or the error. */
FC_API bool probe(struct ArrowArrayStream *stream, const char *path, const char *notation,
                  void (*print)(const char *line));

typedef struct printer {
    fc_row_sink sink;
    void (*print)(const char *line);
} printer;

static fc_status print_rows(fc_row_sink *sink, fc_error *err) {
    (void)err;
    fc_buffer line = {0};
    for (size_t row = 0; row < sink->rows->rows; row++, line.size = 0) {
        fc_json_write_value(sink->rows, row, &line);
        ((printer *)sink)->print(fc_buffer_text(&line));
    }
    fc_buffer_free(&line);
    fc_column_truncate(sink->rows, 0);
    sink->places.size = 0;
    return FC_OK;
}

static fc_status take_stream(void *context, fc_arrow_field *root, struct ArrowArrayStream *out,
                             fc_error *err) {
    (void)root, (void)err;
    struct ArrowArrayStream *stream = context;
    *out = *stream;
    stream->release = NULL;
    return FC_OK;
}

static fc_status read_stream(struct ArrowArrayStream *stream, fc_row_sink *sink, fc_error *err) {
    struct ArrowSchema schema;
    if (stream->get_schema(stream, &schema) != 0) return fc_fail(err, FC_ERR_INPUT, "no schema");
    const fc_arrow_table table = {
        .name = "stream", .schema = &schema, .open = take_stream, .context = stream};
    const fc_status status = fc_arrow_rows_read(&table, NULL, sink, err);
    schema.release(&schema);
    return status;
}

bool probe(struct ArrowArrayStream *stream, const char *path, const char *notation,
           void (*print)(const char *line)) {
    fc_error err;
    fc_type *type;
    fc_status status = fc_type_parse(notation, &type, &err);
    if (status == FC_OK) {
        printer self = {{.rows = fc_column_new(type), .flush = print_rows}, print};
        status = stream ? read_stream(stream, &self.sink, &err)
                        : fc_parquet_rows_read(&(fc_client_source){.path = path}, &self.sink, &err);
        fc_buffer_free(&self.sink.places);
        fc_column_free(self.sink.rows);
        fc_type_free(type);
    }
    if (status != FC_OK) print(err.message);
    return status == FC_OK;
}

#include "formats/arrow/table.h"

#include "base/text.h"
#include "base/work_ring.h"
#include "formats/arrow/decoder.h"
#include "formats/arrow/survey.h"

/* A producer's batch may be a whole data frame, so it is passed on in pieces. */
enum { PIECE_ROWS = 2048 };

/* A Parquet row group's first batch takes far longer than the others, as it decompresses the pages,
 * so about a whole group is read ahead. A row that is a batch of its own may be of any size, and so
 * leaves the next slots empty. */
enum { BATCHES_AHEAD = 9, SLOTS_AFTER_LONE_ROW = 2 };

/* `before` rows came in earlier batches. */
typedef fc_status piece_visitor(void *context, const struct ArrowArray *batch, fc_span rows,
                                size_t before, fc_error *err);

static fc_status fail_stream(struct ArrowArrayStream *stream, int code, size_t rows,
                             fc_error *err) {
    const char *cause = stream->get_last_error(stream);
    return fc_fail(err, FC_ERR_INPUT, "cannot be read from row %zu on: %s", rows + 1,
                   fc_quote(fc_bytes_of(cause ? cause : strerror(code))).text);
}

static fc_status visit_batch(const fc_arrow_table *table, const struct ArrowArray *batch,
                             size_t before, piece_visitor *visit, void *context, fc_error *err) {
    const size_t count = (size_t)batch->length;
    fc_status status = FC_OK;
    for (size_t first = 0; first < count && status == FC_OK; first += PIECE_ROWS) {
        if (!fc_pulse_beat(table->pulse)) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
        const fc_span rows = {first, FC_MIN(count - first, (size_t)PIECE_ROWS)};
        status = visit(context, batch, rows, before, err);
    }
    return status;
}

static fc_status check_schema(struct ArrowArrayStream *stream, const fc_arrow_field *root,
                              fc_error *err) {
    struct ArrowSchema schema;
    const int code = stream->get_schema(stream, &schema);
    if (code) return fail_stream(stream, code, 0, err);
    const bool agrees = fc_arrow_field_agrees(root, &schema);
    schema.release(&schema);
    return agrees ? FC_OK : fc_fail(err, FC_ERR_INPUT, "its rows do not follow its schema");
}

/* The batches of a stream, some of which may have been read ahead. Starts as {.stream}. */
typedef struct batch_reader {
    struct ArrowArrayStream *stream;
    struct ArrowArray batches[BATCHES_AHEAD];
    bool is_past_end[BATCHES_AHEAD];
    size_t rows, slots_to_skip;
    bool has_ended;
} batch_reader;

/* In a slot that gets no batch, it is left released. */
static fc_status read_batch(void *context, size_t slot, fc_pulse pulse, fc_error *err) {
    (void)pulse;
    batch_reader *self = context;
    if (self->has_ended) return FC_OK;
    if (self->slots_to_skip > 0) {
        self->slots_to_skip--;
        return FC_OK;
    }
    struct ArrowArray batch = {0};
    const int code = self->stream->get_next(self->stream, &batch);
    if (code) return fail_stream(self->stream, code, self->rows, err);
    self->batches[slot] = batch;
    self->has_ended = self->is_past_end[slot] = !batch.release;
    if (self->has_ended) return FC_OK;
    self->rows += (size_t)batch.length;
    if (batch.length == 1) self->slots_to_skip = SLOTS_AFTER_LONE_ROW;
    return FC_OK;
}

static fc_status visit_batches(const fc_arrow_table *table, const fc_arrow_field *root,
                               struct ArrowArrayStream *stream, piece_visitor *visit, void *context,
                               fc_error *err) {
    batch_reader reader = {.stream = stream};
    fc_work_ring *ring = fc_work_ring_new(table->may_read_ahead ? BATCHES_AHEAD : 1, read_batch,
                                          &reader, table->pulse);
    fc_status status = FC_OK;
    for (size_t before = 0, slot; status == FC_OK;) {
        status = fc_work_ring_fetch(ring, &slot, err);
        struct ArrowArray *batch = &reader.batches[slot];
        if (status != FC_OK || reader.is_past_end[slot]) break;
        if (!batch->release) continue;
        status = fc_arrow_field_fits(root, batch)
                     ? visit_batch(table, batch, before, visit, context, err)
                     : fc_fail(err, FC_ERR_INPUT, "its rows do not follow its schema");
        before += (size_t)batch->length;
        batch->release(batch);
    }
    fc_work_ring_free(ring);
    for (size_t i = 0; i < BATCHES_AHEAD; i++) {
        if (reader.batches[i].release) reader.batches[i].release(&reader.batches[i]);
    }
    return status;
}

static fc_status visit_all(const fc_arrow_table *table, fc_arrow_field *root, piece_visitor *visit,
                           void *context, fc_error *err) {
    struct ArrowArrayStream stream;
    fc_status status = table->open(table->context, root, &stream, err);
    if (status != FC_OK) return status;
    status = check_schema(&stream, root, err);
    if (status == FC_OK) status = visit_batches(table, root, &stream, visit, context, err);
    stream.release(&stream);
    return status;
}

static fc_status parse_root(const fc_arrow_table *table, fc_arrow_field **root, fc_error *err) {
    *root = fc_arrow_field_new(table->schema);
    if ((*root)->kind == FC_ARROW_STRUCT) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "it is a single column, not a table");
}

/* One of a table's columns, or without `field` all that a struct names. Starts as {0}. */
typedef struct selection {
    fc_arrow_field *field;
    fc_arrow_decoder *decoder;
} selection;

static fc_status name_column(const selection *column, fc_status status, fc_error *err) {
    if (!column->field) return status;
    return fc_wrap(err, status, "column %s", fc_quote(fc_bytes_of(column->field->name)).text);
}

/* Without `like`, the column holds ids. */
static fc_status select_column(fc_arrow_field *root, const char *name, const fc_column *like,
                               fc_field_notes *notes, selection *out, fc_error *err) {
    fc_status status = fc_arrow_find_child(root, name, &out->field, err);
    if (status != FC_OK) return status;
    status = like ? fc_arrow_decoder_new(out->field, like, notes, &out->decoder, err)
                  : fc_arrow_decoder_new_for_ids(out->field, &out->decoder, err);
    return name_column(out, status, err);
}

static fc_status decode(const selection *column, const struct ArrowArray *batch, fc_span rows,
                        fc_column *out, size_t *failed, fc_error *err) {
    if (column->field) {
        rows.first += (size_t)batch->offset;
        batch = fc_arrow_child(batch, column->field);
    }
    return name_column(column, fc_arrow_decode(column->decoder, batch, rows, out, failed, err),
                       err);
}

typedef struct table_reader {
    selection ids, values;
    fc_row_sink *rows;
    const fc_client_sink *clients;
    bool sink_failed;
} table_reader;

static fc_status add_rows(void *context, const struct ArrowArray *batch, fc_span rows,
                          size_t before, fc_error *err) {
    const table_reader *self = context;
    fc_row_sink *sink = self->rows;
    const size_t first_place = before + rows.first + 1;
    size_t failed = 0;
    fc_status status = sink->ids ? decode(&self->ids, batch, rows, sink->ids, &failed, err) : FC_OK;
    if (status == FC_OK) status = decode(&self->values, batch, rows, sink->rows, &failed, err);
    if (status != FC_OK) return fc_wrap(err, status, "row %zu", first_place + failed);
    return fc_row_sink_add_many(sink, first_place, err);
}

fc_status fc_arrow_rows_read(const fc_arrow_table *table, const char *client_column,
                             fc_row_sink *sink, fc_error *err) {
    table_reader self = {.rows = sink};
    fc_arrow_field *root;
    fc_status status = parse_root(table, &root, err);
    if (status != FC_OK) goto done;
    if (sink->ids) status = select_column(root, client_column, NULL, NULL, &self.ids, err);
    if (status != FC_OK) goto done;
    status = sink->rows->kind == FC_TYPE_STRUCT
                 ? fc_arrow_decoder_new(root, sink->rows, table->notes, &self.values.decoder, err)
                 : select_column(root, "value", sink->rows,
                                 fc_field_notes_named(table->notes, "value"), &self.values, err);
    if (status != FC_OK) goto done;
    status = visit_all(table, root, add_rows, &self, err);
done:
    fc_arrow_decoder_free(self.ids.decoder);
    fc_arrow_decoder_free(self.values.decoder);
    fc_arrow_field_free(root);
    return fc_wrap(err, status, "%s", table->name);
}

static fc_status read_client(const table_reader *self, const struct ArrowArray *batch, size_t row,
                             fc_error *err) {
    fc_column *ids = self->clients->ids;
    size_t failed;
    fc_status status = decode(&self->ids, batch, (fc_span){row, 1}, ids, &failed, err);
    if (status != FC_OK) return status;
    status = decode(&self->values, batch, (fc_span){row, 1}, self->clients->data, &failed, err);
    return fc_wrap(err, status, "client %s", fc_quote(fc_column_text(ids, ids->rows - 1)).text);
}

static fc_status add_clients(void *context, const struct ArrowArray *batch, fc_span rows,
                             size_t before, fc_error *err) {
    table_reader *self = context;
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        fc_status status = read_client(self, batch, row, err);
        if (status != FC_OK) return fc_wrap(err, status, "row %zu", before + row + 1);
        status = self->clients->added(self->clients->context, err);
        self->sink_failed = status != FC_OK;
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

static bool has_column(fc_arrow_field *root, const char *name) {
    fc_arrow_field *found;
    fc_error ignored;
    return fc_arrow_find_child(root, name, &found, &ignored) == FC_OK;
}

static fc_status name_data(fc_arrow_field *root, const char **name, fc_error *err) {
    /* One run's results can be the next one's clients. */
    *name = !has_column(root, "data") && has_column(root, "result") ? "result" : "data";
    if (has_column(root, "client_id") && has_column(root, *name)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "whole clients have the columns client_id and data; if it holds rows, give "
                   "--client-column");
}

static fc_status select_clients(fc_arrow_field *root, fc_field_notes *notes, table_reader *self,
                                fc_error *err) {
    const char *data;
    fc_status status = name_data(root, &data, err);
    if (status == FC_OK) status = select_column(root, "client_id", NULL, NULL, &self->ids, err);
    return status == FC_OK
               ? select_column(root, data, self->clients->data, notes, &self->values, err)
               : status;
}

fc_status fc_arrow_clients_read(const fc_arrow_table *table, const fc_client_sink *sink,
                                fc_error *err) {
    table_reader self = {.clients = sink};
    fc_arrow_field *root;
    fc_status status = parse_root(table, &root, err);
    if (status == FC_OK) status = select_clients(root, table->notes, &self, err);
    if (status == FC_OK) status = visit_all(table, root, add_clients, &self, err);
    fc_arrow_decoder_free(self.ids.decoder);
    fc_arrow_decoder_free(self.values.decoder);
    fc_arrow_field_free(root);
    return self.sink_failed ? status : fc_wrap(err, status, "%s", table->name);
}

/* Of all the columns, or of one. Starts as {0}. */
typedef struct surveyor {
    fc_arrow_field *root, *field;
    fc_survey *survey;
    uint64_t clock;
    bool has_rows;
} surveyor;

static fc_status add_to_survey(void *context, const struct ArrowArray *batch, fc_span rows,
                               size_t before, fc_error *err) {
    (void)before, (void)err;
    surveyor *self = context;
    self->has_rows = true;
    if (self->field != self->root && self->field->is_read) {
        rows.first += (size_t)batch->offset;
        batch = fc_arrow_child(batch, self->field);
    }
    fc_arrow_survey_add(self->survey, self->field, batch, rows, &self->clock);
    return FC_OK;
}

static fc_status survey_table(const fc_arrow_table *table, bool of_clients, surveyor *self,
                              fc_error *err) {
    fc_status status = parse_root(table, &self->root, err);
    if (status != FC_OK) return status;
    self->field = self->root;
    const char *data = NULL;
    if (of_clients) status = name_data(self->root, &data, err);
    if (status == FC_OK && data) status = fc_arrow_find_child(self->root, data, &self->field, err);
    if (status != FC_OK) return status;
    self->survey = fc_arrow_survey_new(self->field);
    return visit_all(table, self->root, add_to_survey, self, err);
}

static void free_surveyor(surveyor *self) {
    fc_arrow_survey_free(self->survey);
    fc_arrow_field_free(self->root);
}

fc_status fc_arrow_fields_guess(const fc_arrow_table *table, fc_buffer *guesses, fc_error *err) {
    surveyor self = {0};
    const fc_status status = survey_table(table, false, &self, err);
    if (status == FC_OK && self.has_rows) fc_survey_guess_fields(self.survey, table->name, guesses);
    free_surveyor(&self);
    return fc_wrap(err, status, "%s", table->name);
}

fc_status fc_arrow_client_type_guess(const fc_arrow_table *table, fc_field_guess *out,
                                     fc_error *err) {
    surveyor self = {0};
    fc_status status = fc_wrap(err, survey_table(table, true, &self, err), "%s", table->name);
    if (status == FC_OK && self.has_rows)
        status = fc_survey_guess_client_type(self.survey, false, table->name, out, err);
    free_surveyor(&self);
    return status;
}

/* A client's last row may be the last of all, so every row is checked, packed and put aside before
 * the first client is delivered. */
#include "formats/row_clients.h"

#include "base/text.h"
#include "formats/row_groups.h"
#include "formats/rows.h"

fc_status fc_client_id_check(fc_bytes id, fc_error *err) {
    if (id.size > FC_MAX_CLIENT_ID_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "the client id %s is longer than the limit of %d bytes",
                       fc_quote(id).text, FC_MAX_CLIENT_ID_BYTES);
    if (fc_text_is_utf8(id)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the client id %s is not UTF-8", fc_quote(id).text);
}

static fc_status check_takes_rows(const fc_parts *parts, const fc_client_sink *sink,
                                  fc_error *err) {
    if (sink->data->kind == FC_TYPE_SEQUENCE) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s: rows give each client a sequence of structs, but the job takes %s",
                   fc_source_name(&parts->source), fc_type_compact(sink->data->type));
}

static fc_status check_size(const fc_parts *parts, fc_bytes id, size_t bytes, fc_error *err) {
    if (bytes <= FC_MAX_VALUE_BYTES) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s: client %s is larger than the limit of 2 GiB",
                   fc_source_name(&parts->source), fc_quote(id).text);
}

static fc_status end_client(const fc_client_sink *sink, fc_bytes id, fc_error *err) {
    fc_column_end_row(sink->data);
    fc_column_add_text(sink->ids, id);
    fc_column_end_row(sink->ids);
    return sink->added(sink->context, err);
}

typedef struct gatherer {
    const fc_parts *parts;
    const fc_client_sink *sink;
    fc_row_groups *groups;
    fc_packer packer, unpacker;
    size_t rows, rows_without_id;
} gatherer;

static fc_status refuse_empty_id(const fc_row_batch *batch, size_t row, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT,
                   "%s: %s %s: the client id is %s; --skip-missing-ids leaves such rows out",
                   fc_row_batch_place(batch, row).text,
                   batch->format->reads_absent_as_missing ? "key" : "column",
                   fc_quote(fc_bytes_of(batch->file->client_column)).text,
                   fc_column_is_missing(batch->ids, row) ? "missing" : "empty");
}

/* Gives the first row from `row` on whose id is empty or at fault, or else the end. */
static size_t find_unfit_id(const fc_column *ids, size_t row, bool is_ascii) {
    fc_error unused;
    const size_t *ends = FC_ITEMS(const size_t, &ids->text_ends), count = ids->rows;
    for (size_t start = fc_ends_start(&ids->text_ends, row); row < count; start = ends[row++]) {
        if (ends[row] - start - 1 >= FC_MAX_CLIENT_ID_BYTES) break; /* 0 wraps. */
        if (!is_ascii && fc_client_id_check(fc_column_text(ids, row), &unused) != FC_OK) break;
    }
    return row;
}

static fc_status leave_out(gatherer *self, const fc_row_batch *batch, size_t row, fc_error *err) {
    const fc_bytes id = fc_column_text(batch->ids, row);
    if (id.size)
        return fc_wrap(err, fc_client_id_check(id, err), "%s", fc_row_batch_place(batch, row).text);
    if (!self->parts->source.skips_missing_ids) return refuse_empty_id(batch, row, err);
    self->rows_without_id++;
    return FC_OK;
}

static fc_status put_aside(void *context, const fc_row_batch *batch, fc_error *err) {
    gatherer *self = context;
    if (!self->packer.column) self->packer = fc_packer_over(batch->rows);
    const size_t count = batch->rows->rows;
    const bool is_ascii = fc_text_is_ascii(fc_buffer_bytes(&batch->ids->data));
    self->rows += count;
    fc_status status = FC_OK;
    for (size_t first = 0, end; status == FC_OK && first < count; first = end + 1) {
        end = find_unfit_id(batch->ids, first, is_ascii);
        status = fc_row_groups_add(self->groups, batch->ids, &self->packer,
                                   (fc_span){first, end - first}, err);
        if (status == FC_OK && end < count) status = leave_out(self, batch, end, err);
    }
    return status;
}

static fc_status deliver(void *context, fc_bytes id, fc_bytes rows, fc_error *err) {
    const gatherer *self = context;
    const size_t bytes = fc_packer_unpack(&self->unpacker, rows);
    const fc_status status = check_size(self->parts, id, bytes, err);
    return status == FC_OK ? end_client(self->sink, id, err) : status;
}

static fc_status report_rows_without_id(const gatherer *self, fc_error *err) {
    const fc_client_source *source = &self->parts->source;
    if (self->rows_without_id == 0) return FC_OK;
    const fc_quoted column = fc_quote(fc_bytes_of(source->client_column));
    if (self->rows_without_id == self->rows)
        return fc_fail(err, FC_ERR_INPUT, "%s: no row has a client id in %s",
                       fc_source_name(source), column.text);
    fc_source_remark(source, "%s: left out %zu of %zu rows, for lack of a client id in %s",
                     fc_source_name(source), self->rows_without_id, self->rows, column.text);
    return FC_OK;
}

fc_status fc_row_clients_by_column(const fc_parts *parts, const fc_client_sink *sink,
                                   fc_error *err) {
    fc_status status = check_takes_rows(parts, sink, err);
    if (status != FC_OK) return status;
    gatherer self = {.parts = parts,
                     .sink = sink,
                     .groups =
                         fc_row_groups_new((fc_row_groups_options){.pulse = parts->source.pulse}),
                     .unpacker = fc_packer_over(sink->data->children)};
    status = fc_rows_read(parts, sink->data->children->type, put_aside, &self, err);
    if (status == FC_OK) status = report_rows_without_id(&self, err);
    if (status == FC_OK) status = fc_row_groups_visit(self.groups, deliver, &self, err);
    fc_row_groups_free(self.groups);
    fc_packer_free(&self.packer);
    fc_packer_free(&self.unpacker);
    return status;
}

typedef struct file_client {
    const fc_parts *parts;
    fc_column *rows;
    fc_bytes id;
    size_t first_bytes;
} file_client;

static fc_status append_rows(void *context, const fc_row_batch *batch, fc_error *err) {
    const file_client *self = context;
    fc_column_append(self->rows, batch->rows, 0, batch->rows->rows);
    return check_size(self->parts, self->id, fc_column_bytes(self->rows) - self->first_bytes, err);
}

fc_status fc_row_clients_of_file(const fc_parts *parts, size_t index, const fc_client_sink *sink,
                                 fc_error *err) {
    fc_status status = check_takes_rows(parts, sink, err);
    if (status != FC_OK) return status;
    const char *path = fc_parts_file(parts, index).path, *slash = strrchr(path, '/');
    fc_column *rows = sink->data->children;
    file_client self = {parts, rows, fc_file_format_stem(slash ? slash + 1 : path),
                        fc_column_bytes(rows)};
    status = fc_rows_read_part(parts, index, rows->type, append_rows, &self, err);
    return status == FC_OK ? end_client(sink, self.id, err) : status;
}

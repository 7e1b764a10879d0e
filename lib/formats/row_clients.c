/* A client's last row may be the last of all, so every row is checked, packed and put aside before
 * the first client is delivered. */
#include "formats/row_clients.h"

#include "base/short_bytes.h"
#include "base/text.h"
#include "formats/grouping.h"
#include "formats/packed_rows.h"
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
    fc_grouping *grouping;
    fc_packer packer, unpacker;
    fc_buffer packed;
    fc_buffer ends; /* As for fc_parts_locate. */
    size_t last_place;
    size_t rows, rows_without_id;
} gatherer;

static size_t place_before(gatherer *self, size_t part) {
    while (FC_ITEM_COUNT(size_t, &self->ends) < part)
        *FC_PUSH(size_t, &self->ends) = self->last_place;
    return fc_ends_start(&self->ends, part);
}

static fc_status refuse_empty_id(const fc_row_batch *batch, size_t row, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT,
                   "%s: %s %s: the client id is %s; --skip-missing-ids leaves such rows out",
                   fc_row_batch_place(batch, row).text,
                   batch->format->reads_absent_as_missing ? "key" : "column",
                   fc_quote(fc_bytes_of(batch->file->client_column)).text,
                   fc_column_is_missing(batch->ids, row) ? "missing" : "empty");
}

/* Adjacent rows of one client go into the grouping together. */
static fc_status put_aside(void *context, const fc_row_batch *batch, fc_error *err) {
    gatherer *self = context;
    if (!self->packer.column) self->packer = fc_packer_over(batch->rows);
    const size_t count = batch->rows->rows, row_size = self->packer.row_size;
    const size_t before = place_before(self, batch->part);
    self->last_place = before + batch->places[count - 1];
    self->rows += count;
    self->packed.size = 0;
    if (row_size) fc_packer_pack(&self->packer, 0, count, &self->packed);

    fc_bytes next = fc_column_text(batch->ids, 0);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const fc_bytes id = next;
        while (++end < count && fc_equal_short(id, next = fc_column_text(batch->ids, end))) {
        }
        if (id.size == 0) {
            if (!self->parts->source.skips_missing_ids) return refuse_empty_id(batch, first, err);
            self->rows_without_id += end - first;
            continue;
        }
        if (!row_size) {
            self->packed.size = 0;
            fc_packer_pack(&self->packer, first, end - first, &self->packed);
        }
        const fc_bytes run = {self->packed.data + first * row_size,
                              row_size ? (end - first) * row_size : self->packed.size};
        fc_status status =
            run.size > FC_MAX_VALUE_BYTES ? check_size(self->parts, id, run.size, err) : FC_OK;
        if (status == FC_OK)
            status = fc_grouping_add(self->grouping, id, before + batch->places[first], run, err);
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

static fc_status locate(const gatherer *self, size_t place, fc_error *err) {
    const fc_client_source file = fc_parts_file(self->parts, fc_parts_locate(&self->ends, &place));
    const fc_file_format *format;
    fc_error unused;
    if (fc_file_format_find(&file, FC_READS_ROWS, &format, &unused) == FC_OK)
        fc_error_prefix(err, "%s", fc_file_format_place(format, &file, place).text);
    return FC_ERR_INPUT;
}

static fc_status deliver(void *context, const fc_group *group, fc_error *err) {
    const gatherer *self = context;
    if (fc_client_id_check(group->key, err) != FC_OK) return locate(self, group->first_place, err);
    const size_t first_bytes = fc_column_bytes(self->sink->data);
    fc_packer_unpack(&self->unpacker, group->content);
    const fc_status status =
        check_size(self->parts, group->key, fc_column_bytes(self->sink->data) - first_bytes, err);
    return status == FC_OK ? end_client(self->sink, group->key, err) : status;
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
                     .grouping =
                         fc_grouping_new((fc_grouping_options){.pulse = parts->source.pulse}),
                     .unpacker = fc_packer_over(sink->data->children)};
    status = fc_rows_read(parts, sink->data->children->type, put_aside, &self, err);
    fc_buffer_free(&self.packed);
    if (status == FC_OK) status = report_rows_without_id(&self, err);
    if (status == FC_OK) status = fc_grouping_visit(self.grouping, deliver, &self, err);
    fc_grouping_free(self.grouping);
    fc_packer_free(&self.packer);
    fc_packer_free(&self.unpacker);
    fc_buffer_free(&self.ends);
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

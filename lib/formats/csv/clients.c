/* A client's last row may be the file's last, so every row is checked, packed and put aside before
 * the first client is delivered. */
#include "formats/text_clients.h"

#include "base/short_bytes.h"
#include "base/text.h"
#include "formats/csv/table.h"
#include "formats/grouping.h"
#include "formats/input.h"

/* Adjacent rows of one client go into the grouping together, up to about this size. */
#define RUN_BYTES (64 * FC_KIB)

typedef struct client_rows {
    const fc_client_source *source;
    const fc_client_sink *sink;
    size_t *line;
    fc_csv_table *table;
    fc_grouping *grouping;

    fc_buffer run_id, run;
    size_t run_line;
} client_rows;

static fc_status end_run(client_rows *rows, fc_error *err) {
    const fc_bytes run = fc_buffer_bytes(&rows->run);
    if (run.size == 0) return FC_OK;
    rows->run.size = 0;
    return fc_grouping_add(rows->grouping, fc_buffer_bytes(&rows->run_id), rows->run_line, run,
                           err);
}

static fc_status add_row(client_rows *rows, fc_bytes id, fc_error *err) {
    if (id.size == 0)
        return fc_fail(err, FC_ERR_INPUT, "%s: line %zu: column %s: the client id is empty",
                       fc_input_name(rows->source->path), fc_csv_table_line(rows->table),
                       fc_quote(fc_bytes_of(rows->source->client_column)).text);
    if (rows->run.size > RUN_BYTES || !fc_equal_short(id, fc_buffer_bytes(&rows->run_id))) {
        const fc_status status = end_run(rows, err);
        if (status != FC_OK) return status;
        rows->run_id.size = 0;
        fc_copy_short(fc_buffer_extend(&rows->run_id, id.size), id.data, id.size);
        rows->run_line = fc_csv_table_line(rows->table);
    }
    return fc_csv_table_pack(rows->table, &rows->run, err);
}

static fc_status put_rows_aside(client_rows *rows, fc_error *err) {
    size_t id_index = 0;
    fc_status status = fc_csv_table_find(rows->table, rows->source->client_column, &id_index, err);
    if (status == FC_OK) status = fc_csv_table_bind(rows->table, rows->sink->data->children, err);
    for (bool found = true; status == FC_OK && found;) {
        status = fc_csv_table_next(rows->table, &found, err);
        if (status != FC_OK) break;
        status = found ? add_row(rows, fc_csv_table_cell(rows->table, id_index), err)
                       : end_run(rows, err);
    }
    return status;
}

static fc_status deliver(void *context, const fc_group *group, fc_error *err) {
    const client_rows *rows = context;
    const fc_client_sink *sink = rows->sink;
    const size_t first_bytes = fc_column_bytes(sink->data);
    const fc_status status = fc_csv_table_unpack(rows->table, group->content, err);
    if (status != FC_OK) return status;
    if (fc_column_bytes(sink->data) - first_bytes > FC_MAX_VALUE_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "%s: client %s is larger than the limit of 2 GiB",
                       fc_input_name(rows->source->path), fc_quote(group->key).text);
    fc_column_end_row(sink->data);
    fc_column_add_text(sink->ids, group->key);
    fc_column_end_row(sink->ids);
    *rows->line = group->first_place;
    return sink->added(sink->context, err);
}

fc_status fc_csv_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                              size_t *line, fc_error *err) {
    if (sink->data->kind != FC_TYPE_SEQUENCE)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s: CSV gives each client a sequence of structs, but the job takes %s",
                       fc_input_name(source->path), fc_type_compact(sink->data->type));
    client_rows rows = {.source = source,
                        .sink = sink,
                        .line = line,
                        .grouping = fc_grouping_new((fc_grouping_options){.pulse = source->pulse})};
    fc_status status = fc_csv_table_open(source->path, sink->data->children->type,
                                         source->client_column, source->pulse, &rows.table, err);
    if (status == FC_OK) status = put_rows_aside(&rows, err);
    fc_buffer_free(&rows.run_id);
    fc_buffer_free(&rows.run);
    if (status == FC_OK) status = fc_grouping_visit(rows.grouping, deliver, &rows, err);
    fc_grouping_free(rows.grouping);
    fc_csv_table_close(rows.table);
    return status;
}

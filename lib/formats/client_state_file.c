#include "formats/client_state_file.h"

#include "base/text.h"
#include "formats/csv/writer.h"
#include "formats/grouping.h"
#include "formats/row_clients.h"
#include "formats/rows.h"
#include "formats/value_file.h"

#include <strings.h>

#define ID_COLUMN "client_id"

static bool has_text_cell(const fc_type *type) {
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT)
        return fc_csv_is_plain(type) && fc_type_dtype(type) == FC_STR;
    for (size_t i = 0; i < fc_type_child_count(type); i++) {
        if (has_text_cell(fc_type_child(type, i))) return true;
    }
    return false;
}

static fc_status check_csv(const char *path, const fc_type *type, fc_error *err) {
    fc_csv_names cells = {0};
    fc_csv_names_add_cells(&cells, type, "value");
    bool fits = fc_type_kind_of(type) != FC_TYPE_SEQUENCE && !has_text_cell(type);
    for (size_t i = 0; fits && i < cells.count; i++) {
        const char *name = fc_csv_name(&cells, i);
        fits = strcasecmp(name, ID_COLUMN) != 0 && !fc_csv_is_formula(fc_bytes_of(name));
    }
    fc_csv_names_free(&cells);
    if (fits) return FC_OK;
    return fc_fail(
        err, FC_ERR_INPUT,
        "%s: a row of CSV cannot hold the state %s exactly; use .jsonl, .avro or .parquet", path,
        fc_type_compact(type));
}

fc_status fc_client_state_file_open(const char *path, const fc_type *type, fc_csv_text csv_text,
                                    fc_result_file **out, fc_error *err) {
    *out = NULL;
    if (fc_value_file_is_csv(path) && check_csv(path, type, err) != FC_OK) return FC_ERR_INPUT;
    const fc_result_target target = {
        .path = path,
        .type = type,
        .holds_states = true,
        .csv_text = csv_text == FC_CSV_TEXT_EXACT ? csv_text : FC_CSV_TEXT_DEFAULT};
    return fc_result_file_open(&target, out, err);
}

typedef struct row_relay {
    const fc_client_sink *sink;
    const char *path;
    fc_grouping *seen;
} row_relay;

static fc_status pass_rows(void *context, const fc_row_batch *batch, fc_error *err) {
    const row_relay *to = context;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < batch->rows->rows; i++) {
        const fc_bytes id = fc_column_text(batch->ids, i);
        if (fc_client_id_check(id, err) != FC_OK)
            return fc_wrap(err, FC_ERR_INPUT, "%s", fc_row_batch_place(batch, i).text);
        fc_column_append(to->sink->ids, batch->ids, i, 1);
        fc_column_append(to->sink->data, batch->rows, i, 1);
        status = fc_grouping_add(to->seen, id, batch->places[i], (fc_bytes){0}, err);
        if (status == FC_OK) status = to->sink->added(to->sink->context, err);
    }
    return status;
}

static fc_status refuse_repeat(void *context, const fc_group *group, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "%s: line %zu: the client id %s is repeated from line %zu",
                   ((const row_relay *)context)->path, (size_t)group->second_place,
                   fc_quote(group->key).text, (size_t)group->first_place);
}

fc_status fc_client_state_file_read(const char *path, fc_pulse pulse, const fc_client_sink *sink,
                                    fc_error *err) {
    fc_client_source source = {.path = path, .pulse = pulse};
    if (!fc_value_file_is_csv(path)) return fc_clients_read(&source, sink, err);
    source.client_column = ID_COLUMN;
    row_relay relay = {sink, path, fc_grouping_of_ids(pulse)};
    fc_parts parts = {0};
    fc_status status = fc_parts_list(&source, &parts, err);
    if (status == FC_OK) status = fc_rows_read(&parts, sink->data->type, pass_rows, &relay, err);
    if (status == FC_OK) status = fc_grouping_visit(relay.seen, refuse_repeat, &relay, err);
    fc_parts_free(&parts);
    fc_grouping_free(relay.seen);
    return status;
}

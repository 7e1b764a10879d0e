#include "formats/value_file.h"

#include "formats/csv/options.h"
#include "formats/csv/value_file.h"
#include "formats/file_name.h"
#include "formats/format.h"
#include "formats/ledger_file.h"
#include "formats/tensors/shards.h"

#include <unistd.h>

/* JSON is tried under any name, because the first release saved state as JSON under any name. */
static fc_status read_unknown(const char *path, fc_column *value, fc_error *err) {
    const fc_status status =
        fc_file_format_named("json", FC_READS_VALUE)->read_value(path, value, err);
    if (status != FC_ERR_INPUT || !fc_file_name_format(path) || access(path, R_OK) != 0)
        return status;
    return fc_fail(err, FC_ERR_INPUT, "%s: server data cannot be read from %s; use %s", path,
                   fc_file_name_format(path), fc_file_format_extensions(FC_READS_VALUE).text);
}

const fc_file_format *fc_value_file_format(const char *path) {
    return fc_shards_is_folder(path) ? fc_file_format_named("safetensors-index", FC_READS_VALUE)
                                     : fc_file_format_of_path(path, FC_READS_VALUE);
}

fc_status fc_value_file_read(const char *path, fc_column *value, fc_error *err) {
    const size_t rows = value->rows;
    const fc_file_format *format = fc_value_file_format(path);
    const fc_status status =
        format ? format->read_value(path, value, err) : read_unknown(path, value, err);
    if (status != FC_OK) fc_column_truncate(value, rows);
    return status;
}

bool fc_value_file_is_csv(const char *path) {
    char *plain = fc_strndup(path, fc_file_name_without_compression(path).size);
    const fc_file_format *format = fc_file_format_of_path(plain, FC_READS_VALUE);
    free(plain);
    return format && format->takes_csv;
}

fc_status fc_value_file_read_with(const char *path, fc_texts csv, fc_column *value, fc_error *err) {
    fc_status status = fc_csv_options_check(csv, err);
    if (status != FC_OK) return status;
    if (!fc_value_file_is_csv(path)) return fc_value_file_read(path, value, err);
    const size_t rows = value->rows;
    status = fc_csv_value_read_with(path, csv, value, err);
    if (status != FC_OK) fc_column_truncate(value, rows);
    return status;
}

static const fc_file_format *state_format(const char *path) {
    return fc_file_name_format(path) ? fc_file_format_of_path(path, FC_WRITES_STATE)
                                     : fc_file_format_named("json", FC_WRITES_STATE);
}

fc_status fc_value_file_check(const char *path, const fc_type *type, fc_error *err) {
    const fc_file_format *format = state_format(path);
    if (!format)
        return fc_fail(err, FC_ERR_INPUT, "%s: state cannot be saved as %s; use %s", path,
                       fc_file_name_format(path), fc_file_format_extensions(FC_WRITES_STATE).text);
    return format->check_state ? format->check_state(path, type, err) : FC_OK;
}

fc_status fc_value_file_write(const char *path, const fc_column *value, size_t row, fc_error *err) {
    const fc_status status = fc_value_file_check(path, value->type, err);
    return status == FC_OK ? state_format(path)->write_state(path, value, row, err) : status;
}

bool fc_value_file_holds_place(const char *path) {
    const fc_file_format *format = state_format(path);
    return format && format->read_place;
}

fc_status fc_value_file_write_state(const char *path, const fc_column *value,
                                    const fc_state_place *place, fc_error *err) {
    if (fc_value_file_holds_place(path))
        return state_format(path)->write_placed_state(path, value, 0, place, err);
    const fc_bytes ledger = fc_buffer_bytes(&place->ledger);
    fc_status status = fc_ledger_file_begin(path, ledger, err);
    if (status == FC_OK) status = fc_value_file_write(path, value, 0, err);
    return status == FC_OK ? fc_ledger_file_finish(path, ledger, err) : status;
}

fc_status fc_value_file_read_place(const char *path, fc_state_place *place, fc_error *err) {
    *place = (fc_state_place){0};
    if (fc_value_file_holds_place(path)) return state_format(path)->read_place(path, place, err);
    return fc_ledger_file_read(path, &place->ledger, err);
}

fc_status fc_value_file_save_text(const char *path, fc_bytes text, fc_error *err) {
    fc_draft draft = {0};
    fc_status status = fc_draft_open(path, &draft, err);
    if (status == FC_OK) status = fc_draft_write(&draft, text, err);
    if (status == FC_OK) status = fc_draft_commit(&draft, err);
    fc_draft_close(&draft);
    return status;
}

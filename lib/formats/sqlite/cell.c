#include "formats/sqlite/cell.h"

#include "base/text.h"
#include "formats/client_id.h"
#include "formats/flat_tensor.h"
#include "formats/json/value.h"
#include "formats/number.h"
#include "formats/sqlite/database.h"
#include "types/brief.h"
#include "values/scalar.h"

#include <float.h>

static void add_text(sqlite3_stmt *row, int index, int class, fc_column *texts) {
    /* SQLite's own text of a real has 15 digits, which may be too few. */
    if (class == SQLITE_FLOAT)
        fc_number_write(FC_FLOAT64, &(double){sqlite3_column_double(row, index)}, false,
                        &texts->data);
    fc_column_add_text(texts, class == SQLITE_FLOAT ? (fc_bytes){0} : fc_sqlite_bytes(row, index));
    fc_column_end_row(texts);
}

static bool store_number(sqlite3_stmt *row, int index, int class, fc_dtype dtype, void *element) {
    if (class == SQLITE_INTEGER)
        return fc_scalar_from_int64(dtype, sqlite3_column_int64(row, index), element);
    if (class == SQLITE_FLOAT)
        return fc_scalar_from_double(dtype, sqlite3_column_double(row, index), element);
    return fc_number_read(fc_sqlite_bytes(row, index), true, dtype, element);
}

static fc_status read_blob(fc_bytes bytes, fc_column *column, fc_error *err) {
    if (column->kind == FC_TYPE_TENSOR && column->dtype != FC_STR &&
        fc_type_rank(column->type) > 0 && fc_flat_tensor_open_dims(column->type) <= 1)
        return fc_flat_tensor_unpack(column, bytes, err);
    return fc_fail(err, FC_ERR_INPUT, "a BLOB cannot be read as %s",
                   fc_type_brief(column->type).text);
}

static fc_status add_missing(fc_column *column, fc_error *err) {
    if (!column->optional) return fc_column_fail_missing(column, err);
    fc_column_add_missing(column);
    return FC_OK;
}

fc_status fc_sqlite_cell_read(sqlite3_stmt *row, int index, fc_column *column, fc_error *err) {
    const int class = sqlite3_column_type(row, index);
    if (class == SQLITE_NULL) return add_missing(column, err);
    const bool is_scalar = column->kind == FC_TYPE_TENSOR && fc_type_rank(column->type) == 0;
    if (is_scalar && column->dtype == FC_STR) {
        add_text(row, index, class, column);
        return FC_OK;
    }
    if (class == SQLITE_BLOB) return read_blob(fc_sqlite_bytes(row, index), column, err);
    /* The shell's .import makes an empty text of an empty cell, whatever the column. */
    if (class == SQLITE_TEXT && sqlite3_column_bytes(row, index) == 0)
        return add_missing(column, err);

    if (is_scalar && fc_dtype_class_of(column->dtype) != FC_CLASS_COMPLEX) {
        if (store_number(row, index, class, column->dtype, fc_column_add_elements(column, 1))) {
            fc_column_end_row(column);
            return FC_OK;
        }
        fc_column_truncate(column, column->rows);
        if (class != SQLITE_TEXT || column->dtype != FC_BOOL)
            return fc_fail(err, FC_ERR_INPUT, "%s does not fit %s",
                           fc_quote(fc_sqlite_bytes(row, index)).text,
                           fc_dtype_name(column->dtype));
    }
    return fc_json_read_value(fc_sqlite_bytes(row, index), column, err);
}

fc_status fc_sqlite_cell_read_id(sqlite3_stmt *row, int index, fc_column *ids, fc_error *err) {
    const int class = sqlite3_column_type(row, index);
    if (class == SQLITE_NULL) return fc_client_id_add_missing(ids, err);
    if (class == SQLITE_FLOAT)
        return fc_client_id_add_float(ids, FC_FLOAT64, sqlite3_column_double(row, index), err);
    add_text(row, index, class, ids);
    return FC_OK;
}

void fc_sqlite_cells_add(fc_sqlite_cells *cells, sqlite3_stmt *row, int index) {
    const int class = sqlite3_column_type(row, index);
    cells->has_null |= class == SQLITE_NULL;
    cells->has_real |= class == SQLITE_FLOAT;
    cells->has_blob |= class == SQLITE_BLOB;
    if (class == SQLITE_TEXT)
        *(sqlite3_column_bytes(row, index) ? &cells->has_text : &cells->has_empty_text) = true;
    if (class != SQLITE_INTEGER) return;
    const int64_t value = sqlite3_column_int64(row, index), exact = INT64_C(1) << DBL_MANT_DIG;
    cells->has_integer = true;
    cells->has_long_integer |= value > exact || value < -exact;
}

fc_field_guess fc_sqlite_cells_guess(const fc_sqlite_cells *cells, const char *name,
                                     const char *place) {
    const bool has_number = cells->has_integer || cells->has_real;
    const bool has_bytes = cells->has_text || cells->has_blob;
    fc_field_guess guess = {.name = fc_strdup(name),
                            .has_no_value = !has_number && !has_bytes && !cells->has_empty_text};
    if (guess.has_no_value) return guess;
    const bool is_text = has_bytes || !has_number || (cells->has_real && cells->has_long_integer);
    if (is_text && has_number)
        guess.remark = fc_format(
            "%s: column %s has %s, so it is text", place, fc_quote(fc_bytes_of(name)).text,
            has_bytes ? "both numbers and text" : "reals, and integers that float64 would round");
    const bool is_optional = cells->has_null || (cells->has_empty_text && !is_text);
    char notation[sizeof "float64?"];
    snprintf(notation, sizeof notation, "%s%s",
             is_text           ? "str"
             : cells->has_real ? "float64"
                               : "int64",
             is_optional ? "?" : "");
    fc_error unused;
    fc_type_parse(notation, &guess.type, &unused);
    if (!is_text && cells->has_long_integer) guess.long_integers = fc_type_copy(guess.type);
    return guess;
}

#include "db/cell.h"

#include "engine/sql/text_tensor.h"
#include "values/scalar.h"

#include <inttypes.h>

/* SQLite takes a null pointer for NULL, even with a size of 0. */
static const void *never_null(const void *data) {
    return data ? data : "";
}

static fc_status check_bound(int code, fc_error *err) {
    return code == SQLITE_OK ? FC_OK : fc_fail(err, FC_ERR_INPUT, "%s", sqlite3_errstr(code));
}

static fc_status bind_number(sqlite3_stmt *statement, int parameter, fc_dtype dtype,
                             const void *element, fc_error *err) {
    switch (fc_dtype_class_of(dtype)) {
    case FC_CLASS_FLOAT: {
        const double value = fc_scalar_to_double(dtype, element);
        return check_bound(sqlite3_bind_double(statement, parameter, value), err);
    }
    case FC_CLASS_UNSIGNED: {
        const uint64_t value = fc_scalar_to_uint64(dtype, element);
        if (value > INT64_MAX)
            return fc_fail(err, FC_ERR_INPUT, "SQLite cannot hold %" PRIu64, value);
        return check_bound(sqlite3_bind_int64(statement, parameter, (int64_t)value), err);
    }
    default:
        return check_bound(
            sqlite3_bind_int64(statement, parameter, fc_scalar_to_int64(dtype, element)), err);
    }
}

static fc_status bind_texts(sqlite3_stmt *statement, int parameter, const fc_column *cell,
                            size_t row, fc_error *err) {
    fc_buffer json = {0};
    if (fc_sql_text_tensor_write(cell, row, &json))
        return check_bound(sqlite3_bind_text64(statement, parameter, (char *)json.data, json.size,
                                               free, SQLITE_UTF8),
                           err);
    fc_buffer_free(&json);
    return fc_fail(err, FC_ERR_INPUT, "SQLite cannot hold a text with a NUL inside a tensor");
}

fc_status fc_db_bind_cell(sqlite3_stmt *statement, int parameter, const fc_column *cell, size_t row,
                          fc_error *err) {
    if (fc_column_is_missing(cell, row))
        return check_bound(sqlite3_bind_null(statement, parameter), err);
    if (cell->dtype == FC_STR && fc_type_rank(cell->type) != 0)
        return bind_texts(statement, parameter, cell, row, err);
    if (cell->dtype == FC_STR) {
        const fc_bytes text = fc_column_text(cell, row);
        return check_bound(sqlite3_bind_text64(statement, parameter, never_null(text.data),
                                               text.size, SQLITE_STATIC, SQLITE_UTF8),
                           err);
    }
    const void *elements = fc_column_elements(cell, row);
    if (fc_type_rank(cell->type) == 0)
        return bind_number(statement, parameter, cell->dtype, elements, err);
    const size_t size = fc_column_span(cell, row).count * fc_dtype_size(cell->dtype);
    return check_bound(
        sqlite3_bind_blob64(statement, parameter, never_null(elements), size, SQLITE_STATIC), err);
}

#include "formats/missing.h"

#include "types/dtype.h"

bool fc_missing_is_allowed(const fc_column *column) {
    if (column->kind != FC_TYPE_STRUCT) return column->optional;
    for (size_t i = 0; i < column->child_count; i++)
        if (!fc_missing_is_allowed(&column->children[i])) return false;
    return column->child_count > 0;
}

bool fc_missing_is_meant_by_nan(const fc_column *column) {
    const bool holds_nan =
        column->kind == FC_TYPE_TENSOR && fc_dtype_class_of(column->dtype) == FC_CLASS_FLOAT &&
        (fc_type_rank(column->type) == 0 || fc_type_rank(column->type) == FC_UNKNOWN_RANK);
    return !holds_nan && fc_missing_is_allowed(column);
}

static void add(fc_column *column) {
    if (column->kind == FC_TYPE_TENSOR) {
        fc_column_add_missing(column);
        return;
    }
    for (size_t i = 0; i < column->child_count; i++)
        add(&column->children[i]);
    fc_column_end_row(column);
}

fc_status fc_missing_add(fc_column *column, fc_error *err) {
    if (fc_missing_is_allowed(column)) {
        add(column);
        return FC_OK;
    }
    if (column->kind != FC_TYPE_STRUCT || column->child_count == 0)
        return fc_column_fail_missing(column, err);
    return fc_fail(err, FC_ERR_INPUT,
                   "the value is missing, but the type is %.200s; declare each of its fields with "
                   "? to allow that",
                   fc_type_compact(column->type));
}

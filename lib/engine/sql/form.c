#include "engine/sql/form.h"

#include "base/text.h"
#include "types/dtype.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a BLOB is a tensor's memory as it is");

static bool is_scalar(const fc_type *type) {
    return fc_type_kind_of(type) == FC_TYPE_TENSOR && fc_type_rank(type) == 0;
}

bool fc_sql_is_table(const fc_type *type) {
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT) return true;
    const size_t count = fc_type_child_count(type);
    for (size_t i = 0; i < count; i++)
        if (!is_scalar(fc_type_child(type, i))) return false;
    return count > 0;
}

size_t fc_sql_table_count(const fc_type *type) {
    if (fc_sql_is_table(type)) return 1;
    size_t count = 0;
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        count += fc_sql_table_count(fc_type_child(type, i));
    return count;
}

static char *field_name(const fc_type *type, size_t field) {
    const char *name = fc_type_field_name(type, field);
    return name ? fc_strdup(name) : fc_format("_%zu", field);
}

char *fc_sql_table_name(const char *outer, const fc_type *type, size_t field) {
    char *inner = field_name(type, field);
    if (!outer) return inner;
    char *name = fc_format("%s_%s", outer, inner);
    free(inner);
    return name;
}

fc_status fc_sql_check_outer_name(const char *outer, fc_error *err) {
    if (!outer || strlen(outer) <= FC_SQL_MAX_OUTER_NAME) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s has tables inside it, so its name may be at most %d bytes long",
                   fc_quote(fc_bytes_of(outer)).text, FC_SQL_MAX_OUTER_NAME);
}

char *fc_sql_column_name(const fc_sql_form *form, size_t column) {
    return form->has_fields ? field_name(form->row_type, column) : fc_strdup("value");
}

const fc_type *fc_sql_column_type(const fc_sql_form *form, size_t column) {
    return form->has_fields ? fc_type_child(form->row_type, column) : form->row_type;
}

bool fc_sql_column_is_blob(const fc_sql_form *form, size_t column) {
    return form->rows != FC_SQL_TENSOR_ROWS && !is_scalar(fc_sql_column_type(form, column));
}

static bool fits_a_cell(const fc_sql_form *form, size_t column) {
    const fc_type *type = fc_sql_column_type(form, column);
    if (fc_type_kind_of(type) != FC_TYPE_TENSOR) return false;
    const fc_dtype_class class = fc_dtype_class_of(fc_type_dtype(type));
    return class != (fc_sql_column_is_blob(form, column) ? FC_CLASS_TEXT : FC_CLASS_COMPLEX);
}

static fc_status make_form(fc_sql_rows rows, const fc_type *row_type, fc_sql_form *form,
                           fc_error *err) {
    const size_t fields =
        fc_type_kind_of(row_type) == FC_TYPE_STRUCT ? fc_type_child_count(row_type) : 0;
    *form = (fc_sql_form){rows, row_type, fields > 0, FC_MAX(fields, 1)};
    if (fields > FC_SQL_MAX_COLUMNS)
        return fc_fail(err, FC_ERR_INPUT, "%zu fields are more than the %d columns of a table",
                       fields, FC_SQL_MAX_COLUMNS);

    for (size_t i = 0; i < form->column_count; i++) {
        if (fits_a_cell(form, i)) continue;
        char *name = fc_sql_column_name(form, i);
        fc_error_set(err,
                     "column %s cannot be %s: a cell holds a real number, a bool, a text or a "
                     "numeric tensor",
                     fc_quote(fc_bytes_of(name)).text,
                     fc_type_compact(fc_sql_column_type(form, i)));
        free(name);
        return FC_ERR_INPUT;
    }
    return FC_OK;
}

fc_status fc_sql_row_form(const fc_type *type, fc_sql_form *form, fc_error *err) {
    return make_form(FC_SQL_ONE_ROW, type, form, err);
}

fc_status fc_sql_table_form(const fc_type *type, fc_sql_form *form, fc_error *err) {
    const fc_type_kind kind = fc_type_kind_of(type);
    if (kind == FC_TYPE_SEQUENCE)
        return make_form(FC_SQL_SEQUENCE_ROWS, fc_type_child(type, 0), form, err);
    if (kind == FC_TYPE_TENSOR && fc_type_rank(type) == 1)
        return make_form(FC_SQL_TENSOR_ROWS, type, form, err);
    return make_form(FC_SQL_ONE_ROW, type, form, err);
}

void fc_sql_append_name(fc_buffer *sql, const char *name) {
    fc_buffer_append_text(sql, "\"");
    for (; *name; name++) {
        if (*name == '"') fc_buffer_append_text(sql, "\"");
        fc_buffer_append(sql, name, 1);
    }
    fc_buffer_append_text(sql, "\"");
}

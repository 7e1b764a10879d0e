#include "engine/sql/form.h"

#include "base/text.h"
#include "types/brief.h"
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
                   "%s has tables or columns inside it, so its name may be at most %d bytes long",
                   fc_quote(fc_bytes_of(outer)).text, FC_SQL_MAX_OUTER_NAME);
}

static bool has_fields(const fc_type *type) {
    return fc_type_kind_of(type) == FC_TYPE_STRUCT && fc_type_child_count(type) > 0;
}

static size_t count_columns(const fc_type *type) {
    if (!has_fields(type)) return 1;
    size_t count = 0;
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        count += count_columns(fc_type_child(type, i));
    return count;
}

/* The fields that lead from a row to one of its columns. */
typedef struct path {
    size_t depth;
    size_t fields[FC_MAX_TYPE_DEPTH];
} path;

/* NULL if `type` has too few columns, which it then takes off *column. */
static const fc_type *search(const fc_type *type, size_t *column, path *found) {
    if (!has_fields(type)) {
        if (*column == 0) return type;
        --*column;
        return NULL;
    }
    const size_t level = found->depth++;
    for (size_t i = 0; i < fc_type_child_count(type); i++) {
        found->fields[level] = i;
        const fc_type *cell = search(fc_type_child(type, i), column, found);
        if (cell) return cell;
    }
    found->depth--;
    return NULL;
}

static const fc_type *find_column(const fc_sql_form *form, size_t column, path *found) {
    found->depth = 0;
    if (form->is_nested || !form->has_fields) return search(form->row_type, &column, found);
    found->fields[found->depth++] = column;
    return fc_type_child(form->row_type, column);
}

char *fc_sql_column_name(const fc_sql_form *form, size_t column) {
    path found;
    find_column(form, column, &found);
    const fc_type *type = form->row_type;
    char *name = NULL;
    for (size_t level = 0; level < found.depth; level++) {
        char *outer = name;
        name = fc_sql_table_name(outer, type, found.fields[level]);
        free(outer);
        type = fc_type_child(type, found.fields[level]);
    }
    return name ? name : fc_strdup("value");
}

const fc_type *fc_sql_column_type(const fc_sql_form *form, size_t column) {
    path found;
    return find_column(form, column, &found);
}

static bool holds_tensor(const fc_sql_form *form, size_t column, bool of_texts) {
    const fc_type *type = fc_sql_column_type(form, column);
    return form->rows != FC_SQL_TENSOR_ROWS && !is_scalar(type) &&
           (fc_type_dtype(type) == FC_STR) == of_texts;
}

bool fc_sql_column_is_blob(const fc_sql_form *form, size_t column) {
    return holds_tensor(form, column, false);
}

bool fc_sql_column_is_json(const fc_sql_form *form, size_t column) {
    return holds_tensor(form, column, true);
}

static bool fits_a_cell(const fc_sql_form *form, size_t column) {
    const fc_type *type = fc_sql_column_type(form, column);
    if (fc_type_kind_of(type) != FC_TYPE_TENSOR) return false;
    return fc_dtype_class_of(fc_type_dtype(type)) != FC_CLASS_COMPLEX ||
           fc_sql_column_is_blob(form, column);
}

static fc_status refuse_column(const fc_sql_form *form, size_t column, fc_error *err) {
    char *name = fc_sql_column_name(form, column);
    fc_error_set(
        err, "column %s cannot be %s: a cell holds a real number, a bool, a text or a tensor",
        fc_quote(fc_bytes_of(name)).text, fc_type_brief(fc_sql_column_type(form, column)).text);
    free(name);
    return FC_ERR_INPUT;
}

/* Each column of an inner struct repeats its name. */
static fc_status check_inner_names(const char *outer, const fc_type *type, fc_error *err) {
    fc_status status = fc_sql_check_outer_name(outer, err);
    for (size_t i = 0; status == FC_OK && i < fc_type_child_count(type); i++) {
        if (!has_fields(fc_type_child(type, i))) continue;
        char *inner = fc_sql_table_name(outer, type, i);
        status = check_inner_names(inner, fc_type_child(type, i), err);
        free(inner);
    }
    return status;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Otherwise the fields a_b and a.b of a result would be read from the same column. */
static fc_status check_distinct_names(const fc_sql_form *form, fc_error *err) {
    char **names = fc_alloc(form->column_count, sizeof *names);
    for (size_t i = 0; i < form->column_count; i++)
        names[i] = fc_sql_column_name(form, i);
    qsort(names, form->column_count, sizeof *names, compare_names);
    fc_status status = FC_OK;
    for (size_t i = 1; status == FC_OK && i < form->column_count; i++) {
        if (strcmp(names[i - 1], names[i]) == 0)
            status = fc_fail(err, FC_ERR_INPUT, "two fields give the column %s: rename one",
                             fc_quote(fc_bytes_of(names[i])).text);
    }
    for (size_t i = 0; i < form->column_count; i++)
        free(names[i]);
    free(names);
    return status;
}

static fc_status make_form(fc_sql_rows rows, const fc_type *row_type, fc_sql_form *form,
                           fc_error *err) {
    *form = (fc_sql_form){.rows = rows,
                          .row_type = row_type,
                          .has_fields = has_fields(row_type),
                          .column_count = count_columns(row_type)};
    if (form->column_count > FC_SQL_MAX_COLUMNS)
        return fc_fail(err, FC_ERR_INPUT, "%zu fields are more than the %d columns of a table",
                       form->column_count, FC_SQL_MAX_COLUMNS);
    for (size_t i = 0; form->has_fields && i < fc_type_child_count(row_type); i++)
        form->is_nested |= has_fields(fc_type_child(row_type, i));

    for (size_t i = 0; i < form->column_count; i++) {
        if (!fits_a_cell(form, i)) return refuse_column(form, i, err);
    }
    if (!form->is_nested) return FC_OK;
    const fc_status status = check_inner_names(NULL, row_type, err);
    return status == FC_OK ? check_distinct_names(form, err) : status;
}

fc_status fc_sql_row_form(const fc_type *type, fc_sql_form *form, fc_error *err) {
    const fc_status status = make_form(FC_SQL_ONE_ROW, type, form, err);
    if (status != FC_OK || !form->is_nested) return status;
    return fc_fail(err, FC_ERR_INPUT, "a row of the database cannot be %s: a field is a struct",
                   fc_type_brief(type).text);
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

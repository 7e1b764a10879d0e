#include "averaged.h"

#include "engine/sql/form.h"
#include "formats/json/value.h"
#include "values/scalar.h"

#include <math.h>

typedef struct candidate {
    fc_averaged averaged;
    const fc_column *cells; /* NULL without a column. */
    bool has_value, has_misfit;
} candidate;

struct fc_averaged_choice {
    fc_buffer candidates;
    bool has_clients;
};

void fc_averaged_free(fc_averaged *averaged) {
    free(averaged->table);
    free(averaged->column);
    free(averaged->c_path);
    free(averaged->python_path);
    *averaged = (fc_averaged){0};
}

/* Integers are often ids or dates, so a float makes the better example. 0 cannot be averaged. */
static int preference(fc_dtype dtype) {
    if (dtype == FC_FLOAT16 || dtype == FC_BFLOAT16) return 0; /* C has no cast for them. */
    switch (fc_dtype_class_of(dtype)) {
    case FC_CLASS_FLOAT: return 4;
    case FC_CLASS_SIGNED:
    case FC_CLASS_UNSIGNED: return 3;
    case FC_CLASS_BOOL: return 2;
    case FC_CLASS_TEXT: return 1;
    default: return 0;
    }
}

static char *c_path_to_field(const char *path, const fc_type *type, size_t field) {
    const char *name = fc_type_field_name(type, field);
    if (!name) return fc_format("fc_in_field_at(%s, %zu)", path, field);
    fc_buffer text = {0};
    for (; *name; name++) {
        if (strchr("\"\\?", *name)) *FC_PUSH(char, &text) = '\\'; /* "??" may begin a trigraph. */
        *FC_PUSH(char, &text) = *name;
    }
    char *whole = fc_format("fc_in_field(%s, \"%s\")", path, fc_buffer_text(&text));
    fc_buffer_free(&text);
    return whole;
}

/* A JSON string is also one of Python's. A struct is a dict only if all its fields have names. */
static char *python_path_to_field(const char *path, const fc_type *type, size_t field) {
    for (size_t i = 0; i < fc_type_child_count(type); i++) {
        if (!fc_type_field_name(type, i)) return fc_format("%s[%zu]", path, field);
    }
    fc_buffer name = {0};
    fc_json_write_string(fc_bytes_of(fc_type_field_name(type, field)), &name);
    char *whole = fc_format("%s[%s]", path, fc_buffer_text(&name));
    fc_buffer_free(&name);
    return whole;
}

/* A sequence comes by column, so any of its tensors tells its length. */
static char *python_length(const char *path, const fc_type *element) {
    if (fc_type_child_count(element) == 0) return fc_format("len(%s)", path);
    char *inner = python_path_to_field(path, element, 0);
    char *length = python_length(inner, fc_type_child(element, 0));
    free(inner);
    return length;
}

/* The way to one value, in each language. */
typedef struct paths {
    char *c, *python;
} paths;

static paths paths_to_field(paths outer, const fc_type *type, size_t field) {
    return (paths){c_path_to_field(outer.c, type, field),
                   python_path_to_field(outer.python, type, field)};
}

static void free_paths(paths both) {
    free(both.c);
    free(both.python);
}

static bool is_tensor_of_rank(const fc_column *column, size_t rank) {
    return column->kind == FC_TYPE_TENSOR && fc_type_rank(column->type) == rank;
}

static void add_column(fc_averaged_choice *choice, const fc_averaged *table, const fc_column *cells,
                       const char *name, paths path) {
    if (!(table->is_vector || is_tensor_of_rank(cells, 0)) || !preference(cells->dtype)) return;
    *FC_PUSH(candidate, &choice->candidates) = (candidate){
        .averaged = {fc_strdup(table->table), fc_strdup(name), cells->dtype, cells->optional,
                     fc_strdup(path.c), table->is_vector, fc_strdup(path.python)},
        .cells = cells};
}

static void add_table(fc_averaged_choice *choice, const fc_column *value, const char *name,
                      paths path) {
    const bool is_sequence = value->kind == FC_TYPE_SEQUENCE;
    const fc_column *rows = is_sequence ? &value->children[0] : value;
    const bool is_vector = is_tensor_of_rank(value, 1) && !value->optional;
    path.c = fc_format(is_sequence ? "fc_in_items(%s)" : "%s", path.c);
    const fc_averaged table = {.table = fc_strdup(name),
                               .c_path = path.c,
                               .is_vector = is_vector,
                               .python_path = is_sequence || is_vector
                                                  ? python_length(path.python, rows->type)
                                                  : fc_strdup("1")};
    *FC_PUSH(candidate, &choice->candidates) = (candidate){.averaged = table};
    if (rows->kind == FC_TYPE_TENSOR) add_column(choice, &table, rows, "value", path);
    for (size_t i = 0; rows->kind == FC_TYPE_STRUCT && i < rows->child_count; i++) {
        char *column = fc_sql_table_name(NULL, rows->type, i);
        const paths inner = paths_to_field(path, rows->type, i);
        add_column(choice, &table, &rows->children[i], column, inner);
        free_paths(inner);
        free(column);
    }
}

static void add_tables(fc_averaged_choice *choice, const fc_column *value, const char *name,
                       paths path) {
    if (fc_sql_is_table(value->type) || value->child_count == 0) {
        add_table(choice, value, name, path);
        return;
    }
    for (size_t i = 0; i < value->child_count; i++) {
        char *table = fc_sql_table_name(name, value->type, i);
        const paths inner = paths_to_field(path, value->type, i);
        add_tables(choice, &value->children[i], table, inner);
        free_paths(inner);
        free(table);
    }
}

fc_averaged_choice *fc_averaged_choice_new(const fc_column *data) {
    fc_averaged_choice *choice = fc_alloc(1, sizeof *choice);
    add_tables(choice, data, "data", (paths){"fc_in_field(in, \"data\")", "data"});
    return choice;
}

static void note_cells(candidate *column) {
    const fc_column *cells = column->cells;
    for (size_t row = 0; !column->has_value && row < cells->rows; row++)
        column->has_value = !fc_column_is_missing(cells, row) && fc_column_span(cells, row).count;
    if (fc_dtype_class_of(cells->dtype) != FC_CLASS_FLOAT && cells->dtype != FC_UINT64) return;
    const double limit = cells->dtype == FC_UINT64 ? 0x1p63 : INFINITY;
    for (size_t at = 0; at < cells->data.size; at += cells->element_size)
        column->has_misfit |=
            !(fabs(fc_scalar_to_double(cells->dtype, cells->data.data + at)) < limit);
}

void fc_averaged_choice_note(fc_averaged_choice *choice) {
    choice->has_clients = true;
    candidate *all = FC_ITEMS(candidate, &choice->candidates);
    for (size_t i = 0; i < FC_ITEM_COUNT(candidate, &choice->candidates); i++) {
        if (all[i].cells && !all[i].has_misfit) note_cells(&all[i]);
    }
}

static int merit(const fc_averaged_choice *choice, const candidate *column) {
    if (!column->cells || column->has_misfit || (choice->has_clients && !column->has_value))
        return 0;
    return preference(column->cells->dtype);
}

fc_averaged fc_averaged_choice_take(fc_averaged_choice *choice) {
    candidate *all = FC_ITEMS(candidate, &choice->candidates), *best = all; /* A table. */
    const size_t count = FC_ITEM_COUNT(candidate, &choice->candidates);
    for (size_t i = 0; i < count; i++) {
        if (merit(choice, &all[i]) > merit(choice, best)) best = &all[i];
    }
    const fc_averaged chosen = best->averaged;
    best->averaged = (fc_averaged){0};
    for (size_t i = 0; i < count; i++)
        fc_averaged_free(&all[i].averaged);
    fc_buffer_free(&choice->candidates);
    free(choice);
    return chosen;
}

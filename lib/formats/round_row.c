#include "formats/round_row.h"

static fc_status loosen(const fc_type *type, fc_type **out, fc_error *err);

/* All of them if `chosen` is NULL. */
static fc_status loosen_fields(const fc_type *type, const uint64_t *chosen, fc_type **out,
                               fc_error *err) {
    const size_t count = fc_type_child_count(type);
    const char **names = fc_alloc(count, sizeof *names);
    fc_type **fields = fc_alloc(count, sizeof(fc_type *));
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < count; i++) {
        names[i] = fc_type_field_name(type, i);
        if (!chosen || *chosen >> i & 1)
            status = loosen(fc_type_child(type, i), &fields[i], err);
        else
            fields[i] = fc_type_copy(fc_type_child(type, i));
    }
    if (status == FC_OK)
        status = fc_type_new_struct(names, (const fc_type *const *)fields, count, out, err);
    for (size_t i = 0; i < count; i++)
        fc_type_free(fields[i]);
    free((void *)fields);
    free((void *)names);
    return status;
}

static fc_status loosen(const fc_type *type, fc_type **out, fc_error *err) {
    if (fc_type_kind_of(type) == FC_TYPE_TENSOR) return fc_type_new_optional(type, out, err);
    if (fc_type_kind_of(type) == FC_TYPE_STRUCT) return loosen_fields(type, NULL, out, err);
    *out = fc_type_copy(type);
    return FC_OK;
}

fc_status fc_round_row_type(const fc_type *type, bool has_steps, uint64_t may_lack, fc_type **out,
                            fc_error *err) {
    *out = NULL;
    return has_steps ? loosen_fields(type, &may_lack, out, err) : loosen(type, out, err);
}

static void add_nothing(fc_column *column) {
    if (column->kind == FC_TYPE_TENSOR) {
        fc_column_add_missing(column);
        return;
    }
    for (size_t i = 0; column->kind == FC_TYPE_STRUCT && i < column->child_count; i++)
        add_nothing(&column->children[i]);
    fc_column_end_row(column);
}

static void add_steps(fc_column *row, const fc_column *output) {
    for (size_t i = 0, given = 0; i < row->child_count; i++) {
        if (given < output->child_count &&
            strcmp(fc_type_field_name(row->type, i), fc_type_field_name(output->type, given)) == 0)
            fc_column_append(&row->children[i], &output->children[given++], 0, 1);
        else
            add_nothing(&row->children[i]);
    }
    fc_column_end_row(row);
}

void fc_round_row_fill(fc_column *row, const fc_column *output) {
    fc_column_truncate(row, 0);
    if (output->rows == 0)
        add_nothing(row);
    else if (output->child_count < row->child_count)
        add_steps(row, output);
    else
        fc_column_append(row, output, 0, 1);
}

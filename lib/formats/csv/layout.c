#include "formats/csv/layout.h"

#include "types/dtype.h"

void fc_csv_names_add(fc_csv_names *names, const char *name) {
    *FC_PUSH(char *, &names->items) = fc_strdup(name);
    names->count++;
}

static void add_fields(fc_csv_names *names, const fc_type *type, fc_buffer *prefix) {
    const size_t prefix_size = prefix->size;
    for (size_t i = 0; i < fc_type_child_count(type); i++) {
        const char *name = fc_type_field_name(type, i);
        prefix->size = prefix_size;
        if (prefix_size) fc_buffer_append_text(prefix, ".");
        if (name)
            fc_buffer_append_text(prefix, name);
        else
            fc_buffer_printf(prefix, "_%zu", i);
        if (fc_type_kind_of(fc_type_child(type, i)) == FC_TYPE_STRUCT)
            add_fields(names, fc_type_child(type, i), prefix);
        else
            fc_csv_names_add(names, fc_buffer_text(prefix));
    }
}

void fc_csv_names_add_cells(fc_csv_names *names, const fc_type *row_type, const char *lone_name) {
    fc_buffer prefix = {0};
    if (fc_type_kind_of(row_type) == FC_TYPE_STRUCT)
        add_fields(names, row_type, &prefix);
    else
        fc_csv_names_add(names, lone_name);
    fc_buffer_free(&prefix);
}

void fc_csv_names_free(fc_csv_names *names) {
    for (size_t i = 0; i < names->count; i++)
        free(FC_ITEMS(char *, &names->items)[i]);
    fc_buffer_free(&names->items);
    names->count = 0;
}

bool fc_csv_is_plain(const fc_type *cell_type) {
    return fc_type_kind_of(cell_type) == FC_TYPE_TENSOR && fc_type_rank(cell_type) == 0 &&
           fc_dtype_class_of(fc_type_dtype(cell_type)) != FC_CLASS_COMPLEX;
}

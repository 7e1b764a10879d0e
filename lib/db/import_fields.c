#include "db/import_fields.h"

#include "base/memory.h"

#include <strings.h>

void fc_fields_add(fc_fields *fields, const char *name, const fc_type *type) {
    *FC_PUSH(char *, &fields->names) = name ? fc_strdup(name) : NULL;
    *FC_PUSH(fc_type *, &fields->types) = fc_type_copy(type);
    fields->count++;
}

void fc_fields_add_scalar(fc_fields *fields, const char *name, fc_dtype dtype) {
    fc_type *type;
    fc_error impossible;
    if (fc_type_new_tensor(dtype, NULL, 0, &type, &impossible) != FC_OK) abort();
    fc_fields_add(fields, name, type);
    fc_type_free(type);
}

void fc_fields_free(fc_fields *fields) {
    for (size_t i = 0; i < fields->count; i++) {
        free(FC_ITEMS(char *, &fields->names)[i]);
        fc_type_free(FC_ITEMS(fc_type *, &fields->types)[i]);
    }
    fc_buffer_free(&fields->names);
    fc_buffer_free(&fields->types);
    fields->count = 0;
}

fc_status fc_fields_struct(const fc_fields *fields, fc_type **out, fc_error *err) {
    return fc_type_new_struct(FC_ITEMS(const char *, &fields->names),
                              FC_ITEMS(const fc_type *, &fields->types), fields->count, out, err);
}

fc_status fc_fields_value_type(const fc_fields *fields, fc_type **out, fc_error *err) {
    *out = NULL;
    if (fields->count == 0) return fc_fail(err, FC_ERR_INPUT, "there is no column of values");
    if (fields->count > 1 || strcasecmp(FC_ITEMS(char *, &fields->names)[0], "value") != 0)
        return fc_fields_struct(fields, out, err);
    *out = fc_type_copy(FC_ITEMS(fc_type *, &fields->types)[0]);
    return FC_OK;
}

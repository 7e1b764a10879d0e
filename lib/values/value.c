#include "values/column.h"

#include <fedcast/value.h>

struct fc_value {
    fc_type *type;
    fc_tensor *tensor;
    fc_buffer children; /* fc_value * */
};

static fc_value *new_value(fc_type *type) {
    fc_value *value = fc_alloc(1, sizeof *value);
    value->type = type;
    return value;
}

fc_status fc_value_take_tensor(fc_tensor **tensor, fc_value **out, fc_error *err) {
    fc_type *type;
    const fc_status status = fc_type_new_tensor(fc_tensor_dtype(*tensor), fc_tensor_shape(*tensor),
                                                fc_tensor_rank(*tensor), &type, err);
    *out = status == FC_OK ? new_value(type) : NULL;
    if (*out)
        (*out)->tensor = *tensor;
    else
        fc_tensor_free(*tensor);
    *tensor = NULL;
    return status;
}

fc_status fc_value_new_missing(const fc_type *type, fc_value **out, fc_error *err) {
    fc_type *optional;
    const fc_status status = fc_type_new_optional(type, &optional, err);
    *out = status == FC_OK ? new_value(optional) : NULL;
    return status;
}

bool fc_value_is_missing(const fc_value *value) {
    return fc_type_is_optional(value->type);
}

fc_status fc_value_take_fields(const char *const *names, fc_value **fields, size_t count,
                               fc_value **out, fc_error *err) {
    const fc_type **types = fc_alloc(count, sizeof *types);
    for (size_t i = 0; i < count; i++)
        types[i] = fields[i]->type;
    fc_type *type;
    const fc_status status = fc_type_new_struct(names, types, count, &type, err);
    free(types);

    fc_value *value = status == FC_OK ? new_value(type) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (value)
            *FC_PUSH(fc_value *, &value->children) = fields[i];
        else
            fc_value_free(fields[i]);
        fields[i] = NULL;
    }
    *out = value;
    return status;
}

fc_status fc_value_new_sequence(const fc_type *element_type, fc_value **out, fc_error *err) {
    fc_type *type = NULL;
    fc_status status = fc_column_check_type(element_type, err);
    if (status == FC_OK) status = fc_type_new_sequence(element_type, &type, err);
    *out = status == FC_OK ? new_value(type) : NULL;
    return status;
}

fc_status fc_value_take_element(fc_value *sequence, fc_value **element, fc_error *err) {
    const fc_status status =
        fc_type_kind_of(sequence->type) == FC_TYPE_SEQUENCE
            ? fc_type_check_assignable(fc_type_child(sequence->type, 0), (*element)->type, err)
            : fc_fail(err, FC_ERR_INPUT, "%s is not a sequence", fc_type_compact(sequence->type));
    if (status == FC_OK)
        *FC_PUSH(fc_value *, &sequence->children) = *element;
    else
        fc_value_free(*element);
    *element = NULL;
    return status;
}

void fc_value_free(fc_value *value) {
    if (!value) return;
    for (size_t i = 0; i < fc_value_child_count(value); i++)
        fc_value_free(FC_ITEMS(fc_value *, &value->children)[i]);
    fc_buffer_free(&value->children);
    fc_tensor_free(value->tensor);
    fc_type_free(value->type);
    free(value);
}

const fc_type *fc_value_type(const fc_value *value) {
    return value->type;
}

const fc_tensor *fc_value_tensor(const fc_value *value) {
    return value->tensor;
}

size_t fc_value_child_count(const fc_value *value) {
    return FC_ITEM_COUNT(fc_value *, &value->children);
}

const fc_value *fc_value_child(const fc_value *value, size_t index) {
    if (index >= fc_value_child_count(value)) return NULL;
    return FC_ITEMS(fc_value *, &value->children)[index];
}

const fc_value *fc_value_field(const fc_value *value, const char *name) {
    if (fc_type_kind_of(value->type) != FC_TYPE_STRUCT) return NULL;
    for (size_t i = 0; i < fc_value_child_count(value); i++) {
        const char *field = fc_type_field_name(value->type, i);
        if (field && strcmp(field, name) == 0) return fc_value_child(value, i);
    }
    return NULL;
}

/* Names are left out: a sequence's type names the fields of its elements. */
static bool contents_equal(const fc_value *a, const fc_value *b) {
    if (a->tensor || b->tensor)
        return a->tensor && b->tensor && fc_tensor_equal(a->tensor, b->tensor);
    if (fc_value_child_count(a) != fc_value_child_count(b)) return false;
    for (size_t i = 0; i < fc_value_child_count(a); i++)
        if (!contents_equal(fc_value_child(a, i), fc_value_child(b, i))) return false;
    return true;
}

bool fc_value_equal(const fc_value *a, const fc_value *b) {
    return fc_type_is_assignable(a->type, b->type) && fc_type_is_assignable(b->type, a->type) &&
           contents_equal(a, b);
}

/* Owning a type and reading its parts. */
#include "base/memory.h"
#include "types/brief.h"
#include "types/node.h"
#include "types/optional.h"

#include <assert.h>

const char *fc_type_kind_name(fc_type_kind kind) {
    static const char *const names[] = {
        [FC_TYPE_TENSOR] = "tensor",       [FC_TYPE_STRUCT] = "struct",
        [FC_TYPE_SEQUENCE] = "sequence",   [FC_TYPE_FUNCTION] = "function",
        [FC_TYPE_FEDERATED] = "federated", [FC_TYPE_PLACEMENT] = "placement",
        [FC_TYPE_ABSTRACT] = "abstract",
    };
    assert((size_t)kind < FC_COUNT_OF(names));
    return names[kind];
}

const char *fc_placement_name(fc_placement placement) {
    return placement == FC_CLIENTS ? "CLIENTS" : "SERVER";
}

fc_type *fc_type_copy(const fc_type *type) {
    fc_type *shared = (fc_type *)type;
    if (shared) atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void fc_type_free(fc_type *type) {
    if (!type || atomic_fetch_sub_explicit(&type->references, 1, memory_order_acq_rel) > 1) return;
    for (size_t i = 0; i < type->child_count; i++) {
        fc_type_free(type->children[i]);
        if (type->names) free(type->names[i]);
    }
    free(type->children);
    free(type->names);
    free(type->label);
    free(type->dims);
    free(type->compact);
    free(type->formatted);
    free(type);
}

fc_type_kind fc_type_kind_of(const fc_type *type) {
    return type->kind;
}

fc_status fc_type_check_kind(const fc_type *type, fc_type_kind kind, fc_error *err) {
    if (type->kind == kind) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "expected %s %s type, but got the %s type %s",
                   kind == FC_TYPE_ABSTRACT ? "an" : "a", fc_type_kind_name(kind),
                   fc_type_kind_name(type->kind), fc_type_brief(type).text);
}

fc_status fc_type_check_struct_with_python(const fc_type *type, fc_error *err) {
    if (fc_type_python_container(type)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "expected a struct type with a Python container, but got %s",
                   fc_type_brief(type).text);
}

size_t fc_type_child_count(const fc_type *type) {
    return type->child_count;
}

const fc_type *fc_type_child(const fc_type *type, size_t index) {
    assert(index < type->child_count);
    return type->children[index];
}

const char *fc_type_field_name(const fc_type *type, size_t index) {
    assert(index < type->child_count);
    return type->names ? type->names[index] : NULL;
}

const fc_type *fc_type_parameter(const fc_type *function) {
    assert(function->kind == FC_TYPE_FUNCTION);
    return function->child_count == 2 ? function->children[0] : NULL;
}

const fc_type *fc_type_result(const fc_type *function) {
    assert(function->kind == FC_TYPE_FUNCTION);
    return function->children[function->child_count - 1];
}

fc_dtype fc_type_dtype(const fc_type *tensor) {
    assert(tensor->kind == FC_TYPE_TENSOR);
    return tensor->dtype;
}

size_t fc_type_rank(const fc_type *tensor) {
    assert(tensor->kind == FC_TYPE_TENSOR);
    return tensor->rank;
}

const int64_t *fc_type_dims(const fc_type *tensor) {
    assert(tensor->kind == FC_TYPE_TENSOR);
    return tensor->dims;
}

bool fc_type_is_optional(const fc_type *type) {
    return type->optional;
}

bool fc_type_has_optional(const fc_type *type) {
    return type->has_optional;
}

const fc_type *fc_type_find_optional(const fc_type *type, const char **name) {
    if (name) *name = NULL;
    if (!type->has_optional) return NULL;
    while (!type->optional) {
        size_t i = 0;
        while (!type->children[i]->has_optional)
            i++;
        if (name && fc_type_field_name(type, i)) *name = fc_type_field_name(type, i);
        type = type->children[i];
    }
    return type;
}

fc_placement fc_type_placement(const fc_type *federated) {
    assert(federated->kind == FC_TYPE_FEDERATED);
    return federated->placement;
}

bool fc_type_all_equal(const fc_type *federated) {
    assert(federated->kind == FC_TYPE_FEDERATED);
    return federated->all_equal;
}

const char *fc_type_label(const fc_type *abstract) {
    assert(abstract->kind == FC_TYPE_ABSTRACT);
    return abstract->label;
}

const char *fc_type_python_container(const fc_type *type) {
    return type->kind == FC_TYPE_STRUCT ? type->label : NULL;
}

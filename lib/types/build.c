/* Constructors. Every rule about which types exist is here, so the parser has none of its own. */
#include "base/memory.h"
#include "base/text.h"
#include "types/brief.h"
#include "types/dtype.h"
#include "types/node.h"

#include <inttypes.h>

static fc_type *new_node(fc_type_kind kind, const fc_type *const *children, size_t count) {
    fc_type *type = fc_alloc(1, sizeof *type);
    atomic_init(&type->references, 1);
    type->kind = kind;
    type->kinds = 1U << kind;
    type->depth = 1;
    type->child_count = count;
    if (count) type->children = fc_alloc(count, sizeof(fc_type *));
    for (size_t i = 0; i < count; i++) {
        type->children[i] = fc_type_copy(children[i]);
        type->kinds |= children[i]->kinds;
        type->has_optional |= children[i]->has_optional;
        type->depth = FC_MAX(type->depth, children[i]->depth + 1);
    }
    return type;
}

/* Hands `type` to the caller if it is within the limits, and frees it otherwise. */
static fc_status finish(fc_type *type, fc_type **out, fc_error *err) {
    type->compact_size = fc_type_measure(type);
    fc_status status = FC_OK;
    if (type->depth > FC_MAX_TYPE_DEPTH)
        status = fc_fail(err, FC_ERR_INPUT, "a type may nest at most %d deep", FC_MAX_TYPE_DEPTH);
    else if (type->compact_size > FC_MAX_TYPE_TEXT)
        status =
            fc_fail(err, FC_ERR_INPUT, "a type may be at most %d bytes long", FC_MAX_TYPE_TEXT);
    *out = status == FC_OK ? type : NULL;
    if (status != FC_OK) fc_type_free(type);
    return status;
}

static fc_type *new_tensor(fc_dtype dtype, const int64_t *dims, size_t rank) {
    const size_t count = rank == FC_UNKNOWN_RANK ? 0 : rank;
    fc_type *type = new_node(FC_TYPE_TENSOR, NULL, 0);
    type->dtype = dtype;
    type->rank = rank;
    type->dims = fc_alloc(FC_MAX(count, 1), sizeof *dims);
    if (count) memcpy(type->dims, dims, count * sizeof *dims);
    return type;
}

fc_status fc_type_new_tensor(fc_dtype dtype, const int64_t *dims, size_t rank, fc_type **out,
                             fc_error *err) {
    *out = NULL;
    if ((unsigned)dtype >= FC_DTYPE_COUNT)
        return fc_fail(err, FC_ERR_INPUT, "%d is not a dtype", (int)dtype);
    size_t count = rank == FC_UNKNOWN_RANK ? 0 : rank;
    if (count > FC_MAX_RANK)
        return fc_fail(err, FC_ERR_INPUT, "a tensor may have at most %d dimensions", FC_MAX_RANK);
    for (size_t i = 0; i < count; i++) {
        if (dims[i] < FC_UNKNOWN_DIM)
            return fc_fail(err, FC_ERR_INPUT, "the dimension %" PRId64 " is negative", dims[i]);
    }
    return finish(new_tensor(dtype, dims, rank), out, err);
}

static fc_status refuse_optional(const fc_type *type, fc_error *err) {
    const char *advice = "";
    if (type->kind == FC_TYPE_STRUCT) advice = "; put ? after its fields, as in <a=int32?,b=str?>";
    if (type->kind == FC_TYPE_SEQUENCE)
        advice = "; a sequence may be empty instead, or have missing elements, as in int32?*";
    return fc_fail(err, FC_ERR_INPUT,
                   "only a scalar or tensor may be missing, but ? follows the %s type %s%s",
                   fc_type_kind_name(type->kind), fc_type_brief(type).text, advice);
}

fc_status fc_type_new_optional(const fc_type *tensor, fc_type **out, fc_error *err) {
    *out = NULL;
    if (tensor->kind != FC_TYPE_TENSOR) return refuse_optional(tensor, err);
    fc_type *type = new_tensor(tensor->dtype, tensor->dims, tensor->rank);
    type->optional = type->has_optional = true;
    return finish(type, out, err);
}

static bool has_control_character(const char *text) {
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '\x7f') return true;
    }
    return false;
}

/* Types travel as their notation, so a name must read back as itself. */
static fc_status check_name(const char *name, fc_error *err) {
    fc_bytes bytes = fc_bytes_of(name);
    if (bytes.size == 0) return fc_fail(err, FC_ERR_INPUT, "a field name may not be empty");
    char *field = fc_format("%s=", name);
    bool reads_back = fc_type_name_size(field) == bytes.size;
    free(field);
    const char *fault = NULL;
    if (!fc_text_is_utf8(bytes))
        fault = "is not UTF-8";
    else if (has_control_character(name))
        fault = "holds a control character";
    else if (name[0] == ' ' || name[bytes.size - 1] == ' ')
        fault = "begins or ends with a space";
    else if (!reads_back)
        fault = "holds type notation, such as one of < > = ,";
    if (!fault) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the field name %s %s", fc_quote(bytes).text, fault);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static fc_status check_names(const char *const *names, size_t count, fc_error *err) {
    const char **sorted = fc_alloc(count + 1, sizeof *sorted);
    size_t named = 0;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < count; i++) {
        if (!names[i]) continue;
        sorted[named++] = names[i];
        status = check_name(names[i], err);
    }
    qsort(sorted, named, sizeof *sorted, compare_names);
    for (size_t i = 1; status == FC_OK && i < named; i++) {
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            status = fc_fail(err, FC_ERR_INPUT, "the field name %s is repeated",
                             fc_quote(fc_bytes_of(sorted[i])).text);
    }
    free(sorted);
    return status;
}

static fc_type *new_struct(const char *const *names, const fc_type *const *fields, size_t count) {
    fc_type *type = new_node(FC_TYPE_STRUCT, fields, count);
    if (!names || !count) return type;
    type->names = fc_alloc(count, sizeof *type->names);
    for (size_t i = 0; i < count; i++)
        type->names[i] = names[i] ? fc_strdup(names[i]) : NULL;
    return type;
}

fc_status fc_type_new_struct(const char *const *names, const fc_type *const *fields, size_t count,
                             fc_type **out, fc_error *err) {
    *out = NULL;
    fc_status status = names ? check_names(names, count, err) : FC_OK;
    if (status != FC_OK) return status;
    return finish(new_struct(names, fields, count), out, err);
}

fc_status fc_type_new_struct_with_python(const fc_type *structure, const char *container,
                                         fc_type **out, fc_error *err) {
    *out = NULL;
    fc_status status = fc_type_check_kind(structure, FC_TYPE_STRUCT, err);
    if (status != FC_OK) return status;
    if (!container || !*container)
        return fc_fail(err, FC_ERR_INPUT, "a Python container needs a name");
    fc_type *type = new_struct((const char *const *)structure->names,
                               (const fc_type *const *)structure->children, structure->child_count);
    type->label = fc_strdup(container);
    return finish(type, out, err);
}

static fc_status check_member(fc_type_kind outer, const fc_type *member, fc_error *err) {
    const fc_type_kind banned[] = {FC_TYPE_FUNCTION, FC_TYPE_FEDERATED, outer};
    for (size_t i = 0; i < FC_COUNT_OF(banned); i++) {
        if (member->kinds & (1U << banned[i]))
            return fc_fail(err, FC_ERR_INPUT, "a %s type may not hold a %s type, as it would in %s",
                           fc_type_kind_name(outer), fc_type_kind_name(banned[i]),
                           fc_type_brief(member).text);
    }
    return FC_OK;
}

fc_status fc_type_new_sequence(const fc_type *element, fc_type **out, fc_error *err) {
    *out = NULL;
    fc_status status = check_member(FC_TYPE_SEQUENCE, element, err);
    if (status != FC_OK) return status;
    return finish(new_node(FC_TYPE_SEQUENCE, &element, 1), out, err);
}

fc_status fc_type_new_function(const fc_type *parameter, const fc_type *result, fc_type **out,
                               fc_error *err) {
    if (!parameter) return finish(new_node(FC_TYPE_FUNCTION, &result, 1), out, err);
    return finish(new_node(FC_TYPE_FUNCTION, (const fc_type *[]){parameter, result}, 2), out, err);
}

fc_status fc_type_new_federated(const fc_type *member, fc_placement placement, bool all_equal,
                                fc_type **out, fc_error *err) {
    *out = NULL;
    if (placement != FC_CLIENTS && placement != FC_SERVER)
        return fc_fail(err, FC_ERR_INPUT, "%d is not a placement", (int)placement);
    fc_status status = check_member(FC_TYPE_FEDERATED, member, err);
    if (status != FC_OK) return status;
    fc_type *type = new_node(FC_TYPE_FEDERATED, &member, 1);
    type->placement = placement;
    type->all_equal = all_equal;
    return finish(type, out, err);
}

fc_status fc_type_new_placement(fc_type **out, fc_error *err) {
    return finish(new_node(FC_TYPE_PLACEMENT, NULL, 0), out, err);
}

fc_status fc_type_new_abstract(const char *label, fc_type **out, fc_error *err) {
    *out = NULL;
    fc_bytes bytes = fc_bytes_of(label);
    fc_dtype dtype;
    if (bytes.size == 0 || fc_type_word_size(label) != bytes.size ||
        fc_dtype_from_name(bytes, &dtype) || strcmp(label, "placement") == 0)
        return fc_fail(err, FC_ERR_INPUT, "the label %s must be an identifier that names no type",
                       fc_quote(bytes).text);
    fc_type *type = new_node(FC_TYPE_ABSTRACT, NULL, 0);
    type->label = fc_strdup(label);
    return finish(type, out, err);
}

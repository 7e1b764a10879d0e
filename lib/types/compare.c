/* Assignable, equivalent and identical: one walk that finds where two types part. */
#include "types/brief.h"
#include "types/node.h"

typedef enum relation { ASSIGNABLE, EQUIVALENT, IDENTICAL } relation;

typedef struct difference {
    const char *reason;
    size_t depth;                   /* How far down it lies. */
    size_t path[FC_MAX_TYPE_DEPTH]; /* The child to follow at each level. */
} difference;

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Each of these gives the reason why one node of `a` does not match its peer in `b`, or NULL.
 * Unless the match is `exact`, `a` may be the more general. */

static const char *tensors_differ(const fc_type *a, const fc_type *b, bool exact) {
    if (a->dtype != b->dtype) return "the dtypes differ";
    if (a->optional != b->optional && (exact || b->optional)) return "only one may be missing";
    if (a->rank == FC_UNKNOWN_RANK && (!exact || b->rank == FC_UNKNOWN_RANK)) return NULL;
    if (a->rank != b->rank) return "the ranks differ";
    for (size_t i = 0; i < a->rank; i++) {
        if (a->dims[i] != b->dims[i] && (exact || a->dims[i] != FC_UNKNOWN_DIM))
            return "the shapes differ";
    }
    return NULL;
}

static const char *nodes_differ(const fc_type *a, const fc_type *b, relation wanted) {
    bool exact = wanted != ASSIGNABLE;
    if (a->kind != b->kind) return "the kinds differ";
    switch (a->kind) {
    case FC_TYPE_TENSOR: return tensors_differ(a, b, exact);
    case FC_TYPE_STRUCT:
        if (a->child_count != b->child_count) return "the numbers of fields differ";
        if (wanted == IDENTICAL && !same_text(a->label, b->label))
            return "the Python containers differ";
        return NULL;
    case FC_TYPE_FUNCTION:
        return a->child_count != b->child_count ? "only one has a parameter" : NULL;
    case FC_TYPE_FEDERATED:
        if (a->placement != b->placement) return "the placements differ";
        if (a->all_equal != b->all_equal && (exact || a->all_equal)) return "only one is all-equal";
        return NULL;
    case FC_TYPE_ABSTRACT: return same_text(a->label, b->label) ? NULL : "the labels differ";
    case FC_TYPE_SEQUENCE:
    case FC_TYPE_PLACEMENT: break;
    }
    return NULL;
}

static bool is_parameter(const fc_type *type, size_t index) {
    return type->kind == FC_TYPE_FUNCTION && index + 1 < type->child_count;
}

static bool matches(const fc_type *a, const fc_type *b, relation wanted, difference *found) {
    if (a == b) return true;
    found->reason = nodes_differ(a, b, wanted);
    if (found->reason) return false;
    for (size_t i = 0; i < a->child_count; i++) {
        found->path[found->depth++] = i;
        const char *name = fc_type_field_name(b, i);
        if ((name || wanted != ASSIGNABLE) && !same_text(fc_type_field_name(a, i), name)) {
            found->reason = "the field names differ";
            return false;
        }
        /* A function may stand in for one that accepts less. */
        bool reverse = is_parameter(a, i);
        if (!matches((reverse ? b : a)->children[i], (reverse ? a : b)->children[i], wanted, found))
            return false;
        found->depth--;
    }
    return true;
}

static bool holds(const fc_type *a, const fc_type *b, relation wanted) {
    difference found;
    found.depth = 0;
    return matches(a, b, wanted, &found);
}

static void append_step(fc_buffer *place, const fc_type *type, size_t index) {
    const char *name = fc_type_field_name(type, index);
    if (place->size) fc_buffer_append_text(place, ".");
    if (name)
        fc_buffer_append_text(place, name);
    else if (type->kind == FC_TYPE_STRUCT)
        fc_buffer_printf(place, "_%zu", index);
    else if (type->kind == FC_TYPE_SEQUENCE)
        fc_buffer_append_text(place, "element");
    else if (type->kind == FC_TYPE_FEDERATED)
        fc_buffer_append_text(place, "member");
    else
        fc_buffer_append_text(place, is_parameter(type, index) ? "parameter" : "result");
}

/* What `type` has at the end of the path, with its field name. */
static fc_brief describe_end(const fc_type *type, const difference *found) {
    const char *name = NULL;
    for (size_t level = 0; level < found->depth; level++) {
        name = fc_type_field_name(type, found->path[level]);
        type = type->children[found->path[level]];
    }
    fc_buffer text = {0};
    if (name) fc_buffer_printf(&text, "%s=", name);
    fc_buffer_append_text(&text, fc_type_compact(type));
    fc_brief brief = fc_brief_of(fc_buffer_text(&text));
    fc_buffer_free(&text);
    return brief;
}

static fc_brief describe_place(const fc_type *type, const difference *found) {
    fc_buffer place = {0};
    for (size_t level = 0; level < found->depth; level++) {
        append_step(&place, type, found->path[level]);
        type = type->children[found->path[level]];
    }
    fc_brief brief = fc_brief_of(fc_buffer_text(&place));
    fc_buffer_free(&place);
    return brief;
}

static fc_status check(const fc_type *a, const fc_type *b, relation wanted, fc_error *err) {
    static const char *const verbs[] = {[ASSIGNABLE] = "assignable from",
                                        [EQUIVALENT] = "equivalent to",
                                        [IDENTICAL] = "identical to"};
    difference found = {0};
    if (matches(a, b, wanted, &found)) return FC_OK;
    if (found.depth == 0)
        fc_error_set(err, "%s", found.reason);
    else
        fc_error_set(err, "at %s, %s (%s against %s)", describe_place(a, &found).text, found.reason,
                     describe_end(a, &found).text, describe_end(b, &found).text);
    return fc_wrap(err, FC_ERR_INPUT, "%s is not %s %s", fc_type_brief(a).text, verbs[wanted],
                   fc_type_brief(b).text);
}

bool fc_type_is_assignable(const fc_type *target, const fc_type *source) {
    return holds(target, source, ASSIGNABLE);
}

fc_status fc_type_check_assignable(const fc_type *target, const fc_type *source, fc_error *err) {
    return check(target, source, ASSIGNABLE, err);
}

bool fc_type_is_equivalent(const fc_type *a, const fc_type *b) {
    return holds(a, b, EQUIVALENT);
}

fc_status fc_type_check_equivalent(const fc_type *a, const fc_type *b, fc_error *err) {
    return check(a, b, EQUIVALENT, err);
}

bool fc_type_is_identical(const fc_type *a, const fc_type *b) {
    return holds(a, b, IDENTICAL);
}

fc_status fc_type_check_identical(const fc_type *a, const fc_type *b, fc_error *err) {
    return check(a, b, IDENTICAL, err);
}

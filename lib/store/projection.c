#include "store/projection.h"

#include "base/text.h"

/* One for each node of the wanted type. */
typedef struct selection {
    size_t source; /* Its place among the children of the stored parent. */
    struct selection *children;
    size_t child_count;
} selection;

struct fc_projection {
    fc_type *stored;
    selection root;
};

static void free_children(selection *node) {
    for (size_t i = 0; i < node->child_count; i++)
        free_children(&node->children[i]);
    free(node->children);
}

void fc_projection_free(fc_projection *projection) {
    if (!projection) return;
    free_children(&projection->root);
    fc_type_free(projection->stored);
    free(projection);
}

/* Fields are mostly in the stored order, so the search begins at `start` and goes round. */
static bool find_field(const fc_type *wanted, size_t index, const fc_type *stored, size_t start,
                       size_t *source) {
    const char *name = fc_type_field_name(wanted, index);
    const size_t count = fc_type_child_count(stored);
    for (size_t step = 0; name && step < count; step++) {
        *source = (start + step) % count;
        const char *candidate = fc_type_field_name(stored, *source);
        if (candidate && strcmp(candidate, name) == 0) return true;
    }
    *source = index;
    return count == fc_type_child_count(wanted) && !(name && fc_type_field_name(stored, index));
}

static fc_status fail_to_fit(const fc_type *wanted, const fc_type *stored, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "it is stored as %s, but the job takes %s",
                   fc_type_compact(stored), fc_type_compact(wanted));
}

static fc_status match(selection *node, const fc_type *wanted, const fc_type *stored,
                       fc_error *err);

static fc_status match_fields(selection *node, const fc_type *wanted, const fc_type *stored,
                              fc_error *err) {
    for (size_t i = 0; i < node->child_count; i++) {
        selection *child = &node->children[i];
        const char *name = fc_type_field_name(wanted, i);
        if (!find_field(wanted, i, stored, i ? child[-1].source + 1 : 0, &child->source))
            return name ? fc_fail(err, FC_ERR_INPUT, "there is no field %s in %s",
                                  fc_quote(fc_bytes_of(name)).text, fc_type_compact(stored))
                        : fail_to_fit(wanted, stored, err);
        const fc_status status =
            match(child, fc_type_child(wanted, i), fc_type_child(stored, child->source), err);
        if (status == FC_OK) continue;
        return name ? fc_wrap(err, status, "field %s", fc_quote(fc_bytes_of(name)).text)
                    : fc_wrap(err, status, "field %zu", i);
    }
    return FC_OK;
}

static fc_status match(selection *node, const fc_type *wanted, const fc_type *stored,
                       fc_error *err) {
    const fc_type_kind kind = fc_type_kind_of(wanted);
    if (kind != fc_type_kind_of(stored)) return fail_to_fit(wanted, stored, err);
    if (kind == FC_TYPE_TENSOR)
        return fc_type_is_assignable(wanted, stored) ? FC_OK : fail_to_fit(wanted, stored, err);
    node->child_count = fc_type_child_count(wanted);
    node->children = fc_alloc(node->child_count, sizeof *node->children);
    if (kind == FC_TYPE_STRUCT) return match_fields(node, wanted, stored, err);
    return match(node->children, fc_type_child(wanted, 0), fc_type_child(stored, 0), err);
}

fc_status fc_projection_new(const fc_type *wanted, fc_bytes stored, fc_projection **out,
                            fc_error *err) {
    fc_projection *self = fc_alloc(1, sizeof *self);
    char *text = fc_strndup((const char *)stored.data, stored.size);
    fc_status status = fc_type_parse(text, &self->stored, err);
    if (status == FC_OK) status = fc_column_check_type(self->stored, err);
    if (status == FC_OK) status = match(&self->root, wanted, self->stored, err);
    if (status != FC_OK) fc_projection_free(self);
    *out = status == FC_OK ? self : NULL;
    free(text);
    return status;
}

const fc_type *fc_projection_stored_type(const fc_projection *projection) {
    return projection->stored;
}

static void append(const selection *node, fc_column *column, const fc_column *source, size_t first,
                   size_t count) {
    if (column->kind == FC_TYPE_TENSOR) {
        fc_column_append(column, source, first, count);
        return;
    }
    fc_span rows = {first, count};
    if (column->kind == FC_TYPE_SEQUENCE) {
        rows = fc_column_spans(source, first, count);
        size_t *ends = fc_buffer_extend(&column->ends, count * sizeof *ends);
        for (size_t i = 0; i < count; i++)
            ends[i] =
                fc_ends_start(&source->ends, first + i + 1) - rows.first + column->children[0].rows;
    }
    for (size_t i = 0; i < node->child_count; i++) {
        const selection *child = &node->children[i];
        append(child, &column->children[i], &source->children[child->source], rows.first,
               rows.count);
    }
    column->rows += count;
}

void fc_projection_append(const fc_projection *projection, fc_column *column,
                          const fc_column *source, size_t first, size_t count) {
    append(&projection->root, column, source, first, count);
}

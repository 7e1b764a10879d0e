#include "replay/type_changes.h"

#include "values/shape.h"

bool fc_columns_are_comparable(const fc_column *a, const fc_column *b) {
    if (a->kind != b->kind) return false;
    if (a->kind != FC_TYPE_TENSOR) return true;
    return a->dtype == b->dtype && (a->ragged || b->ragged ||
                                    fc_shapes_equal(fc_type_dims(a->type), fc_type_rank(a->type),
                                                    fc_type_dims(b->type), fc_type_rank(b->type)));
}

bool fc_field_find(const fc_column *column, size_t field, const fc_column *other, size_t *match) {
    const char *name = fc_type_field_name(column->type, field);
    if (!name) {
        *match = field;
        return field < other->child_count && !fc_type_field_name(other->type, field);
    }
    for (size_t i = 0; i < other->child_count; i++) {
        const size_t candidate = (*match + i) % other->child_count;
        const char *its_name = fc_type_field_name(other->type, candidate);
        if (!its_name || strcmp(name, its_name) != 0) continue;
        *match = candidate;
        return true;
    }
    return false;
}

void fc_field_append_name(const fc_column *column, size_t field, fc_buffer *path) {
    const char *name = fc_type_field_name(column->type, field);
    if (!name) {
        fc_buffer_printf(path, "[%zu]", field);
        return;
    }
    fc_buffer_append_text(path, ".");
    fc_buffer_append_text(path, name);
}

typedef struct walk {
    fc_buffer path;
    fc_type_change_visitor *visit;
    void *context;
} walk;

/* NULL stands for a field that a side lacks. */
static char *describe(const fc_column *column) {
    return column ? fc_format("the type %s", fc_type_compact(column->type))
                  : fc_strdup("no such field");
}

static void deliver(walk *w, const fc_column *a, const fc_column *b) {
    char *recorded = describe(a), *replayed = describe(b);
    w->visit(w->context, fc_buffer_text(&w->path), recorded, replayed);
    free(recorded);
    free(replayed);
}

static void compare(walk *w, const fc_column *a, const fc_column *b);

static void compare_fields(walk *w, const fc_column *a, const fc_column *b) {
    const size_t path_size = w->path.size;
    bool is_in_order = true;
    for (size_t i = 0, match = 0, last = 0; i < a->child_count; i++) {
        fc_field_append_name(a, i, &w->path);
        if (fc_field_find(a, i, b, &match)) {
            is_in_order &= match >= last;
            last = match;
            compare(w, &a->children[i], &b->children[match]);
        } else {
            deliver(w, &a->children[i], NULL);
        }
        w->path.size = path_size;
    }
    for (size_t i = 0, match = 0; i < b->child_count; i++) {
        if (fc_field_find(b, i, a, &match)) continue;
        fc_field_append_name(b, i, &w->path);
        deliver(w, NULL, &b->children[i]);
        w->path.size = path_size;
    }
    if (!is_in_order)
        w->visit(w->context, fc_buffer_text(&w->path), "one order of its fields", "another");
}

static void compare(walk *w, const fc_column *a, const fc_column *b) {
    if (!fc_columns_are_comparable(a, b)) {
        deliver(w, a, b);
    } else if (a->kind == FC_TYPE_STRUCT) {
        compare_fields(w, a, b);
    } else if (a->kind == FC_TYPE_SEQUENCE) {
        fc_buffer_append_text(&w->path, "[*]");
        compare(w, a->children, b->children);
    }
}

void fc_type_changes_visit(const char *name, const fc_column *recorded, const fc_column *replayed,
                           fc_type_change_visitor *visit, void *context) {
    walk w = {.visit = visit, .context = context};
    fc_buffer_append_text(&w.path, name);
    compare(&w, recorded, replayed);
    fc_buffer_free(&w.path);
}

#include "aggregate/finite.h"

#include "aggregate/lanes.h"
#include "base/text.h"

static size_t element_count(const fc_column *tensor) {
    return tensor->data.size / tensor->element_size;
}

static bool is_finite_at(const fc_column *tensor, size_t index) {
    return fc_lanes_all_finite(tensor->dtype, tensor->data.data + index * tensor->element_size, 1);
}

static size_t count_non_finite(const fc_column *tensor) {
    size_t count = 0;
    for (size_t i = 0; i < element_count(tensor); i++)
        count += !is_finite_at(tensor, i);
    return count;
}

static bool tensor_stays_finite(const fc_column *before, const fc_column *after) {
    if (after->dtype == FC_STR ||
        fc_lanes_all_finite(after->dtype, after->data.data, element_count(after)))
        return true;
    if (element_count(before) != element_count(after))
        return count_non_finite(after) <= count_non_finite(before);
    for (size_t i = 0; i < element_count(after); i++) {
        if (!is_finite_at(after, i) && is_finite_at(before, i)) return false;
    }
    return true;
}

/* On false, `path` ends with the field at fault. */
static bool stays_finite(const fc_column *before, const fc_column *after, fc_buffer *path) {
    if (after->kind == FC_TYPE_TENSOR) return tensor_stays_finite(before, after);
    const size_t size = path->size;
    for (size_t i = 0; i < after->child_count; i++) {
        if (after->kind == FC_TYPE_STRUCT) {
            const char *name = fc_type_field_name(before->type, i);
            if (name)
                fc_buffer_printf(path, ".%s", name);
            else
                fc_buffer_printf(path, "._%zu", i);
        }
        if (!stays_finite(&before->children[i], &after->children[i], path)) return false;
        path->size = size;
    }
    return true;
}

fc_status fc_state_check_finite(const fc_column *before, const fc_column *after, const char *noun,
                                fc_error *err) {
    fc_buffer path = {0};
    fc_buffer_append_text(&path, noun);
    fc_status status = FC_OK;
    if (!stays_finite(before, after, &path))
        status = fc_fail(err, FC_ERR_COMPUTE,
                         "%s is no longer finite, so the %s stays as it was; a job that means "
                         "to hold infinity or NaN says \"allow_non_finite_state\": true",
                         fc_quote(fc_buffer_bytes(&path)).text, noun);
    fc_buffer_free(&path);
    return status;
}

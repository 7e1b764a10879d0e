#include "formats/arrow/tensor.h"

#include "formats/arrow/elements.h"
#include "formats/flat_tensor.h"
#include "types/dtype.h"

#include <inttypes.h>

static bool is_pair(const fc_arrow_field *field, const char *first, const char *second) {
    return field->kind == FC_ARROW_STRUCT && field->child_count == 2 &&
           strcmp(field->children[0].name, first) == 0 &&
           strcmp(field->children[1].name, second) == 0;
}

static bool holds_elements(const fc_arrow_field *field, fc_dtype dtype) {
    if (fc_dtype_class_of(dtype) != FC_CLASS_COMPLEX || field->kind == FC_ARROW_NULL)
        return fc_arrow_elements_match(field, dtype);
    return is_pair(field, "real", "imag") &&
           fc_arrow_elements_match(&field->children[0], FC_FLOAT64) &&
           fc_arrow_elements_match(&field->children[1], FC_FLOAT64);
}

static bool is_list_of(const fc_arrow_field *field, fc_dtype dtype) {
    return field->kind == FC_ARROW_LIST && holds_elements(field->children, dtype);
}

static bool holds_shaped(const fc_arrow_field *field, fc_dtype dtype) {
    return is_pair(field, "shape", "values") && is_list_of(&field->children[0], FC_INT64) &&
           is_list_of(&field->children[1], dtype);
}

static bool holds_packed(const fc_arrow_field *field, const fc_column *like) {
    const bool is_bytes =
        field->kind == FC_ARROW_BINARY || (field->kind == FC_ARROW_UUID && like->dtype == FC_UINT8);
    return is_bytes && like->dtype != FC_STR && fc_type_rank(like->type) > 0 &&
           fc_flat_tensor_open_dims(like->type) <= 1;
}

static size_t count_lists(const fc_arrow_field *field, const fc_arrow_field **element) {
    size_t count = 0;
    for (*element = field; (*element)->kind == FC_ARROW_LIST; *element = (*element)->children)
        count++;
    return count;
}

static bool holds_nested(const fc_arrow_field *field, const fc_column *like) {
    const fc_arrow_field *element;
    const size_t lists = count_lists(field, &element), rank = fc_type_rank(like->type);
    const bool rank_fits = rank == FC_UNKNOWN_RANK ? lists <= FC_MAX_RANK : lists == rank;
    return field->kind == FC_ARROW_NULL || (rank_fits && holds_elements(element, like->dtype));
}

static void mark_read(fc_arrow_field *field) {
    field->is_read = true;
    for (size_t i = 0; i < field->child_count; i++)
        mark_read(&field->children[i]);
}

fc_status fc_arrow_tensor_match(fc_arrow_field *field, const fc_column *like,
                                fc_arrow_tensor_form *form, fc_error *err) {
    if (holds_shaped(field, like->dtype))
        *form = FC_ARROW_SHAPED;
    else if (holds_packed(field, like))
        *form = FC_ARROW_PACKED;
    else if (holds_nested(field, like))
        *form = fc_type_rank(like->type) == 0 ? FC_ARROW_SCALAR : FC_ARROW_NESTED;
    else
        return fc_arrow_field_fail_mismatch(field, like->type, err);
    mark_read(field);
    return FC_OK;
}

static fc_status refuse_nulls(const fc_arrow_field *field, const struct ArrowArray *array,
                              fc_span items, size_t *failed, fc_error *err) {
    if (!fc_arrow_may_have_null(field, array)) return FC_OK;
    for (*failed = 0; *failed < items.count; ++*failed)
        if (fc_arrow_is_null(field, array, items.first + *failed))
            return fc_fail(err, FC_ERR_INPUT,
                           "a part of a tensor is missing; only a whole tensor, or an element of a "
                           "sequence such as float32?*, can be");
    return FC_OK;
}

static fc_status store_present(const fc_arrow_field *field, const struct ArrowArray *array,
                               size_t index, fc_dtype dtype, void *element, fc_error *err) {
    const fc_status status = refuse_nulls(field, array, (fc_span){index, 1}, &(size_t){0}, err);
    return status == FC_OK ? fc_arrow_element_store(field, array, index, dtype, element, err)
                           : status;
}

static fc_status add_elements(const fc_arrow_field *field, const struct ArrowArray *array,
                              fc_span items, fc_column *tensor, size_t *failed, fc_error *err) {
    if (field->kind != FC_ARROW_STRUCT)
        return fc_arrow_elements_add(field, array, items, tensor, failed, err);
    const fc_dtype dtype = tensor->dtype == FC_COMPLEX64 ? FC_FLOAT32 : FC_FLOAT64;
    uint8_t *out = fc_column_add_elements(tensor, items.count);
    fc_status status = FC_OK;
    for (size_t i = 0; i < 2 * items.count && status == FC_OK; i++) {
        const fc_arrow_field *part = &field->children[i % 2];
        *failed = i / 2;
        status = store_present(part, fc_arrow_child(array, part),
                               (size_t)array->offset + items.first + i / 2, dtype,
                               out + i * fc_dtype_size(dtype), err);
    }
    return status;
}

/* dims[0] is the length of this level's lists, and FC_UNKNOWN_DIM until one is seen. */
static fc_status add_list(const fc_arrow_field *list, const struct ArrowArray *array, size_t index,
                          fc_column *tensor, int64_t *dims, fc_error *err) {
    const fc_span span = fc_arrow_span(list, array, index);
    if (fc_flat_tensor_note_length(span.count, "list", dims, err) != FC_OK) return FC_ERR_INPUT;
    const fc_arrow_field *item = list->children;
    const struct ArrowArray *items = fc_arrow_child(array, item);
    size_t failed = 0;
    fc_status status = refuse_nulls(item, items, span, &failed, err);
    if (status == FC_OK && item->kind != FC_ARROW_LIST)
        status = add_elements(item, items, span, tensor, &failed, err);
    for (size_t i = 0; status == FC_OK && item->kind == FC_ARROW_LIST && i < span.count; i++) {
        failed = i;
        status = add_list(item, items, span.first + i, tensor, dims + 1, err);
    }
    return fc_wrap(err, status, "index %zu", failed);
}

static fc_status read_nested(const fc_arrow_field *field, const struct ArrowArray *array,
                             size_t index, fc_column *tensor, fc_error *err) {
    const size_t rank = count_lists(field, &(const fc_arrow_field *){NULL});
    int64_t dims[FC_MAX_RANK];
    for (size_t i = 0; i < FC_MAX_RANK; i++)
        dims[i] = FC_UNKNOWN_DIM;
    fc_status status =
        rank ? add_list(field, array, index, tensor, dims, err)
             : add_elements(field, array, (fc_span){index, 1}, tensor, &(size_t){0}, err);
    if (status != FC_OK) return status;

    /* An empty list does not show the dimensions inside it. */
    const bool any_rank = fc_type_rank(tensor->type) == FC_UNKNOWN_RANK;
    for (size_t i = 0; i < rank; i++)
        if (dims[i] == FC_UNKNOWN_DIM)
            dims[i] = any_rank ? 0 : FC_MAX(fc_type_dims(tensor->type)[i], 0);
    status = fc_column_check_shape(tensor, dims, rank, &(size_t){0}, err);
    if (status == FC_OK) fc_column_end_tensor(tensor, dims, rank);
    return status;
}

static fc_status read_shape(const fc_arrow_field *list, const struct ArrowArray *array,
                            size_t index, int64_t *dims, size_t *rank, fc_error *err) {
    fc_status status = refuse_nulls(list, array, (fc_span){index, 1}, &(size_t){0}, err);
    if (status != FC_OK) return status;
    const fc_span span = fc_arrow_span(list, array, index);
    if (span.count > FC_MAX_RANK)
        return fc_fail(err, FC_ERR_INPUT, "has more than %d dimensions", FC_MAX_RANK);
    *rank = span.count;
    for (size_t i = 0; i < span.count && status == FC_OK; i++)
        status = store_present(list->children, fc_arrow_child(array, list->children),
                               span.first + i, FC_INT64, &dims[i], err);
    return status;
}

static fc_status read_shaped(const fc_arrow_field *field, const struct ArrowArray *array,
                             size_t index, fc_column *tensor, fc_error *err) {
    const fc_arrow_field *shape = &field->children[0], *values = &field->children[1];
    const struct ArrowArray *lists = fc_arrow_child(array, values);
    index += (size_t)array->offset;
    int64_t dims[FC_MAX_RANK] = {0}, length = FC_UNKNOWN_DIM;
    size_t rank = 0, elements;
    fc_status status = read_shape(shape, fc_arrow_child(array, shape), index, dims, &rank, err);
    if (status != FC_OK) return fc_wrap(err, status, "shape");
    status = fc_column_check_shape(tensor, dims, rank, &elements, err);
    if (status != FC_OK) return status;
    status = refuse_nulls(values, lists, (fc_span){index, 1}, &(size_t){0}, err);
    if (status == FC_OK) status = add_list(values, lists, index, tensor, &length, err);
    if (status != FC_OK) return fc_wrap(err, status, "values");
    if ((size_t)length != elements)
        return fc_fail(err, FC_ERR_INPUT, "has %" PRId64 " values, but its shape needs %zu", length,
                       elements);
    fc_column_end_tensor(tensor, dims, rank);
    return FC_OK;
}

fc_status fc_arrow_tensors_read(const fc_arrow_field *field, fc_arrow_tensor_form form,
                                const struct ArrowArray *array, fc_span items, fc_column *tensor,
                                size_t *failed, fc_error *err) {
    fc_status status = FC_OK;
    if (form == FC_ARROW_SCALAR) {
        status = add_elements(field, array, items, tensor, failed, err);
        if (status == FC_OK) tensor->rows += items.count;
        return status;
    }
    for (size_t i = items.first; i < items.first + items.count && status == FC_OK; i++) {
        *failed = i - items.first;
        if (form == FC_ARROW_PACKED)
            status = fc_flat_tensor_unpack(tensor, fc_arrow_bytes(field, array, i), err);
        else if (form == FC_ARROW_SHAPED)
            status = read_shaped(field, array, i, tensor, err);
        else
            status = read_nested(field, array, i, tensor, err);
    }
    return status;
}

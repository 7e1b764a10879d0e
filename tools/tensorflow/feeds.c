#include "feeds.h"

#include "tensors.h"

enum { FEEDS_FOR_OPEN_SHAPE = 4, TENSOR_ALIGNMENT = 64 };

static bool has_open_shape(const fc_type *tensor) {
    if (fc_type_rank(tensor) == FC_UNKNOWN_RANK) return true;
    for (size_t i = 0; i < fc_type_rank(tensor); i++) {
        if (fc_type_dims(tensor)[i] == FC_UNKNOWN_DIM) return true;
    }
    return false;
}

/* Gives the memory for the caller to fill. */
static void *add_tensor(fc_buffer *tensors, TF_DataType dtype, const int64_t *dims, size_t rank,
                        size_t bytes) {
    TF_Tensor *tensor = TF_AllocateTensor(dtype, dims, (int)rank, bytes);
    if (!tensor) fc_out_of_memory("a tensor", bytes);
    *FC_PUSH(TF_Tensor *, tensors) = tensor;
    return TF_TensorData(tensor);
}

int64_t *fc_feeds_add_int64s(fc_buffer *tensors, size_t count) {
    return add_tensor(tensors, TF_INT64, &(int64_t){(int64_t)count}, 1, count * sizeof(int64_t));
}

void fc_feeds_add_int64(fc_buffer *tensors, int64_t value) {
    *(int64_t *)add_tensor(tensors, TF_INT64, NULL, 0, sizeof value) = value;
}

/* TensorFlow does not release the texts in a tensor from its C API, so they lie in the tensor's own
 * memory, behind the elements that point to them. */
static void add_texts(fc_buffer *tensors, const fc_column *column, fc_span elements,
                      const int64_t *dims, size_t rank) {
    const size_t start = fc_ends_start(&column->text_ends, elements.first);
    const size_t bytes = fc_ends_start(&column->text_ends, elements.first + elements.count) - start;
    TF_TString *texts =
        add_tensor(tensors, TF_STRING, dims, rank, elements.count * sizeof *texts + bytes);
    for (size_t i = 0, at = 0; i < elements.count; i++) {
        const fc_bytes text = fc_column_text(column, elements.first + i);
        char *copy = (char *)(texts + elements.count) + at;
        if (text.size) memcpy(copy, text.data, text.size);
        TF_StringInit(&texts[i]);
        TF_StringAssignView(&texts[i], copy, text.size);
        at += text.size;
    }
}

static void leave_to_owner(void *data, size_t bytes, void *context) {
    (void)data, (void)bytes, (void)context;
}

/* TensorFlow reuses no memory that it does not own, but its kernels need it to be aligned. */
static void add_elements(fc_buffer *tensors, const fc_column *column, fc_span elements,
                         const int64_t *dims, size_t rank) {
    if (column->dtype == FC_STR) {
        add_texts(tensors, column, elements, dims, rank);
        return;
    }
    const size_t bytes = elements.count * column->element_size;
    const TF_DataType dtype = fc_tensors_dtype(column->dtype);
    uint8_t *data = bytes ? column->data.data + elements.first * column->element_size : NULL;
    if (data && (uintptr_t)data % TENSOR_ALIGNMENT == 0) {
        *FC_PUSH(TF_Tensor *, tensors) =
            TF_NewTensor(dtype, dims, (int)rank, data, bytes, leave_to_owner, NULL);
        return;
    }
    void *copy = add_tensor(tensors, dtype, dims, rank, bytes);
    if (data) memcpy(copy, data, bytes);
}

static void add_stacked(fc_buffer *tensors, const fc_type *type, const fc_column *column,
                        fc_span rows) {
    int64_t dims[1 + FC_MAX_RANK] = {(int64_t)rows.count};
    const size_t rank = fc_type_rank(type);
    if (rank) memcpy(dims + 1, fc_type_dims(type), rank * sizeof *dims);
    add_elements(tensors, column, fc_column_spans(column, rows.first, rows.count), dims, 1 + rank);
}

static void add_ragged(fc_buffer *tensors, const fc_column *column, fc_span rows) {
    const fc_span elements = fc_column_spans(column, rows.first, rows.count);
    add_elements(tensors, column, elements, &(int64_t){(int64_t)elements.count}, 1);

    int64_t *offsets = fc_feeds_add_int64s(tensors, rows.count + 1);
    size_t rank, all_ranks = 0;
    offsets[0] = 0;
    for (size_t i = 0; i < rows.count; i++) {
        offsets[i + 1] = offsets[i] + (int64_t)fc_column_span(column, rows.first + i).count;
        fc_column_shape(column, rows.first + i, &rank);
        all_ranks += rank;
    }
    int64_t *dims = fc_feeds_add_int64s(tensors, all_ranks);
    int64_t *dim_offsets = fc_feeds_add_int64s(tensors, rows.count + 1);
    dim_offsets[0] = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const int64_t *shape = fc_column_shape(column, rows.first + i, &rank);
        if (rank) memcpy(dims + dim_offsets[i], shape, rank * sizeof *dims);
        dim_offsets[i + 1] = dim_offsets[i] + (int64_t)rank;
    }
}

static void add_components(fc_buffer *tensors, const fc_type *type, const fc_column *column,
                           fc_span rows) {
    if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            add_components(tensors, fc_type_child(type, i), &column->children[i], rows);
    } else if (has_open_shape(type)) {
        add_ragged(tensors, column, rows);
    } else {
        add_stacked(tensors, type, column, rows);
    }
}

void fc_feeds_add(fc_buffer *tensors, const fc_type *type, const fc_column *column, size_t row) {
    if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            fc_feeds_add(tensors, fc_type_child(type, i), &column->children[i], row);
    } else if (column->kind == FC_TYPE_SEQUENCE) {
        const fc_span rows = fc_column_span(column, row);
        fc_feeds_add_int64(tensors, (int64_t)rows.count);
        add_components(tensors, fc_type_child(type, 0), column->children, rows);
    } else {
        size_t rank;
        const int64_t *dims = fc_column_shape(column, row, &rank);
        add_elements(tensors, column, fc_column_span(column, row), dims, rank);
    }
}

void fc_feeds_stop_borrowing(fc_buffer *tensors) {
    fc_buffer own = {0};
    for (size_t i = 0; i < FC_ITEM_COUNT(TF_Tensor *, tensors); i++) {
        TF_Tensor *tensor = FC_ITEMS(TF_Tensor *, tensors)[i];
        const size_t bytes = TF_TensorByteSize(tensor), rank = (size_t)TF_NumDims(tensor);
        if (TF_TensorType(tensor) == TF_STRING || bytes == 0) {
            *FC_PUSH(TF_Tensor *, &own) = tensor;
            continue;
        }
        int64_t dims[1 + FC_MAX_RANK];
        for (size_t d = 0; d < rank; d++)
            dims[d] = TF_Dim(tensor, (int)d);
        memcpy(add_tensor(&own, TF_TensorType(tensor), dims, rank, bytes), TF_TensorData(tensor),
               bytes);
        TF_DeleteTensor(tensor);
    }
    fc_buffer_free(tensors);
    *tensors = own;
}

static size_t count_feeds(const fc_type *type, bool in_sequence) {
    const fc_type_kind kind = fc_type_kind_of(type);
    if (kind == FC_TYPE_SEQUENCE) return 1 + count_feeds(fc_type_child(type, 0), true);
    if (kind == FC_TYPE_TENSOR)
        return in_sequence && has_open_shape(type) ? FEEDS_FOR_OPEN_SHAPE : 1;
    size_t count = 0;
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        count += count_feeds(fc_type_child(type, i), in_sequence);
    return count;
}

size_t fc_feeds_count(const fc_type *type) {
    return count_feeds(type, false);
}

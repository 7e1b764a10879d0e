/* Results go straight into their column. Its leaves can only grow, so each is written in order, and
 * structs and sequences are ended afterwards. */
#include "engine/native/call.h"

static size_t sequence_end(const fc_column *sequence) {
    return sequence->rows ? FC_ITEMS(size_t, &sequence->ends)[sequence->rows - 1] : 0;
}

static void add_empty_sequences(fc_column *sequence, size_t rows) {
    const size_t end = sequence_end(sequence);
    for (; sequence->rows < rows; sequence->rows++)
        *FC_PUSH(size_t, &sequence->ends) = end;
}

fc_out fc_native_out_field(const fc_out *out, const char *name, size_t index) {
    const fc_native_place *place = out->place;
    index = fc_native_find_field(out->call, place, name, index);
    return (fc_out){out->call, &place->children[index], out->first, out->count};
}

fc_out fc_native_out_at(const fc_out *out, size_t index) {
    fc_native_check_index(out->call, out->place, index, out->count);
    return (fc_out){out->call, out->place, out->first + index, 1};
}

fc_out fc_native_out_append(const fc_out *out, size_t count) {
    const fc_native_place *place = out->place;
    fc_native_check_kind(out->call, place, FC_TYPE_SEQUENCE);
    fc_native_check_single(out->call, place, out->count);
    fc_column *sequence = place->target;
    if (sequence->rows > out->first + 1)
        fc_native_misuse(out->call, place, "appended to after a later sequence was begun");
    add_empty_sequences(sequence, out->first + 1);
    if (count > FC_MAX_VALUE_BYTES - fc_column_span(sequence, out->first).count)
        fc_native_misuse(out->call, place, "%zu more elements are too many", count);
    const size_t first = sequence_end(sequence);
    FC_ITEMS(size_t, &sequence->ends)[out->first] += count;
    return (fc_out){out->call, place->children, first, count};
}

static void check_turn(const fc_out *out, size_t row) {
    const fc_native_place *place = out->place;
    if (row < place->target->rows) fc_native_misuse(out->call, place, "written twice");
    if (row > place->target->rows)
        fc_native_misuse(out->call, place, "written before an earlier value; go first to last");
}

static size_t elements_of_each(const fc_out *out) {
    const fc_native_place *place = out->place;
    if (!place->target->ragged) return place->target->row_elements;
    if (!place->shaped)
        fc_native_misuse(out->call, place, "%s leaves the shape open; call fc_out_shape first",
                         fc_type_compact(place->type));
    return place->elements;
}

static size_t shape_bytes(const fc_native_place *place, size_t count) {
    return place->target->ragged ? count * (sizeof(size_t) + place->rank * sizeof(int64_t)) : 0;
}

static void end_tensors(fc_native_place *place, size_t count) {
    if (!place->target->ragged) {
        place->target->rows += count;
        return;
    }
    for (size_t i = 0; i < count; i++)
        fc_column_end_tensor(place->target, place->dims, place->rank);
}

void fc_native_out_shape(const fc_out *out, const int64_t *dims, size_t rank) {
    fc_native_place *place = out->place;
    fc_native_check_kind(out->call, place, FC_TYPE_TENSOR);
    if (rank > FC_MAX_RANK)
        fc_native_misuse(out->call, place, "rank %zu is over %d", rank, FC_MAX_RANK);
    if (place->texts_written) fc_native_misuse(out->call, place, "reshaped while half written");
    fc_error err;
    if (fc_column_check_shape(place->target, dims, rank, &place->elements, &err) != FC_OK)
        fc_native_misuse(out->call, place, "%s", err.message);
    for (size_t i = 0; i < rank; i++)
        place->dims[i] = dims[i];
    place->rank = rank;
    place->shaped = true;
    /* No text will follow to end these. */
    if (place->target->dtype == FC_STR && place->elements == 0 && out->count > 0) {
        check_turn(out, out->first);
        end_tensors(place, out->count);
    }
}

static size_t checked_bytes(const fc_out *out, size_t bytes_each) {
    size_t bytes;
    if (__builtin_mul_overflow(bytes_each, out->count, &bytes) || bytes > FC_MAX_VALUE_BYTES)
        fc_native_misuse(out->call, out->place, "%zu values of %zu bytes are over 2 GiB",
                         out->count, bytes_each);
    return bytes;
}

void *fc_native_out_elements(const fc_out *out, fc_dtype dtype, size_t *count) {
    fc_native_place *place = out->place;
    fc_native_check_dtype(out->call, place, dtype);
    *count = 0;
    if (out->count == 0) return fc_column_add_elements(place->target, 0);
    check_turn(out, out->first);
    const size_t each = elements_of_each(out), bytes_each = each * place->target->element_size;
    const size_t bytes = checked_bytes(out, bytes_each);
    fc_native_check_room(out->call, bytes + shape_bytes(place, out->count));
    *count = each * out->count;

    /* Zeroed, so that what the function leaves alone does not depend on earlier calls. */
    fc_column *tensor = place->target;
    if (!tensor->ragged) {
        end_tensors(place, out->count);
        return memset(fc_column_add_elements(tensor, *count), 0, bytes);
    }
    const size_t start = tensor->data.size;
    for (size_t i = 0; i < out->count; i++) {
        fc_column_add_elements(tensor, each);
        end_tensors(place, 1);
    }
    return memset(tensor->data.data + start, 0, bytes);
}

void fc_native_out_text(const fc_out *out, const char *data, size_t size) {
    fc_native_place *place = out->place;
    fc_native_check_dtype(out->call, place, FC_STR);
    if (place->target->rows < out->first) check_turn(out, out->first);
    if (place->target->rows >= out->first + out->count || elements_of_each(out) == 0)
        fc_native_misuse(out->call, place, "given more texts than it holds");
    if (size > FC_MAX_VALUE_BYTES)
        fc_native_misuse(out->call, place, "a text of %zu bytes is over 2 GiB", size);
    fc_native_check_room(out->call, size + sizeof(size_t));
    fc_column_add_text(place->target, (fc_bytes){(const uint8_t *)data, size});
    if (++place->texts_written < elements_of_each(out)) return;
    place->texts_written = 0;
    end_tensors(place, 1);
}

void fc_native_out_missing(const fc_out *out) {
    const fc_native_place *place = out->place;
    fc_column *tensor = place->target;
    fc_error err;
    if (!tensor->optional) {
        fc_column_fail_missing(tensor, &err);
        fc_native_misuse(out->call, place, "%s", err.message);
    }
    if (out->count == 0) return;
    if (place->texts_written) fc_native_misuse(out->call, place, "made missing while half written");
    /* Tensors that can hold nothing need not have been written. */
    if (!tensor->ragged && tensor->row_elements == 0)
        tensor->rows = FC_MAX(tensor->rows, out->first);
    check_turn(out, out->first);
    fc_native_check_room(out->call, checked_bytes(out, fc_column_least_bytes(place->type, NULL)));
    for (size_t i = 0; i < out->count; i++)
        fc_column_add_missing(tensor);
}

void fc_native_finish(fc_call *call, fc_native_place *place, size_t rows) {
    fc_column *column = place->target;
    if (place->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < place->child_count; i++)
            fc_native_finish(call, &place->children[i], rows);
        column->rows = rows;
    } else if (place->kind == FC_TYPE_SEQUENCE) {
        add_empty_sequences(column, rows);
        fc_native_finish(call, place->children, sequence_end(column));
    } else {
        if (!column->ragged && column->row_elements == 0) column->rows = rows;
        if (column->rows < rows) fc_native_misuse(call, place, "was not written");
        place->shaped = false;
    }
}

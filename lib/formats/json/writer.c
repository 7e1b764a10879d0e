#include "formats/json/value.h"

#include "formats/json/reader.h"
#include "formats/number.h"

#include <unistr.h>

static inline void put(char c, fc_buffer *out) {
    *FC_PUSH(char, out) = c;
}

static void write_escape(unsigned code, fc_buffer *out) {
    static const char meanings[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *meaning = code < 0x80 ? memchr(meanings, (int)code, sizeof meanings - 1) : NULL;
    put('\\', out);
    if (meaning) {
        put(letters[meaning - meanings], out);
        return;
    }
    put('u', out);
    for (int shift = 12; shift >= 0; shift -= 4)
        put("0123456789abcdef"[code >> shift & 15], out);
}

void fc_json_write_string(fc_bytes text, fc_buffer *out) {
    put('"', out);
    size_t written = 0;
    for (size_t at = 0, size; at < text.size; at += size) {
        ucs4_t code = text.data[at];
        size = 1;
        if (code >= ' ' && code < 0x7F && code != '"' && code != '\\') continue;
        const int taken = u8_mbtoucr(&code, text.data + at, text.size - at);
        if (taken > 0) size = (size_t)taken;
        /* Terminals obey the controls up to U+009F, and some readers end lines at the other two. */
        if (taken > 0 && code >= 0xA0 && code != 0x2028 && code != 0x2029) continue;
        fc_buffer_append(out, text.data + written, at - written);
        write_escape(taken > 0 ? code : 0xDC00U + text.data[at], out);
        written = at + size;
    }
    if (written < text.size) fc_buffer_append(out, text.data + written, text.size - written);
    put('"', out);
}

static void write_element(const fc_column *tensor, size_t index, fc_buffer *out) {
    if (tensor->dtype == FC_STR) {
        fc_json_write_string(fc_column_text(tensor, index), out);
        return;
    }
    const size_t size = fc_dtype_size(tensor->dtype);
    const uint8_t *element = tensor->data.data + index * size;
    const fc_dtype part = fc_json_part_dtype(tensor->dtype);
    if (part == tensor->dtype) {
        fc_number_write(part, element, true, out);
        return;
    }
    put('[', out);
    fc_number_write(part, element, true, out);
    put(',', out);
    fc_number_write(part, element + size / 2, true, out);
    put(']', out);
}

/* Gives the index of the element after those written. */
static size_t write_level(const fc_column *tensor, size_t index, const int64_t *dims, size_t rank,
                          fc_buffer *out) {
    if (rank == 0) {
        write_element(tensor, index, out);
        return index + 1;
    }
    put('[', out);
    for (int64_t i = 0; i < dims[0]; i++) {
        if (i) put(',', out);
        index = write_level(tensor, index, dims + 1, rank - 1, out);
    }
    put(']', out);
    return index;
}

static bool arrays_would_hide_shape(const fc_type *type, const int64_t *dims, size_t rank) {
    bool after_zero = false;
    for (size_t i = 0; i < rank; after_zero |= dims[i++] == 0) {
        if (!after_zero) continue;
        if (fc_type_rank(type) == FC_UNKNOWN_RANK) return true;
        if (fc_type_dims(type)[i] == FC_UNKNOWN_DIM && dims[i] != 0) return true;
    }
    return false;
}

static void write_tensor(const fc_column *tensor, size_t row, bool keep_shapes, fc_buffer *out) {
    if (fc_column_is_missing(tensor, row)) {
        fc_buffer_append_text(out, "null");
        return;
    }
    size_t rank;
    const int64_t *dims = fc_column_shape(tensor, row, &rank);
    if (!keep_shapes || !arrays_would_hide_shape(tensor->type, dims, rank)) {
        write_level(tensor, fc_column_span(tensor, row).first, dims, rank, out);
        return;
    }
    fc_buffer_append_text(out, "{\"shape\":");
    for (size_t i = 0; i < rank; i++) {
        put(i ? ',' : '[', out);
        fc_number_write(FC_INT64, &dims[i], false, out);
    }
    fc_buffer_append_text(out, "]}");
}

static void write_row(const fc_column *column, size_t row, bool keep_shapes, fc_buffer *out) {
    if (column->kind == FC_TYPE_TENSOR) {
        write_tensor(column, row, keep_shapes, out);
        return;
    }
    const bool is_object = fc_json_is_object(column->type);
    put(is_object ? '{' : '[', out);
    if (column->kind == FC_TYPE_SEQUENCE) {
        const fc_span span = fc_column_span(column, row);
        for (size_t i = 0; i < span.count; i++) {
            if (i) put(',', out);
            write_row(column->children, span.first + i, keep_shapes, out);
        }
    } else {
        for (size_t i = 0; i < column->child_count; i++) {
            if (i) put(',', out);
            if (is_object) {
                fc_json_write_string(fc_bytes_of(fc_type_field_name(column->type, i)), out);
                put(':', out);
            }
            write_row(&column->children[i], row, keep_shapes, out);
        }
    }
    put(is_object ? '}' : ']', out);
}

void fc_json_write_value(const fc_column *column, size_t row, fc_buffer *out) {
    write_row(column, row, false, out);
}

void fc_json_write_state(const fc_column *column, size_t row, fc_buffer *out) {
    write_row(column, row, true, out);
}

#include "formats/json/value.h"

#include "base/short_bytes.h"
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

static inline bool is_plain(uint8_t c) {
    return c >= ' ' && c < 0x7F && c != '"' && c != '\\';
}

static void write_any_string(fc_bytes text, fc_buffer *out) {
    put('"', out);
    size_t written = 0;
    for (size_t at = 0, size; at < text.size; at += size) {
        ucs4_t code = text.data[at];
        size = 1;
        if (is_plain(text.data[at])) continue;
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

void fc_json_write_string(fc_bytes text, fc_buffer *out) {
    for (size_t at = 0; at < text.size; at++) {
        if (is_plain(text.data[at])) continue;
        write_any_string(text, out);
        return;
    }
    uint8_t *to = fc_buffer_extend(out, text.size + 2);
    to[0] = to[text.size + 1] = '"';
    fc_copy_short(to + 1, text.data, text.size);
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

static void begin_field(const fc_column *column, size_t index, bool is_object, fc_buffer *out) {
    if (index) put(',', out);
    if (!is_object) return;
    fc_json_write_string(fc_bytes_of(fc_type_field_name(column->type, index)), out);
    put(':', out);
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
            begin_field(column, i, is_object, out);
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

/* What is no struct, after the text that leads up to it. */
typedef struct template_leaf {
    const fc_column *column;
    size_t text_end;
    bool is_number; /* One in each row. */
} template_leaf;

static void add_to_template(fc_json_template *self, const fc_column *column) {
    if (column->kind != FC_TYPE_STRUCT) {
        const bool is_number = column->kind == FC_TYPE_TENSOR && fc_type_rank(column->type) == 0 &&
                               column->dtype != FC_STR && !column->missing.size &&
                               fc_json_part_dtype(column->dtype) == column->dtype;
        *FC_PUSH(template_leaf, &self->leaves) =
            (template_leaf){column, self->text.size, is_number};
        return;
    }
    const bool is_object = fc_json_is_object(column->type);
    put(is_object ? '{' : '[', &self->text);
    for (size_t i = 0; i < column->child_count; i++) {
        begin_field(column, i, is_object, &self->text);
        add_to_template(self, &column->children[i]);
    }
    put(is_object ? '}' : ']', &self->text);
}

fc_json_template fc_json_template_of(const fc_column *column) {
    fc_json_template self = {0};
    fc_buffer_reserve(&self.text, 0);
    add_to_template(&self, column);
    return self;
}

void fc_json_template_free(fc_json_template *self) {
    fc_buffer_free(&self->text);
    fc_buffer_free(&self->leaves);
}

static inline void copy_text(const fc_json_template *self, size_t start, size_t end,
                             fc_buffer *out) {
    fc_copy_short(fc_buffer_extend(out, end - start), self->text.data + start, end - start);
}

void fc_json_template_write(const fc_json_template *self, size_t row, fc_buffer *out) {
    size_t written = 0;
    for (size_t i = 0; i < FC_ITEM_COUNT(template_leaf, &self->leaves); i++) {
        const template_leaf *leaf = &FC_ITEMS(const template_leaf, &self->leaves)[i];
        const fc_column *column = leaf->column;
        copy_text(self, written, leaf->text_end, out);
        written = leaf->text_end;
        if (leaf->is_number)
            fc_number_write(column->dtype, column->data.data + row * column->element_size, true,
                            out);
        else
            write_row(column, row, false, out);
    }
    copy_text(self, written, self->text.size, out);
}

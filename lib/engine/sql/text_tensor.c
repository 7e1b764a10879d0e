#include "engine/sql/text_tensor.h"

/* Bytes that are not UTF-8 stay as they are: SQLite would decode an escape to other bytes. */
static bool put_text(fc_bytes text, fc_buffer *out) {
    size_t copied = 0;
    fc_buffer_append_text(out, "\"");
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\') continue;
        if (byte == 0) return false;
        fc_buffer_append(out, text.data + copied, i - copied);
        fc_buffer_printf(out, byte < ' ' ? "\\u%04x" : "\\%c", byte);
        copied = i + 1;
    }
    fc_buffer_append(out, text.data + copied, text.size - copied);
    fc_buffer_append_text(out, "\"");
    return true;
}

static bool put_array(const fc_column *tensor, const int64_t *dims, size_t rank, size_t *element,
                      fc_buffer *out) {
    if (rank == 0) return put_text(fc_column_text(tensor, (*element)++), out);
    fc_buffer_append_text(out, "[");
    for (int64_t i = 0; i < dims[0]; i++) {
        if (i) fc_buffer_append_text(out, ",");
        if (!put_array(tensor, dims + 1, rank - 1, element, out)) return false;
    }
    fc_buffer_append_text(out, "]");
    return true;
}

bool fc_sql_text_tensor_write(const fc_column *tensor, size_t row, fc_buffer *out) {
    size_t rank, element = fc_column_span(tensor, row).first;
    const int64_t *dims = fc_column_shape(tensor, row, &rank);
    return put_array(tensor, dims, rank, &element, out);
}

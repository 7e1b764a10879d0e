#include "fuzz.h"

#include "formats/json/value.h"
#include "values/column_codec.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALL_VALUE_BYTES (64 * FC_KIB)

/* A few bytes may stand for millions of empty values, whose text would only slow the search. */
enum { MOST_WRITTEN_ROWS = 4096 };

fc_column *fc_fuzz_take_column(fc_bytes *input) {
    const uint8_t *end = input->size ? memchr(input->data, '\n', input->size) : NULL;
    if (!end) return NULL;
    const size_t size = (size_t)(end - input->data);
    char *text = fc_strndup((const char *)input->data, size);
    *input = (fc_bytes){end + 1, input->size - size - 1};

    fc_error err;
    fc_type *type = NULL;
    bool is_exact;
    const bool is_usable = fc_type_parse(text, &type, &err) == FC_OK &&
                           fc_column_check_type(type, &err) == FC_OK &&
                           fc_column_least_bytes(type, &is_exact) <= SMALL_VALUE_BYTES;
    fc_column *column = is_usable ? fc_column_new(type) : NULL;
    fc_type_free(type);
    free(text);
    return column;
}

fc_fuzz_file fc_fuzz_file_open(fc_bytes content) {
    fc_fuzz_file file = {.descriptor = memfd_create("input", MFD_CLOEXEC)};
    assert(file.descriptor >= 0);
    const ssize_t written = write(file.descriptor, content.data, content.size);
    assert(written == (ssize_t)content.size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

void fc_fuzz_file_close(const fc_fuzz_file *file) {
    close(file->descriptor);
}

bool fc_fuzz_accepted(fc_status status, const fc_error *err) {
    if (status == FC_OK) return true;
    assert(status == FC_ERR_INPUT || status == FC_ERR_CORRUPT);
    assert(err->message[0] != '\0');
    return false;
}

static void check_encoding(const fc_column *column) {
    fc_error err;
    fc_buffer first = {0}, second = {0};
    fc_column *copy = fc_column_new(column->type);
    fc_column_encode(column, 0, column->rows, &first);
    fc_wire in = fc_wire_over(fc_buffer_bytes(&first));
    const fc_status status = fc_column_decode(&in, copy, &err);
    assert(status == FC_OK && fc_wire_finished(&in) && copy->rows == column->rows);
    fc_column_encode(copy, 0, copy->rows, &second);
    assert(fc_bytes_equal(fc_buffer_bytes(&first), fc_buffer_bytes(&second)));
    fc_column_free(copy);
    fc_buffer_free(&first);
    fc_buffer_free(&second);
}

/* Texts are compared, not bits: JSON has only one NaN. */
static void check_json(const fc_column *column, size_t row) {
    fc_error err;
    fc_buffer first = {0}, second = {0};
    fc_column *copy = fc_column_new(column->type);
    fc_json_write_state(column, row, &first);
    if (fc_json_read_value(fc_buffer_bytes(&first), copy, &err) != FC_OK) {
        fprintf(stderr, "%s does not read back: %s\n", fc_buffer_text(&first), err.message);
        abort();
    }
    fc_json_write_state(copy, 0, &second);
    assert(fc_bytes_equal(fc_buffer_bytes(&first), fc_buffer_bytes(&second)));
    fc_column_free(copy);
    fc_buffer_free(&first);
    fc_buffer_free(&second);
}

static bool has_wide_dimension(const int64_t *dims, size_t count) {
    double width = 1;
    for (size_t i = 0; i < count; i++)
        width *= (double)FC_MAX(dims[i], 1);
    return width > MOST_WRITTEN_ROWS;
}

static bool is_brief(const fc_column *column) {
    if (column->rows > MOST_WRITTEN_ROWS) return false;
    for (size_t row = 0; column->kind == FC_TYPE_TENSOR && row < column->rows; row++) {
        size_t rank;
        const int64_t *dims = fc_column_shape(column, row, &rank);
        if (has_wide_dimension(dims, rank)) return false;
    }
    for (size_t i = 0; i < column->child_count; i++) {
        if (!is_brief(&column->children[i])) return false;
    }
    return true;
}

void fc_fuzz_check_column(const fc_column *column) {
    check_encoding(column);
    if (!is_brief(column)) return;
    for (size_t row = 0; row < column->rows; row++)
        check_json(column, row);
}

static fc_status check_client(void *context, fc_error *err) {
    (void)err;
    const fc_client_sink *sink = context;
    assert(sink->ids->rows == 1 && sink->data->rows == 1);
    fc_fuzz_check_column(sink->data);
    fc_column_truncate(sink->ids, 0);
    fc_column_truncate(sink->data, 0);
    return FC_OK;
}

void fc_fuzz_clients(fc_bytes input, const char *format, const char *client_column) {
    fc_client_sink sink = {.data = fc_fuzz_take_column(&input), .added = check_client};
    if (!sink.data) return;
    sink.ids = fc_column_new_texts();
    sink.context = &sink;
    fc_error err = {0};
    const fc_fuzz_file file = fc_fuzz_file_open(input);
    const fc_client_source source = {
        .path = file.path, .format = format, .client_column = client_column};
    fc_fuzz_accepted(fc_clients_read(&source, &sink, &err), &err);
    fc_fuzz_file_close(&file);
    fc_column_free(sink.ids);
    fc_column_free(sink.data);
}

void fc_fuzz_value(fc_bytes input, fc_status (*read)(const char *, fc_column *, fc_error *)) {
    fc_column *value = fc_fuzz_take_column(&input);
    if (!value) return;
    fc_error err = {0};
    const fc_fuzz_file file = fc_fuzz_file_open(input);
    if (fc_fuzz_accepted(read(file.path, value, &err), &err)) {
        assert(value->rows == 1);
        fc_fuzz_check_column(value);
    }
    fc_fuzz_file_close(&file);
    fc_column_free(value);
}

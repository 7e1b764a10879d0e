/* What the tests of binary formats share. Their fixtures come from other people's writers. */
#ifndef FC_TESTS_BINARY_SUPPORT_H
#define FC_TESTS_BINARY_SUPPORT_H

#include "support/support.h"

#include "base/file.h"
#include "base/random.h"
#include "formats/clients.h"
#include "formats/json/value.h"

#define FIXTURE(name) FC_SOURCE_DIR "/tests/fixtures/binary/" name

static inline fc_column *new_column(const char *text) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_parse(text, &type, &err));
    fc_column *column = fc_column_new(type);
    fc_type_free(type);
    return column;
}

static inline fc_column *new_value(const char *type, const char *json) {
    fc_error err;
    fc_column *column = new_column(type);
    assert_ok(fc_json_read_value(fc_bytes_of(json), column, &err));
    return column;
}

static inline fc_buffer load(const char *path) {
    fc_error err;
    fc_buffer content = {0};
    assert_ok(fc_file_read(path, FC_MIB, &content, &err));
    return content;
}

/* Compares all the rows with a JSON array, which is read as a struct with a field for each. */
static inline void assert_rows(const fc_column *column, const char *json) {
    fc_buffer type = {0};
    for (size_t row = 0; row < column->rows; row++)
        fc_buffer_printf(&type, "%c%s", row ? ',' : '<', fc_type_compact(column->type));
    fc_buffer_append_text(&type, ">");
    fc_column *wanted = new_value(fc_buffer_text(&type), json);
    for (size_t row = 0; row < column->rows; row++)
        if (!fc_column_rows_equal(column, row, &wanted->children[row], 0))
            fail_with("%s: row %zu is not as in %s", fc_type_compact(column->type), row, json);
    fc_column_free(wanted);
    fc_buffer_free(&type);
}

static inline fc_status keep_client(void *context, fc_error *err) {
    (void)context, (void)err;
    return FC_OK;
}

static inline fc_client_sink new_sink(const char *type) {
    return (fc_client_sink){fc_column_new_texts(), new_column(type), keep_client, NULL};
}

static inline void free_sink(fc_client_sink *sink) {
    fc_column_free(sink->ids);
    fc_column_free(sink->data);
}

/* Copies a file with one byte, at `first` or later, changed. */
static inline void write_damaged(const char *from, const char *to, size_t first, uint64_t seed) {
    fc_random random = {seed};
    fc_buffer content = load(from);
    const size_t at = first + fc_random_below(&random, content.size - first);
    content.data[at] ^= (uint8_t)(1 + fc_random_below(&random, 255));
    fc_test_write_bytes(to, fc_buffer_bytes(&content));
    fc_buffer_free(&content);
}

#endif

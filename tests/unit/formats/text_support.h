/* What the tests of the text formats share. */
#ifndef FC_TESTS_TEXT_SUPPORT_H
#define FC_TESTS_TEXT_SUPPORT_H

#include "support/support.h"

#include "formats/clients.h"
#include "formats/json/value.h"

static inline fc_column *column_of(const char *type_text) {
    fc_error err;
    fc_type *type = NULL;
    assert_ok(fc_type_parse(type_text, &type, &err));
    fc_column *column = fc_column_new(type);
    fc_type_free(type);
    return column;
}

static inline fc_status keep_client(void *context, fc_error *err) {
    (void)context, (void)err;
    return FC_OK;
}

/* Appends "id=data;" for each client, or "!" and the message if the input is refused. */
static inline void describe_clients(const fc_client_source *source, const char *type,
                                    fc_buffer *out) {
    const fc_client_sink sink = {fc_column_new_texts(), column_of(type), keep_client, NULL};
    fc_error err;
    const fc_status status = fc_clients_read(source, &sink, &err);
    if (status != FC_OK) {
        assert_int_equal(status, FC_ERR_INPUT);
        fc_buffer_printf(out, "!%s", err.message);
    }
    for (size_t i = 0; status == FC_OK && i < sink.ids->rows; i++) {
        const fc_bytes id = fc_column_text(sink.ids, i);
        fc_buffer_printf(out, "%.*s=", (int)id.size, (const char *)id.data);
        fc_json_write_value(sink.data, i, out);
        fc_buffer_append_text(out, ";");
    }
    fc_column_free(sink.ids);
    fc_column_free(sink.data);
}

/* An `expected` that begins with "!" is some words of the message. */
static inline void check_outcome(const char *input, const char *got, const char *expected) {
    if (expected[0] == '!' ? got[0] != '!' || !strstr(got, expected + 1)
                           : strcmp(got, expected) != 0)
        fail_with("%.300s\n     gave %.300s\n expected %.300s", input, got, expected);
}

static inline void check_clients(fc_client_source source, const char *type, const char *content,
                                 const char *expected) {
    fc_buffer got = {0};
    fc_test_write_file(source.path, content);
    describe_clients(&source, type, &got);
    check_outcome(content, fc_buffer_text(&got), expected);
    fc_buffer_free(&got);
}

#endif

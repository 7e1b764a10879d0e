#include "formats/json/value_file.h"

#include "formats/json/reader.h"
#include "formats/json/value.h"
#include "formats/value_file.h"

fc_status fc_json_value_read(const char *path, fc_column *value, fc_error *err) {
    fc_input input = {0};
    fc_json_scanner scanner = {.input = &input, .line = 1};
    fc_json_reader *reader = fc_json_reader_new(value);
    fc_status status = fc_input_open(path, (fc_pulse){0}, &input, err);
    if (status == FC_OK) {
        status = fc_json_reader_scan(reader, &scanner, err);
        if (status == FC_OK) status = fc_json_expect_end(&scanner, err);
        status = fc_json_locate(&scanner, status, err);
    }
    fc_json_reader_free(reader);
    fc_json_scanner_free(&scanner);
    fc_input_close(&input);
    return status;
}

fc_status fc_json_value_write(const char *path, const fc_column *value, size_t row, fc_error *err) {
    fc_buffer text = {0};
    fc_json_write_state(value, row, &text);
    fc_buffer_append_text(&text, "\n");
    const fc_status status = fc_value_file_save_text(path, fc_buffer_bytes(&text), err);
    fc_buffer_free(&text);
    return status;
}

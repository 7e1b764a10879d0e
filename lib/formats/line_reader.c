#include "formats/line_reader.h"

fc_status fc_line_reader_open(const char *path, fc_pulse pulse, fc_line_reader *reader,
                              fc_error *err) {
    reader->line = 0;
    return fc_input_open(path, pulse, &reader->input, err);
}

void fc_line_reader_close(fc_line_reader *reader) {
    fc_input_close(&reader->input);
}

fc_status fc_line_reader_next(fc_line_reader *reader, fc_bytes *line, bool *found, fc_error *err) {
    fc_input *input = &reader->input;
    const uint8_t *newline;
    *found = false;
    for (;;) {
        *line = fc_input_pending(input);
        newline = memchr(line->data, '\n', line->size);
        if (newline || input->ended) break;
        if (line->size >= FC_MAX_LINE_BYTES)
            return fc_fail(err, FC_ERR_INPUT, "%s: line %zu: longer than the limit of 1 GiB",
                           input->name, reader->line + 1);
        fc_input_fill(input, FC_MIN(2 * line->size + 1, FC_MAX_LINE_BYTES));
    }
    fc_input_skip_bom(input);
    *line = fc_input_pending(input);
    *found = line->size > 0;
    reader->line += *found;
    input->at = newline ? newline + 1 : input->end;
    if (newline) line->size = (size_t)(newline - line->data);
    if (line->size && line->data[line->size - 1] == '\r') line->size--;
    return fc_input_verdict(input, FC_OK, err);
}

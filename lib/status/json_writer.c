#include "status/json_writer.h"

#include "formats/json/value.h"

#include <inttypes.h>

void fc_put_name(fc_buffer *out, const char *name) {
    const uint8_t last = out->data[out->size - 1];
    if (last != '{' && last != '[') fc_buffer_append_text(out, ",");
    if (name) fc_buffer_printf(out, "\"%s\":", name);
}

void fc_put_raw(fc_buffer *out, const char *name, const char *json) {
    fc_put_name(out, name);
    fc_buffer_append_text(out, json);
}

void fc_put_bytes(fc_buffer *out, const char *name, fc_bytes text) {
    fc_put_name(out, name);
    fc_json_write_string(text, out);
}

void fc_put_text(fc_buffer *out, const char *name, const char *text) {
    fc_put_bytes(out, name, fc_bytes_of(text));
}

void fc_put_text_or_null(fc_buffer *out, const char *name, fc_bytes text) {
    if (text.size)
        fc_put_bytes(out, name, text);
    else
        fc_put_raw(out, name, "null");
}

void fc_put_flag(fc_buffer *out, const char *name, bool flag) {
    fc_put_raw(out, name, flag ? "true" : "false");
}

void fc_put_count(fc_buffer *out, const char *name, int64_t count) {
    fc_put_raw(out, name, count < 0 ? "null" : "");
    if (count >= 0) fc_buffer_printf(out, "%" PRId64, count);
}

void fc_put_rate(fc_buffer *out, const char *name, double rate) {
    fc_put_raw(out, name, rate < 0 ? "null" : "");
    if (rate >= 0) fc_buffer_printf(out, "%.3f", rate);
}

#include "formats/escaped_text.h"

#include "base/text.h"

#include <unistr.h>

enum { BASE = 0x10FF00, FIRST_ESCAPE = BASE + 0x80, ESCAPE_BYTES = 4, ESCAPE_LEAD = 0xF4 };

static bool may_have_escape(fc_bytes text) {
    return text.size >= ESCAPE_BYTES && memchr(text.data, ESCAPE_LEAD, text.size);
}

bool fc_escaped_is_same(fc_bytes text) {
    return fc_text_is_utf8(text) && !may_have_escape(text);
}

void fc_escaped_append(fc_bytes text, fc_buffer *out) {
    for (size_t at = 0; at < text.size;) {
        ucs4_t code;
        const int size = u8_mbtoucr(&code, text.data + at, text.size - at);
        if (size > 0 && code < FIRST_ESCAPE) {
            fc_buffer_append(out, text.data + at, (size_t)size);
            at += (size_t)size;
        } else {
            u8_uctomb(fc_buffer_extend(out, ESCAPE_BYTES), BASE + (ucs4_t)text.data[at++],
                      ESCAPE_BYTES);
        }
    }
}

void fc_escaped_restore(fc_bytes text, fc_buffer *out) {
    if (!may_have_escape(text)) {
        fc_buffer_append(out, text.data, text.size);
        return;
    }
    for (size_t at = 0, size; at < text.size; at += size) {
        ucs4_t code;
        size = (size_t)u8_mbtouc(&code, text.data + at, text.size - at);
        if (code < FIRST_ESCAPE)
            fc_buffer_append(out, text.data + at, size);
        else
            *FC_PUSH(uint8_t, out) = (uint8_t)(code - BASE);
    }
}

#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <unistr.h>

bool fc_text_is_ascii(fc_bytes text) {
    uint64_t all = 0, word;
    size_t at = 0;
    for (; text.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        all |= word;
    }
    for (; at < text.size; at++)
        all |= text.data[at];
    return (all & UINT64_MAX / 255 * 0x80) == 0;
}

bool fc_text_is_utf8(fc_bytes text) {
    return fc_text_is_ascii(text) || u8_check(text.data, text.size) == NULL;
}

size_t fc_text_bom_size(const char *text) {
    return strncmp(text, FC_BOM, strlen(FC_BOM)) == 0 ? strlen(FC_BOM) : 0;
}

static bool steers_terminal(ucs4_t c) {
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) ||
           (c >= 0x2066 && c <= 0x2069);
}

/* Returns how many bytes of `text` the character took. */
static size_t append_character(fc_buffer *out, const uint8_t *text, size_t size) {
    ucs4_t c;
    int taken = u8_mbtoucr(&c, text, size);
    if (taken < 0) {
        fc_buffer_printf(out, "\\x%02x", text[0]);
        return 1;
    }
    if (c == '\n' || c == '\t' || c == '\r')
        fc_buffer_append_text(out, c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\r");
    else if (steers_terminal(c))
        fc_buffer_printf(out, "\\u%04x", (unsigned)c);
    else
        fc_buffer_append(out, text, (size_t)taken);
    return (size_t)taken;
}

void fc_text_append_printable(fc_buffer *out, fc_bytes text) {
    for (size_t at = 0; at < text.size;)
        at += append_character(out, text.data + at, text.size - at);
}

void fc_text_copy_printable(fc_bytes text, char *out, size_t capacity) {
    fc_buffer printable = {0};
    fc_text_append_printable(&printable, text);
    const char *whole = fc_buffer_text(&printable);
    /* Escapes lengthen the text, and cutting it must not split a character. */
    size_t size = FC_MIN(printable.size, capacity - 1);
    while (size > 0 && ((uint8_t)whole[size] & 0xC0) == 0x80)
        size--;
    memcpy(out, whole, size);
    out[size] = '\0';
    fc_buffer_free(&printable);
}

fc_quoted fc_quote(fc_bytes text) {
    fc_quoted quoted;
    const size_t room = sizeof quoted.text - sizeof "\\u0000...\"";
    fc_buffer out = {0};
    fc_buffer_append_text(&out, "\"");
    size_t at = 0;
    while (at < text.size && out.size < room) {
        if (text.data[at] == '"' || text.data[at] == '\\') fc_buffer_append_text(&out, "\\");
        at += append_character(&out, text.data + at, text.size - at);
    }
    fc_buffer_append_text(&out, at < text.size ? "...\"" : "\"");
    memcpy(quoted.text, fc_buffer_text(&out), out.size + 1);
    fc_buffer_free(&out);
    return quoted;
}

enum { LONGEST_WORD = 63 };

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, const char *b) {
    const size_t a_size = strlen(a), b_size = strlen(b);
    if (a_size > LONGEST_WORD || b_size > LONGEST_WORD) return SIZE_MAX;
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best = FC_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = FC_MIN(best, cost[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = FC_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_size][b_size];
}

const char *fc_text_closest(const char *word, const char *const *candidates, size_t count) {
    const char *closest = NULL;
    size_t limit = strlen(word) / 4 + 2;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, candidates[i]);
        if (distance < limit) {
            closest = candidates[i];
            limit = distance;
        }
    }
    return closest;
}

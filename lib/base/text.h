/* Users' text in messages and on terminals. */
#ifndef FC_BASE_TEXT_H
#define FC_BASE_TEXT_H

#include "base/buffer.h"

#define FC_BOM "\xEF\xBB\xBF"

bool fc_text_is_ascii(fc_bytes text);
bool fc_text_is_utf8(fc_bytes text);

/* The size of the byte order mark that `text` begins with, if any. */
size_t fc_text_bom_size(const char *text);

/* Appends `text` with control characters, direction overrides and stray bytes spelled as escapes,
 * so that a terminal shows it instead of obeying it. */
void fc_text_append_printable(fc_buffer *out, fc_bytes text);

/* The same into `capacity` bytes, with a closing NUL, and shortened to fit. */
void fc_text_copy_printable(fc_bytes text, char *out, size_t capacity);

/* Printable, in double quotes and shortened to fit: fc_fail(..., "%s", fc_quote(id).text). */
typedef struct fc_quoted {
    char text[200];
} fc_quoted;

fc_quoted fc_quote(fc_bytes text);

/* The candidate that `word` is most likely a mistyping of, or NULL if none is close. */
const char *fc_text_closest(const char *word, const char *const *candidates, size_t count);

#endif

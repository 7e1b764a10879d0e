/* Members of the JSON object that `out` is in the middle of, each with the comma that it needs. A
 * `name` of NULL makes an element of an array. */
#ifndef FC_STATUS_JSON_WRITER_H
#define FC_STATUS_JSON_WRITER_H

#include "base/buffer.h"

void fc_put_name(fc_buffer *out, const char *name); /* The caller appends the value. */
void fc_put_raw(fc_buffer *out, const char *name, const char *json);
void fc_put_bytes(fc_buffer *out, const char *name, fc_bytes text);
void fc_put_text(fc_buffer *out, const char *name, const char *text);
void fc_put_text_or_null(fc_buffer *out, const char *name, fc_bytes text); /* Empty is null. */
void fc_put_flag(fc_buffer *out, const char *name, bool flag);
void fc_put_count(fc_buffer *out, const char *name, int64_t count); /* Below 0 is null. */
void fc_put_rate(fc_buffer *out, const char *name, double rate);    /* Likewise. */

#endif

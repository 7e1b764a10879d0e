/* A str may hold any bytes, but a string of Avro or Parquet only UTF-8, and Polars reads no union
 * of string and bytes. So in what we write, a byte B that is not UTF-8 is the private character
 * U+10FF00 + B. Those characters themselves are escaped byte by byte. */
#ifndef FC_FORMATS_ESCAPED_TEXT_H
#define FC_FORMATS_ESCAPED_TEXT_H

#include "base/buffer.h"

/* The attribute that marks such strings in a schema. */
#define FC_ESCAPED_KEY "fedcast.stray_bytes"
#define FC_ESCAPED_VALUE "U+10FF00"

bool fc_escaped_is_same(fc_bytes text); /* Whether it needs no escape. */
void fc_escaped_append(fc_bytes text, fc_buffer *out);

/* Appends the bytes that the content of such a string stands for. */
void fc_escaped_restore(fc_bytes text, fc_buffer *out);

#endif

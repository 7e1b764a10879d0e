/* A str may hold any bytes, but an Avro string only UTF-8, and Polars reads no union of string and
 * bytes. So in what we write, a byte B that is not UTF-8 is the private character U+10FF00 + B.
 * Those characters themselves are escaped byte by byte. */
#ifndef FC_FORMATS_AVRO_ESCAPED_TEXT_H
#define FC_FORMATS_AVRO_ESCAPED_TEXT_H

#include "base/buffer.h"

/* The attribute that marks such a string in a schema. */
#define FC_AVRO_ESCAPED_KEY "fedcast.stray_bytes"
#define FC_AVRO_ESCAPED_SCHEMA "{\"type\":\"string\",\"" FC_AVRO_ESCAPED_KEY "\":\"U+10FF00\"}"

/* Appends an Avro string. */
void fc_avro_escaped_put(fc_bytes text, fc_buffer *out);

/* Appends the bytes that the content of such a string, which is UTF-8, stands for. */
void fc_avro_escaped_restore(fc_bytes text, fc_buffer *out);

#endif

/* Avro's logical types: what a schema says that a number or some bytes mean. */
#ifndef FC_FORMATS_AVRO_LOGICAL_H
#define FC_FORMATS_AVRO_LOGICAL_H

#include "formats/avro/schema.h"
#include "formats/logical_text.h"

/* The row for `name` on a type of this kind and size, or NULL: as the specification asks, a
 * logical type that is unknown, or on the wrong type, is ignored. `name` may be NULL. */
const fc_avro_logical *fc_avro_logical_find(const char *name, const fc_avro_type *type);

static inline bool fc_avro_means(const fc_avro_type *type, fc_avro_meaning meaning) {
    return type->logical && type->logical->meaning == meaning;
}

static inline bool fc_avro_is_decimal(const fc_avro_type *type) {
    return fc_avro_means(type, FC_AVRO_DECIMAL) || fc_avro_means(type, FC_AVRO_BIG_DECIMAL);
}

typedef fc_logical_text fc_avro_text;

/* Reads a value of a type with a `logical`, as exact text: 12.50, 2024-02-29 12:00:00.000Z.
 * FC_ERR_INPUT: it is out of range. If `in` ends up broken, the outcome means nothing. */
fc_status fc_avro_logical_read(const fc_avro_type *type, fc_wire *in, fc_avro_text *text,
                               fc_error *err);

#endif

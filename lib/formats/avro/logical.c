#include "formats/avro/logical.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

enum { UUID_BYTES = 16, DURATION_BYTES = 12 };

static const fc_avro_logical logicals[] = {
    {"decimal", FC_AVRO_DECIMAL, .kind = FC_AVRO_BYTES},
    {"decimal", FC_AVRO_DECIMAL, .kind = FC_AVRO_FIXED},
    {"big-decimal", FC_AVRO_BIG_DECIMAL, .kind = FC_AVRO_BYTES},
    {"uuid", FC_AVRO_UUID, FC_AVRO_FIXED, .size = UUID_BYTES}, /* On a string, it is that text. */
    {"duration", FC_AVRO_DURATION, FC_AVRO_FIXED, .size = DURATION_BYTES},
    {"date", FC_AVRO_DATE, .kind = FC_AVRO_INT},
    {"time-millis", FC_AVRO_TIME, FC_AVRO_INT, .places = 3},
    {"time-micros", FC_AVRO_TIME, FC_AVRO_LONG, .places = 6},
    {"timestamp-millis", FC_AVRO_TIMESTAMP, FC_AVRO_LONG, .places = 3},
    {"timestamp-micros", FC_AVRO_TIMESTAMP, FC_AVRO_LONG, .places = 6},
    {"timestamp-nanos", FC_AVRO_TIMESTAMP, FC_AVRO_LONG, .places = 9},
    {"local-timestamp-millis", FC_AVRO_LOCAL_TIMESTAMP, FC_AVRO_LONG, .places = 3},
    {"local-timestamp-micros", FC_AVRO_LOCAL_TIMESTAMP, FC_AVRO_LONG, .places = 6},
    {"local-timestamp-nanos", FC_AVRO_LOCAL_TIMESTAMP, FC_AVRO_LONG, .places = 9},
};

const fc_avro_logical *fc_avro_logical_find(const char *name, const fc_avro_type *type) {
    for (size_t i = 0; name && i < FC_COUNT_OF(logicals); i++) {
        const fc_avro_logical *row = &logicals[i];
        if (row->kind == type->kind && (!row->size || row->size == type->count) &&
            strcmp(row->name, name) == 0)
            return row;
    }
    return NULL;
}

/* Its bytes hold the unscaled value as Avro `bytes`, and then the scale. */
static fc_status put_big_decimal(fc_avro_text *text, fc_bytes bytes, fc_error *err) {
    fc_wire parts = fc_wire_over(bytes);
    const fc_bytes unscaled = fc_wire_get_bytes(&parts);
    const int64_t scale = fc_wire_get_long(&parts);
    if (!fc_wire_finished(&parts)) return fc_fail(err, FC_ERR_INPUT, "a big-decimal is damaged");
    return fc_logical_text_decimal(text, unscaled, scale, err);
}

static fc_status put_moment(fc_avro_text *text, const fc_avro_logical *logical, int64_t number,
                            fc_error *err) {
    const bool is_time = logical->meaning == FC_AVRO_TIME;
    if (is_time ? fc_logical_text_time(text, number, logical->places)
        : logical->meaning == FC_AVRO_DATE
            ? fc_logical_text_date(text, number)
            : fc_logical_text_timestamp(text, number, logical->places,
                                        logical->meaning == FC_AVRO_TIMESTAMP))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the %s %" PRId64 " is not within %s; read it as int64",
                   logical->name, number, is_time ? "a day" : "the years 0 to 9999");
}

static void put_duration(fc_avro_text *text, fc_bytes bytes) {
    uint32_t parts[3] = {0}; /* Months, days and milliseconds. */
    if (bytes.data) memcpy(parts, bytes.data, sizeof parts);
    text->size = (size_t)snprintf(text->data, sizeof text->data,
                                  "P%" PRIu32 "M%" PRIu32 "DT%" PRIu32 ".%03" PRIu32 "S", parts[0],
                                  parts[1], parts[2] / 1000, parts[2] % 1000);
}

fc_status fc_avro_logical_read(const fc_avro_type *type, fc_wire *in, fc_avro_text *text,
                               fc_error *err) {
    text->size = 0;
    if (!fc_avro_is_binary(type)) return put_moment(text, type->logical, fc_wire_get_long(in), err);
    const fc_bytes bytes = fc_avro_get_binary(type, in);
    switch (type->logical->meaning) {
    case FC_AVRO_DECIMAL: return fc_logical_text_decimal(text, bytes, type->scale, err);
    case FC_AVRO_BIG_DECIMAL: return put_big_decimal(text, bytes, err);
    case FC_AVRO_DURATION: put_duration(text, bytes); return FC_OK;
    default: fc_logical_text_uuid(text, bytes); return FC_OK;
    }
}

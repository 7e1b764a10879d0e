#include "formats/avro/logical.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum { DAY_SECONDS = 86400, UUID_BYTES = 16, DURATION_BYTES = 12 };

/* 0000-01-01 and 9999-12-31 as days since 1970: the dates that SQLite reads. */
enum { FIRST_DAY = -719528, LAST_DAY = 2932896 };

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

static void put(fc_avro_text *text, char c) {
    text->data[text->size++] = c;
}

/* With zeros in front, up to `width`. */
static void put_number(fc_avro_text *text, uint64_t number, int width) {
    char digits[sizeof "18446744073709551615"];
    int count = 0;
    for (; number > 0 || count < width; number /= 10)
        digits[count++] = (char)('0' + number % 10);
    while (count > 0)
        put(text, digits[--count]);
}

/* Decimals. */

/* The digits of the magnitude of a big-endian two's complement integer. */
static void put_magnitude(fc_avro_text *text, fc_bytes integer, bool negative) {
    enum { LIMB = 1000000000, LIMB_DIGITS = 9 };
    uint32_t limbs[FC_AVRO_MAX_DECIMAL_BYTES / 3]; /* The lowest first. */
    size_t count = 1;
    limbs[0] = 0;
    for (size_t i = 0; i < integer.size; i++) {
        uint64_t carry =
            negative ? 255U - integer.data[i] + (i + 1 == integer.size) : integer.data[i];
        for (size_t j = 0; j < count; j++, carry /= LIMB) {
            carry += (uint64_t)limbs[j] * 256;
            limbs[j] = (uint32_t)(carry % LIMB);
        }
        if (carry) limbs[count++] = (uint32_t)carry;
    }
    for (size_t j = count; j-- > 0;)
        put_number(text, limbs[j], j + 1 == count ? 1 : LIMB_DIGITS);
}

static fc_status put_decimal(fc_avro_text *text, fc_bytes unscaled, int64_t scale, fc_error *err) {
    if (unscaled.size > FC_AVRO_MAX_DECIMAL_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "a decimal has %zu bytes, but the limit is %d",
                       unscaled.size, FC_AVRO_MAX_DECIMAL_BYTES);
    if (scale < -FC_AVRO_MAX_DECIMAL_SCALE || scale > FC_AVRO_MAX_DECIMAL_SCALE)
        return fc_fail(err, FC_ERR_INPUT, "a decimal's scale must be an integer in [-%d, %d]",
                       FC_AVRO_MAX_DECIMAL_SCALE, FC_AVRO_MAX_DECIMAL_SCALE);
    const bool negative = unscaled.size > 0 && unscaled.data[0] >= 0x80;
    fc_avro_text digits;
    digits.size = 0;
    put_magnitude(&digits, unscaled, negative);
    if (digits.data[0] == '0') scale = FC_MAX(scale, 0);

    const int64_t count = (int64_t)digits.size, point = count - scale;
    if (negative) put(text, '-');
    for (int64_t i = FC_MIN(point - 1, 0); i < FC_MAX(count, point); i++) {
        if (i == point) put(text, '.');
        put(text, (char)(i >= 0 && i < count ? digits.data[i] : '0'));
    }
    return FC_OK;
}

/* Its bytes hold the unscaled value as Avro `bytes`, and then the scale. */
static fc_status put_big_decimal(fc_avro_text *text, fc_bytes bytes, fc_error *err) {
    fc_wire parts = fc_wire_over(bytes);
    const fc_bytes unscaled = fc_wire_get_bytes(&parts);
    const int64_t scale = fc_wire_get_long(&parts);
    if (!fc_wire_finished(&parts)) return fc_fail(err, FC_ERR_INPUT, "a big-decimal is damaged");
    return put_decimal(text, unscaled, scale, err);
}

/* Dates and times. */

static int64_t ticks_per_second(const fc_avro_logical *logical) {
    int64_t ticks = 1;
    for (int i = 0; i < logical->places; i++)
        ticks *= 10;
    return ticks;
}

static bool put_date(fc_avro_text *text, int64_t day) {
    if (day < FIRST_DAY || day > LAST_DAY) return false;
    /* At noon, where no time zone's leap seconds can move the date. */
    struct tm date;
    if (!gmtime_r(&(time_t){day * DAY_SECONDS + DAY_SECONDS / 2}, &date)) return false;
    const int year = date.tm_year + 1900;
    put_number(text, (uint64_t)year, 4);
    put(text, '-');
    put_number(text, (uint64_t)date.tm_mon + 1, 2);
    put(text, '-');
    put_number(text, (uint64_t)date.tm_mday, 2);
    return true;
}

static bool put_time(fc_avro_text *text, const fc_avro_logical *logical, int64_t ticks) {
    const int64_t each = ticks_per_second(logical);
    if (ticks < 0 || ticks / each >= DAY_SECONDS) return false;
    const uint64_t second = (uint64_t)(ticks / each);
    put_number(text, second / 3600, 2);
    put(text, ':');
    put_number(text, second / 60 % 60, 2);
    put(text, ':');
    put_number(text, second % 60, 2);
    put(text, '.');
    put_number(text, (uint64_t)(ticks % each), logical->places);
    return true;
}

static bool put_timestamp(fc_avro_text *text, const fc_avro_logical *logical, int64_t ticks) {
    const int64_t each_day = ticks_per_second(logical) * DAY_SECONDS, rest = ticks % each_day;
    if (!put_date(text, ticks / each_day - (rest < 0))) return false;
    put(text, ' ');
    put_time(text, logical, rest < 0 ? rest + each_day : rest);
    if (logical->meaning == FC_AVRO_TIMESTAMP) put(text, 'Z');
    return true;
}

static fc_status put_moment(fc_avro_text *text, const fc_avro_logical *logical, int64_t number,
                            fc_error *err) {
    const bool is_time = logical->meaning == FC_AVRO_TIME;
    if (is_time                            ? put_time(text, logical, number)
        : logical->meaning == FC_AVRO_DATE ? put_date(text, number)
                                           : put_timestamp(text, logical, number))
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

static void put_uuid(fc_avro_text *text, fc_bytes bytes) {
    static const char hex[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) put(text, '-');
        put(text, hex[bytes.data[i] >> 4]);
        put(text, hex[bytes.data[i] & 15]);
    }
}

fc_status fc_avro_logical_read(const fc_avro_type *type, fc_wire *in, fc_avro_text *text,
                               fc_error *err) {
    text->size = 0;
    if (!fc_avro_is_binary(type)) return put_moment(text, type->logical, fc_wire_get_long(in), err);
    const fc_bytes bytes = fc_avro_get_binary(type, in);
    switch (type->logical->meaning) {
    case FC_AVRO_DECIMAL: return put_decimal(text, bytes, type->scale, err);
    case FC_AVRO_BIG_DECIMAL: return put_big_decimal(text, bytes, err);
    case FC_AVRO_DURATION: put_duration(text, bytes); return FC_OK;
    default: put_uuid(text, bytes); return FC_OK;
    }
}

#include "formats/logical_text.h"

#include "base/memory.h"

#include <time.h>

enum { DAY_SECONDS = 86400 };

/* 0000-01-01 and 9999-12-31 as days since 1970: the dates that SQLite reads. */
enum { FIRST_DAY = -719528, LAST_DAY = 2932896 };

static void put(fc_logical_text *text, char c) {
    text->data[text->size++] = c;
}

/* With zeros in front, up to `width`. */
static void put_number(fc_logical_text *text, uint64_t number, int width) {
    char digits[sizeof "18446744073709551615"];
    int count = 0;
    for (; number > 0 || count < width; number /= 10)
        digits[count++] = (char)('0' + number % 10);
    while (count > 0)
        put(text, digits[--count]);
}

/* Decimals. */

/* The digits of the magnitude of a big-endian two's complement integer. */
static void put_magnitude(fc_logical_text *text, fc_bytes integer, bool negative) {
    enum { LIMB = 1000000000, LIMB_DIGITS = 9 };
    uint32_t limbs[FC_MAX_DECIMAL_BYTES / 3]; /* The lowest first. */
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

fc_status fc_logical_text_decimal(fc_logical_text *text, fc_bytes unscaled, int64_t scale,
                                  fc_error *err) {
    if (unscaled.size > FC_MAX_DECIMAL_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "a decimal has %zu bytes, but the limit is %d",
                       unscaled.size, FC_MAX_DECIMAL_BYTES);
    if (scale < -FC_MAX_DECIMAL_SCALE || scale > FC_MAX_DECIMAL_SCALE)
        return fc_fail(err, FC_ERR_INPUT, "a decimal's scale must be an integer in [-%d, %d]",
                       FC_MAX_DECIMAL_SCALE, FC_MAX_DECIMAL_SCALE);
    const bool negative = unscaled.size > 0 && unscaled.data[0] >= 0x80;
    fc_logical_text digits;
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

/* Dates and times. */

static int64_t ticks_per_second(int places) {
    int64_t ticks = 1;
    for (int i = 0; i < places; i++)
        ticks *= 10;
    return ticks;
}

bool fc_logical_text_date(fc_logical_text *text, int64_t day) {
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

bool fc_logical_text_time(fc_logical_text *text, int64_t ticks, int places) {
    const int64_t each = ticks_per_second(places);
    if (ticks < 0 || ticks / each >= DAY_SECONDS) return false;
    const uint64_t second = (uint64_t)(ticks / each);
    put_number(text, second / 3600, 2);
    put(text, ':');
    put_number(text, second / 60 % 60, 2);
    put(text, ':');
    put_number(text, second % 60, 2);
    if (places) put(text, '.');
    put_number(text, (uint64_t)(ticks % each), places);
    return true;
}

bool fc_logical_text_timestamp(fc_logical_text *text, int64_t ticks, int places, bool is_utc) {
    const int64_t each_day = ticks_per_second(places) * DAY_SECONDS, rest = ticks % each_day;
    if (!fc_logical_text_date(text, ticks / each_day - (rest < 0))) return false;
    put(text, ' ');
    fc_logical_text_time(text, rest < 0 ? rest + each_day : rest, places);
    if (is_utc) put(text, 'Z');
    return true;
}

void fc_logical_text_uuid(fc_logical_text *text, fc_bytes bytes) {
    static const char hex[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) put(text, '-');
        put(text, hex[bytes.data[i] >> 4]);
        put(text, hex[bytes.data[i] & 15]);
    }
}

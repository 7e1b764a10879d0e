/* Whole numbers as decimal text, eight digits at a time. */
#ifndef FC_FORMATS_DIGITS_H
#define FC_FORMATS_DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* The functions below may write anywhere within so many bytes. */
#define FC_DIGITS_ROOM 24

/* A digit in each byte, the first in the lowest. Each step divides all its lanes at once, by
 * multiplying. */
static inline uint64_t fc_digits_of(uint32_t below_1e8) {
    const uint64_t fours = below_1e8 / 10000 | (uint64_t)(below_1e8 % 10000) << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x7F0000007F);
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    return tens | (twos - 10 * tens) << 8;
}

/* The reverse. */
static inline uint32_t fc_digits_value(uint64_t digits) {
    const uint64_t twos = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    const uint64_t fours = (twos * 100 + (twos >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    return (uint32_t)(fours * 10000 + (fours >> 32));
}

/* The last digit does not count. */
static inline unsigned fc_digits_first_zeros(uint64_t digits) {
    return (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
}

static inline char *fc_digits_put(uint64_t digits, unsigned skipped, char *at) {
    const uint64_t text = htole64(digits >> 8 * skipped | UINT64_MAX / 255 * '0');
    memcpy(at, &text, sizeof text);
    return at + sizeof text - skipped;
}

static inline char *fc_digits_write_short(uint32_t below_1e8, char *at) {
    const uint64_t digits = fc_digits_of(below_1e8);
    return fc_digits_put(digits, fc_digits_first_zeros(digits), at);
}

/* These two give the end of the text. */
static inline char *fc_digits_write(uint64_t value, char *at) {
    const uint64_t unit = 100000000, high = value / unit;
    if (value < unit) return fc_digits_write_short((uint32_t)value, at);
    if (high < unit)
        at = fc_digits_write_short((uint32_t)high, at);
    else
        at = fc_digits_put(fc_digits_of((uint32_t)(high % unit)), 0,
                           fc_digits_write_short((uint32_t)(high / unit), at));
    return fc_digits_put(fc_digits_of((uint32_t)(value % unit)), 0, at);
}

static inline char *fc_digits_write_signed(int64_t value, char *at) {
    *at = '-';
    return fc_digits_write(value < 0 ? -(uint64_t)value : (uint64_t)value, at + (value < 0));
}

#endif

#include "support/support.h"

#include "base/random.h"
#include "formats/number.h"
#include "values/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static bool parse(const char *text, fc_dtype dtype, void *element) {
    return fc_number_read(fc_bytes_of(text), true, dtype, element);
}

static void numbers_read_and_print_as_listed(void **state) {
    static const struct {
        fc_dtype dtype;
        const char *text, *printed; /* NULL if refused. */
    } cases[] = {
        {FC_INT64, "9223372036854775807", "9223372036854775807"},
        {FC_INT64, "9223372036854775808", NULL},
        {FC_INT64, "-9223372036854775808", "-9223372036854775808"},
        {FC_INT64, "-9223372036854775809", NULL},
        {FC_UINT64, "18446744073709551615.000", "18446744073709551615"},
        {FC_UINT64, "18446744073709551616", NULL},
        {FC_UINT64, "18446744073709551620", NULL},
        {FC_UINT8, "-0", "0"},
        {FC_UINT8, "-1", NULL},
        {FC_INT32, "1.5e3", "1500"},
        {FC_INT32, "1.00000000000000000000000001", NULL},
        {FC_INT32, "1e999999999999", NULL},
        {FC_FLOAT64, "4", "4.0"},
        {FC_FLOAT64, "-0", "-0.0"},
        {FC_FLOAT64, "1e15", "1000000000000000.0"},
        {FC_FLOAT64, "1e16", "1e+16"},
        {FC_FLOAT64, "1e-4", "0.0001"},
        {FC_FLOAT64, "1.5e-5", "1.5e-05"},
        {FC_FLOAT64, "1e23", "1e+23"},
        {FC_FLOAT64, "4.9e-324", "5e-324"},
        {FC_FLOAT64, "1e-999", "0.0"},
        {FC_FLOAT64, "1.7976931348623157e308", "1.7976931348623157e+308"},
        {FC_FLOAT64, "1.8e308", NULL},
        {FC_FLOAT64, "9007199254740993", "9007199254740992.0"},
        {FC_FLOAT64, "9007199254740993.000000000000001", "9007199254740994.0"},
        {FC_FLOAT64, ".", NULL},
        {FC_FLOAT64, "1e", NULL},
        {FC_FLOAT32, "0.1", "0.1"},
        {FC_FLOAT32, "1e39", NULL},
        /* Just above a midpoint, which rounding by way of a double would miss. */
        {FC_FLOAT32, "16777217.0000000001", "16777218.0"},
        {FC_FLOAT32, "16777217.00000000000000000000001", "16777218.0"},
        {FC_FLOAT16, "2049.00000000000000000000001", "2050.0"},
        {FC_FLOAT16, "2049", "2048.0"},
        {FC_FLOAT16, "65520", NULL},
        {FC_BFLOAT16, "3.14159", "3.14"},
    };
    (void)state;
    fc_buffer text = {0};
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        uint64_t element;
        const bool read = parse(cases[i].text, cases[i].dtype, &element);
        text.size = 0;
        if (read) fc_number_write(cases[i].dtype, &element, false, &text);
        if (strcmp(fc_buffer_text(&text), cases[i].printed ? cases[i].printed : "") != 0)
            fail_with("%s gave \"%s\"", cases[i].text, fc_buffer_text(&text));
    }
    fc_buffer_free(&text);
}

static double by_libc(const char *text, fc_dtype dtype) {
    return dtype == FC_FLOAT32 ? strtof(text, NULL) : strtod(text, NULL);
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        if (*text == '.') continue;
        count++;
        zeros = *text == '0' ? zeros + 1 : 0;
    }
    return count - zeros;
}

static void check_printing(fc_dtype dtype, const void *element, fc_buffer *out) {
    const double value = fc_scalar_to_double(dtype, element);
    if (!isfinite(value) || value == 0) return;
    out->size = 0;
    fc_number_write(dtype, element, false, out);
    const char *text = fc_buffer_text(out);
    if (by_libc(text, dtype) != value) fail_with("%a printed as %s", value, text);

    char other[64];
    const int digits = significant_digits(text);
    snprintf(other, sizeof other, "%.*e", digits - 2, value);
    if (digits > 1 && by_libc(other, dtype) == value)
        fail_with("%s is shorter than %s", other, text);
    snprintf(other, sizeof other, "%.*e", digits - 1, value);
    if (by_libc(other, dtype) == value && strtold(other, NULL) != strtold(text, NULL))
        fail_with("%s is nearer than %s", other, text);
}

static void floats_print_as_the_shortest_text_that_libc_reads_back(void **state) {
    (void)state;
    fc_random random = {1};
    fc_buffer text = {0};
    for (int i = 0; i < 30000; i++) {
        const uint64_t bits = fc_random_next(&random);
        const double everyday = (double)(bits >> 40) / 1000, power = ldexp(1, i % 2098 - 1074);
        check_printing(FC_FLOAT64, &bits, &text);
        check_printing(FC_FLOAT32, &bits, &text);
        check_printing(FC_FLOAT64, i < 2098 ? &power : &everyday, &text);
        check_printing(FC_FLOAT32, &(float){i < 2098 ? (float)power : (float)everyday}, &text);
    }
    fc_buffer_free(&text);
}

static void integers_print_as_in_libc(void **state) {
    (void)state;
    fc_random random = {3};
    fc_buffer text = {0};
    uint64_t power = 1;
    for (int i = 0; i < 30000; i++) {
        uint64_t value = fc_random_next(&random) >> i % 64;
        if (i < 40) value = power - (uint64_t)(i % 2);
        if (i < 40 && i % 2) power *= 10;
        const int64_t negative = i == 40 ? INT64_MIN : (int64_t)-value;
        char expected[64];
        snprintf(expected, sizeof expected, "%" PRIu64 "%" PRId64, value, negative);
        text.size = 0;
        fc_number_write(FC_UINT64, &value, false, &text);
        fc_number_write(FC_INT64, &negative, false, &text);
        assert_string_equal(fc_buffer_text(&text), expected);
    }
    fc_buffer_free(&text);
}

static void decimals_round_as_in_libc(void **state) {
    (void)state;
    fc_random random = {2};
    for (int i = 0; i < 100000; i++) {
        char text[80];
        const uint64_t whole = fc_random_next(&random) >> fc_random_below(&random, 64);
        const uint64_t fraction = i % 3 ? 0 : fc_random_next(&random) >> (i % 64);
        const int range = i % 2 ? 345 : 30;
        snprintf(text, sizeof text, "%" PRIu64 ".%.0" PRIu64 "e%d", whole, fraction,
                 (int)fc_random_below(&random, 2 * (uint64_t)range) - range);
        for (fc_dtype dtype = FC_FLOAT32; dtype <= FC_FLOAT64; dtype++) {
            uint64_t element;
            const double got =
                parse(text, dtype, &element) ? fc_scalar_to_double(dtype, &element) : INFINITY;
            if (got != by_libc(text, dtype)) fail_with("%s read as %a", text, got);
        }
    }
}

static void every_16_bit_float_reads_back(void **state) {
    (void)state;
    fc_buffer text = {0};
    for (uint32_t i = 0; i < 2 * 65536; i++) {
        const fc_dtype dtype = i >> 16 ? FC_BFLOAT16 : FC_FLOAT16;
        uint16_t bits = (uint16_t)i, again = 0;
        if (!isfinite(fc_scalar_to_double(dtype, &bits))) continue;
        text.size = 0;
        fc_number_write(dtype, &bits, false, &text);
        assert_true(parse(fc_buffer_text(&text), dtype, &again));
        assert_int_equal(again, bits);
    }
    fc_buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_read_and_print_as_listed),
        cmocka_unit_test(floats_print_as_the_shortest_text_that_libc_reads_back),
        cmocka_unit_test(integers_print_as_in_libc),
        cmocka_unit_test(decimals_round_as_in_libc),
        cmocka_unit_test(every_16_bit_float_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

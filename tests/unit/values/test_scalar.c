#include "support/support.h"
#include "values/half.h"
#include "values/scalar.h"

#include <math.h>

static void numbers_fit_or_are_refused(void **state) {
    static const struct {
        fc_dtype dtype;
        bool fits;
        double value, stored;
    } cases[] = {
        {FC_BOOL, true, 1, 1},
        {FC_BOOL, false, 2, 0},
        {FC_BOOL, false, -1, 0},
        {FC_INT8, true, -128, -128},
        {FC_INT8, false, -129, 0},
        {FC_INT8, false, 128, 0},
        {FC_UINT16, true, 65535, 65535},
        {FC_UINT16, false, 65536, 0},
        {FC_INT32, false, 0.5, 0},
        {FC_INT32, false, NAN, 0},
        {FC_INT64, true, -0x1p63, -0x1p63},
        {FC_INT64, false, 0x1p63, 0},
        {FC_UINT64, true, 0x1p63, 0x1p63},
        {FC_UINT64, false, 0x1p64, 0},
        {FC_FLOAT16, true, 65519, 65504},
        {FC_FLOAT16, false, 65520, 0},
        {FC_FLOAT16, true, 0x1p-24, 0x1p-24},
        {FC_FLOAT16, true, INFINITY, INFINITY},
        {FC_BFLOAT16, true, 257, 256},
        {FC_FLOAT32, false, 1e39, 0},
        {FC_STR, false, 1, 0},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        uint8_t bytes[9];
        const bool fits = fc_scalar_from_double(cases[i].dtype, cases[i].value, bytes + 1);
        if (fits != cases[i].fits ||
            (fits && fc_scalar_to_double(cases[i].dtype, bytes + 1) != cases[i].stored))
            fail_with("%g as %s", cases[i].value, fc_dtype_name(cases[i].dtype));
    }
}

static void a_large_integer_is_rounded_once(void **state) {
    (void)state;
    float value;
    const int64_t just_above_a_tie = (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1;
    assert_true(fc_scalar_from_int64(FC_FLOAT32, -just_above_a_tie, &value));
    assert_true(value == -(0x1p60F + 0x1p37F));
}

static void check_rounding(float (*widen)(uint16_t), uint16_t (*narrow)(double), uint16_t largest) {
    for (uint16_t bits = 0; bits < largest; bits++) {
        const double low = widen(bits), middle = (low + widen(bits + 1)) / 2;
        assert_int_equal(narrow(-low), bits | 0x8000);
        assert_int_equal(narrow(nextafter(middle, 0)), bits);
        assert_int_equal(narrow(middle), bits + bits % 2);
        assert_int_equal(narrow(nextafter(middle, INFINITY)), bits + 1);
    }
    assert_true(isinf(widen(largest + 1)) && isnan(widen(narrow(NAN))));
}

static void every_half_float_rounds_to_nearest_even(void **state) {
    (void)state;
    assert_true(fc_float16_widen(0x3C00) == 1 && fc_bfloat16_widen(0xC040) == -3);
    check_rounding(fc_float16_widen, fc_float16_narrow, 0x7BFF);
    check_rounding(fc_bfloat16_widen, fc_bfloat16_narrow, 0x7F7F);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_fit_or_are_refused),
        cmocka_unit_test(a_large_integer_is_rounded_once),
        cmocka_unit_test(every_half_float_rounds_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

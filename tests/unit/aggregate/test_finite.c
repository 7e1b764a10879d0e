#include "support/support.h"

#include "aggregate/finite.h"
#include "formats/json/value.h"

static fc_column *parse(const char *type_text, const char *json) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_parse(type_text, &type, &err));
    fc_column *column = fc_column_new(type);
    fc_type_free(type);
    assert_ok(fc_json_read_value(fc_bytes_of(json), column, &err));
    return column;
}

static void only_numbers_that_were_finite_must_stay_so(void **state) {
    static const struct {
        const char *type, *before, *after, *field; /* NULL if it passes. */
    } cases[] = {
        {"float64", "1", "1e308", NULL},
        {"float64", "1", "Infinity", "\"state\""},
        {"float64", "NaN", "Infinity", NULL},
        {"float16[2]", "[1, 2]", "[1, NaN]", "\"state\""},
        {"bfloat16[2]", "[1, 2]", "[-Infinity, 2]", "\"state\""},
        {"complex64", "[1, 2]", "[1, NaN]", "\"state\""},
        {"float32[2]", "[Infinity, 2]", "[Infinity, 3]", NULL},
        {"float32[2]", "[Infinity, 2]", "[1, Infinity]", "\"state\""},
        {"float32[?]", "[Infinity]", "[1, Infinity]", NULL},
        {"float32[?]", "[Infinity]", "[NaN, Infinity]", "\"state\""},
        {"<str,int64,<w=float32>*>", "[\"a\", 1, []]", "[\"b\", 2, [{\"w\": NaN}]]",
         "\"state._2.w\""},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        fc_column *before = parse(cases[i].type, cases[i].before);
        fc_column *after = parse(cases[i].type, cases[i].after);
        if (cases[i].field)
            assert_fails(fc_state_check_finite(before, after, "state", &err), FC_ERR_COMPUTE,
                         cases[i].field);
        else
            assert_ok(fc_state_check_finite(before, after, "state", &err));
        fc_column_free(before);
        fc_column_free(after);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_numbers_that_were_finite_must_stay_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

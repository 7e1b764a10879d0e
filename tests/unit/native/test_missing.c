/* Missing values in native computations, in a child and in this process. */
#include "rig.h"

#include "support/random_values.h"

static rig new_rig(void **state, char *library) {
    return (rig){.policy.in_process = *(bool *)*state, .spec.library_path = library};
}

static void the_documented_example_works(void **state) {
    rig r = new_rig(state, MISSING_PLUGIN);
    rig_open(&r, "(<age=int32?>* -> int32?)", "oldest");
    rig_argument(&r, 0, "<int32?>*", "[[[-4],[null],[-3]], [[null]], [], [[0]]]", false);
    assert_string_equal(rig_outcomes(&r), "-3 | null | null | 0");
    rig_argument(&r, 0, "<int32>*", "[[[1],[2]]]", false);
    assert_string_equal(rig_outcomes(&r), "2");
    rig_close(&r);
}

static void any_stretch_of_rows_comes_back_equal(void **state) {
    static const char *const types[] = {"<int8?,str?>*", "<int8[3]?,str[2]?>*",
                                        "<int8[?,2]?,str[?]?>*", "<'int8'(shape=None)?,str[0]?>*"};
    fc_random random = {1};
    for (size_t i = 0; i < FC_COUNT_OF(types); i++) {
        rig r = new_rig(state, MISSING_PLUGIN);
        char *signature = fc_format("(%s -> %s)", types[i], types[i]);
        rig_open(&r, signature, "copy");
        fc_column *rows = r.arguments[0] = fc_test_new_column(types[i]);
        r.calls.argument_count = 1;
        for (int trial = 0; trial < 50; trial++) {
            fc_column_truncate(rows, 0);
            fc_random_rows(&random, rows, 1 + fc_random_below(&random, 8));
            const size_t first = fc_random_below(&random, rows->rows);
            r.calls.arguments[0] = (fc_argument){.column = rows, .first = first};
            r.calls.count = 1 + fc_random_below(&random, rows->rows - first);
            rig_map(&r);
            assert_int_equal(r.results->rows, r.calls.count);
            for (size_t call = 0; call < r.calls.count; call++)
                if (!fc_column_rows_equal(r.results, call, rows, first + call))
                    fail_with("%s, trial %d", types[i], trial);
        }
        rig_close(&r);
        free(signature);
    }
}

static void misuse_fails_the_call(void **state) {
    static const char *const outcomes[] = {
        "{\"a\":2,\"b\":[null,null]}",
        "!parameter._1[]: a missing value was read; ask fc_in_is_missing first",
        "!parameter._2: a missing value was read",
        "!parameter._1[]: index 2 is not below 2",
        "!parameter: used as a tensor",
        "!parameter._2: used as float32, but its type is int8[?]?",
        "!result.a: the value is missing, but the type is int32; declare it as int32?",
        "!result.b[]: written before an earlier value",
        "!result.b[]: made missing while half written",
        "!result.b[]: written twice",
    };
    rig r = new_rig(state, MISSING_PLUGIN);
    rig_open(&r, "(<int32,str?*,int8[?]?> -> <a=int32,b=str[2]?*>)", "misuse");
    rig_argument(&r, 1, "str?*", "[[\"ab\",null]]", true);
    rig_argument(&r, 2, "int8[3]?", "[null]", true);
    for (size_t i = 0; i < FC_COUNT_OF(outcomes); i++) {
        char *number = fc_format("[%zu]", i);
        rig_argument(&r, 0, "int32", number, false);
        const char *got = rig_outcomes(&r);
        if (strncmp(got, outcomes[i], strlen(outcomes[i])) != 0) fail_with("%zu: %s", i, got);
        free(number);
    }
    rig_close(&r);
}

static void a_library_of_version_1_never_takes_a_missing_value_for_zero(void **state) {
    rig r = new_rig(state, PLUGIN_V1);
    rig_open(&r,
             "(<limit=float32,readings=<degrees=float32?,str?>*> -> <mean=float32?,over=int32>)",
             "score");
    rig_argument(&r, 0, "float32", "[20]", true);
    rig_argument(&r, 1, "<float32?,str?>*",
                 "[[[19,null],[22,null]], [[1,\"\"],[null,\"\"]], [[3,\"\"]]]", false);
    assert_string_equal(
        rig_outcomes(&r),
        "{\"mean\":20.5,\"over\":1} | !parameter.readings[].degrees: a missing value "
        "was read; ask fc_in_is_missing first, or read it through fc_in_or_zeros | "
        "{\"mean\":3.0,\"over\":0}");
    rig_close(&r);
}

int main(void) {
    int failed = 0;
    for (int mode = 0; mode < 2; mode++) {
        bool in_process = mode;
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(the_documented_example_works, &in_process),
            cmocka_unit_test_prestate(any_stretch_of_rows_comes_back_equal, &in_process),
            cmocka_unit_test_prestate(misuse_fails_the_call, &in_process),
            cmocka_unit_test_prestate(a_library_of_version_1_never_takes_a_missing_value_for_zero,
                                      &in_process),
        };
        failed += cmocka_run_group_tests_name(mode ? "in process" : "hosted", tests, NULL, NULL);
    }
    return failed;
}

/* What a computation sees and may do, which is the same in a child and in this process. */
#include "rig.h"

#include "base/random.h"

typedef struct mode {
    const char *name;
    bool in_process;
    char *library;
} mode;

static rig new_rig(void **state) {
    const mode *how = *state;
    return (rig){.policy.in_process = how->in_process, .spec.library_path = how->library};
}

static void the_documented_example_works(void **state) {
    rig r = new_rig(state);
    rig_open(&r, "(<limit=float32,readings=<degrees=float32>*> -> <mean=float32,over=int32>)",
             "score");
    rig_argument(&r, 0, "float32", "[0, 20]", true);
    r.calls.arguments[0].first = 1;
    rig_argument(&r, 1, "<float32>*", "[[[19],[22]], [], [[1.5]]]", false);
    assert_string_equal(rig_outcomes(&r), "{\"mean\":20.5,\"over\":1} | !there are no readings | "
                                          "{\"mean\":1.5,\"over\":0}");
    rig_close(&r);
}

#define NESTED "<grid=float32[?,?],rows=<tags=str[?]>*,pairs=int32[2]*>"

static void append_list(fc_buffer *out, fc_random *random, const char *format) {
    fc_buffer_append_text(out, "[");
    for (uint64_t left = fc_random_below(random, 4); left > 0; left--) {
        fc_buffer_printf(out, format, (int)fc_random_below(random, 1000));
        if (left > 1) fc_buffer_append_text(out, ",");
    }
    fc_buffer_append_text(out, "]");
}

static void append_nested(fc_buffer *out, fc_random *random) {
    fc_buffer_append_text(out, "{\"grid\":[");
    append_list(out, random, "%d.5");
    fc_buffer_append_text(out, "],\"rows\":[");
    for (uint64_t left = fc_random_below(random, 4); left > 0; left--) {
        fc_buffer_append_text(out, "{\"tags\":");
        append_list(out, random, "\"t%d\"");
        fc_buffer_append_text(out, left > 1 ? "}," : "}");
    }
    fc_buffer_append_text(out, "],\"pairs\":");
    append_list(out, random, "[%d,-1]");
    fc_buffer_append_text(out, "}");
}

static void any_stretch_of_nested_values_comes_back_equal(void **state) {
    rig r = new_rig(state);
    rig_open(&r, "(" NESTED " -> " NESTED ")", "copy");
    fc_random random = {1};
    for (int trial = 0; trial < 50; trial++) {
        const size_t rows = 1 + fc_random_below(&random, 40);
        fc_buffer json = {0};
        for (size_t i = 0; i < rows; i++) {
            fc_buffer_append_text(&json, i ? "," : "[");
            append_nested(&json, &random);
        }
        fc_buffer_append_text(&json, "]");
        rig_argument(&r, 0, NESTED, fc_buffer_text(&json), false);
        fc_buffer_free(&json);
        const size_t first = r.calls.arguments[0].first = fc_random_below(&random, rows);
        r.calls.count = 1 + fc_random_below(&random, rows - first);
        rig_map(&r);
        assert_int_equal(r.results->rows, r.calls.count);
        for (size_t i = 0; i < r.calls.count; i++)
            assert_true(fc_column_rows_equal(r.results, i, r.calls.arguments[0].column, first + i));
    }
    rig_close(&r);
}

static void a_call_knows_its_round_and_seed(void **state) {
    rig r = new_rig(state);
    rig_open(&r, "( -> int64)", "stamp");
    r.calls = (fc_calls){.count = 3, .round = 4, .seeds = (uint64_t[]){7, 8, 9}};
    assert_string_equal(rig_outcomes(&r), "4007 | 4008 | 4009");
    r.calls.seeds = NULL;
    assert_string_equal(rig_outcomes(&r), "4000 | 4000 | 4000");
    rig_close(&r);
}

static void misuse_fails_only_that_call(void **state) {
    static const char *const causes[] = {
        "!parameter: used as float32, but its type is int32",
        "!parameter: used as a sequence, but its type is int32",
        "!result: no field \"d\" in <a=int32,b=float32[?],c=int32*>",
        "!result: no field 3 in",
        "!result.c[]: index 2 is not below 2",
        "!result.b: float32[?] leaves the shape open",
        "!result.b: ",
        "!result.a: written twice",
        "!result.c[]: written before an earlier value",
        "!result.c[]: was not written",
        "more elements are too many",
        "is over 2 GiB",
        "!seed 1 was asked for",
        "!result.a: used as str",
        "[2Jgone",
    };
    rig r = new_rig(state);
    rig_open(&r, "(int32 -> <a=int32,b=float32[?],c=int32*>)", "misuse");
    for (size_t i = 0; i < FC_COUNT_OF(causes); i++) {
        char *rows = fc_format("[0,%zu,0]", i + 1);
        rig_argument(&r, 0, "int32", rows, false);
        free(rows);
        const char *got = rig_outcomes(&r);
        if (!strstr(got, causes[i]) || strchr(got, '\033') || r.results->rows != 2 ||
            !strstr(got, "\"c\":[0,8]} | !") || !fc_column_rows_equal(r.results, 0, r.results, 1))
            fail_with("case %zu: %s", i + 1, got);
    }
    rig_close(&r);
}

static void open_repeat(rig *r, const char *counts) {
    rig_open(r, "(<int32,int32> -> int32*)", "repeat");
    rig_argument(r, 0, "int32", "[5]", true);
    rig_argument(r, 1, "int32", counts, false);
}

static void a_shard_is_passed_whole_until_it_fails(void **state) {
    rig r = new_rig(state);
    open_repeat(&r, "[1,0,2]");
    assert_string_equal(rig_outcomes(&r), "[105] | [] | [105,105]");
    rig_argument(&r, 1, "int32", "[1,-1,2]", false);
    assert_string_equal(rig_outcomes(&r), "[5] | !refused | [5,5]");
    r.calls.stop_at_failure = true;
    assert_string_equal(rig_outcomes(&r), "[5] | !refused");
    rig_close(&r);
}

static void the_budget_stops_a_batch_at_the_call_that_passes_it(void **state) {
    static const int counts[] = {3, 0, 9, 1, 1, 0, 4, 2, 7, 0, 0, 5, 1, 30, 2, 1, 1, 6, 0, 3};
    for (int failing = 0; failing < 2; failing++) {
        fc_buffer json = {0};
        for (size_t i = 0; i < FC_COUNT_OF(counts); i++)
            fc_buffer_printf(&json, "%c%d", i ? ',' : '[', failing && !counts[i] ? -1 : counts[i]);
        fc_buffer_append_text(&json, "]");
        rig r = new_rig(state);
        open_repeat(&r, fc_buffer_text(&json));
        for (r.calls.byte_budget = 1; r.calls.byte_budget < 480; r.calls.byte_budget++) {
            size_t calls = 0;
            for (size_t bytes = 0; calls < FC_COUNT_OF(counts) && bytes <= r.calls.byte_budget;
                 calls++)
                if (counts[calls] || !failing) bytes += sizeof(size_t) + 4 * (size_t)counts[calls];
            assert_int_equal(rig_map(&r), calls);
        }
        rig_close(&r);
        fc_buffer_free(&json);
    }
}

int main(void) {
    int failed = 0;
    mode modes[] = {{"hosted", false, PLUGIN},
                    {"in process", true, PLUGIN},
                    {"built for version 1", false, PLUGIN_V1}};
    for (mode *how = modes; how < modes + FC_COUNT_OF(modes); how++) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(the_documented_example_works, how),
            cmocka_unit_test_prestate(any_stretch_of_nested_values_comes_back_equal, how),
            cmocka_unit_test_prestate(a_call_knows_its_round_and_seed, how),
            cmocka_unit_test_prestate(misuse_fails_only_that_call, how),
            cmocka_unit_test_prestate(a_shard_is_passed_whole_until_it_fails, how),
            cmocka_unit_test_prestate(the_budget_stops_a_batch_at_the_call_that_passes_it, how),
        };
        failed += cmocka_run_group_tests_name(how->name, tests, NULL, NULL);
    }
    return failed;
}

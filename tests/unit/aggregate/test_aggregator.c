#include "aggregate/aggregator.h"
#include "base/file.h"
#include "formats/json/value.h"
#include "support/random_values.h"
#include "support/support.h"

#include <math.h>

/* A part that gives a constant, or else computes on int32 as `apply` describes. */
typedef struct fake_part {
    fc_computation computation;
    fc_computation_spec spec;
    fc_part part;
    const char *constant;
} fake_part;

typedef struct rig {
    fc_job job;
    fc_step step;
    fc_fold_spec fold;
    fc_program program;
    fake_part parts[FC_PART_COUNT];
    fc_aggregator *aggregator;
    fc_column *results;
    fc_buffer log; /* Failures, and then the report or an error. */
} rig;

/* The decimal digits of the result spell out the order of the calls. */
static int32_t apply(fc_part part, const int32_t *x) {
    if (part == FC_PART_REPORT) return -x[0];
    return x[0] * (part == FC_PART_MERGE ? 1000 : 10) + x[1];
}

static fc_status map(fc_computation *self, const fc_calls *calls, fc_column *results,
                     fc_failures *failures, size_t *done, fc_error *err) {
    const fake_part *fake = (fake_part *)self;
    *done = 1;
    if (fake->constant) return fc_json_read_value(fc_bytes_of(fake->constant), results, err);
    int32_t x[FC_MAX_ARGUMENTS] = {0};
    for (size_t i = 0; i < calls->argument_count; i++)
        x[i] = *(const int32_t *)fc_column_elements(calls->arguments[i].column,
                                                    calls->arguments[i].first);
    if (x[1] < 0) {
        fc_failures_add(failures, 0, "negative");
    } else {
        *(int32_t *)fc_column_add_elements(results, 1) = apply(fake->part, x);
        fc_column_end_row(results);
    }
    return FC_OK;
}

static void add_part(rig *r, fc_part part, const char *type, const char *constant) {
    static const char *const names[FC_PART_COUNT] = {
        [FC_PART_ZERO] = "zero",
        [FC_PART_ACCUMULATE] = "accumulate",
        [FC_PART_MERGE] = "merge",
        [FC_PART_REPORT] = "report",
        [FC_PART_SECURE_SUM_BITWIDTH] = "secure_sum_bitwidth",
        [FC_PART_SECURE_SUM_MAX_INPUT] = "secure_sum_max_input",
        [FC_PART_SECURE_MODULAR_SUM_MODULUS] = "secure_modular_sum_modulus"};
    fc_error err;
    r->parts[part] = (fake_part){.computation.map = map, .part = part, .constant = constant};
    assert_ok(fc_type_parse(type, &r->parts[part].spec.type, &err));
    r->step.parts[part] = &r->parts[part].spec;
    r->step.part_names[part] = names[part];
    r->program.opened[0][part] = &r->parts[part].computation;
}

static rig *new_rig(fc_aggregate_kind kind, const char *type) {
    rig *r = fc_alloc(1, sizeof *r);
    r->results = fc_test_new_column(type);
    r->fold.aggregate = kind;
    r->fold.key_fields = kind == FC_AGGREGATE_SUM_BY_KEY;
    r->step = (fc_step){.fold = &r->fold, .result_type = r->results->type};
    r->job = (fc_job){.steps = &r->step, .step_count = 1};
    static const fc_engine_policy policy = {0};
    r->program.job = &r->job;
    r->program.policy = &policy;
    r->aggregator = fc_aggregator_new(&r->program);
    add_part(r, FC_PART_ZERO, "( -> int32)", "9");
    add_part(r, FC_PART_ACCUMULATE, "(<int32,int32> -> int32)", NULL);
    add_part(r, FC_PART_MERGE, "(<int32,int32> -> int32)", NULL);
    add_part(r, FC_PART_REPORT, "(int32 -> int32)", NULL);
    return r;
}

static void free_rig(rig *r) {
    fc_aggregator_free(r->aggregator);
    for (size_t i = 0; i < FC_PART_COUNT; i++)
        fc_type_free(r->parts[i].spec.type);
    fc_column_free(r->results);
    fc_buffer_free(&r->log);
    free(r);
}

/* `clients` is JSON values parted by spaces. */
static fc_status add(rig *r, fc_aggregator *to, const char *clients, fc_error *err) {
    fc_column_truncate(r->results, 0);
    for (size_t size; (size = strcspn(clients, " ")) > 0; clients += size + (clients[size] != 0))
        if (fc_json_read_value((fc_bytes){(const uint8_t *)clients, size}, r->results, err) !=
            FC_OK)
            fail_with("%s", err->message);
    fc_failures failures = {0};
    const fc_status status = fc_aggregator_add(to, r->results, &failures, err);
    for (size_t i = 0; i < failures.count; i++)
        fc_buffer_printf(&r->log, "%zu: %s; ", fc_failures_position(&failures, i),
                         fc_failures_cause(&failures, i));
    fc_failures_free(&failures);
    return status;
}

static void merge(fc_aggregator *to, fc_aggregator *from) {
    fc_error err;
    fc_pieces bytes = {0};
    fc_aggregator_encode(from, &bytes);
    assert_ok(fc_aggregator_merge(to, fc_pieces_join(&bytes), &err));
    fc_pieces_free(&bytes);
}

static void save_and_restore(rig *r) {
    fc_aggregator *restored = fc_aggregator_new(&r->program);
    merge(restored, r->aggregator);
    fc_aggregator_free(r->aggregator);
    r->aggregator = restored;
}

static void expect(rig *r, const char *clients, const char *outcome) {
    fc_error err;
    const fc_column *report;
    fc_status status = add(r, r->aggregator, clients, &err);
    if (status == FC_OK) {
        save_and_restore(r);
        status = fc_aggregator_report(r->aggregator, &report, &err);
    }
    if (status == FC_OK) {
        fc_json_write_value(report, 0, &r->log);
    } else {
        assert_int_equal(status, FC_ERR_COMPUTE);
        fc_buffer_append_text(&r->log, err.message);
    }
    assert_string_equal(fc_buffer_text(&r->log), outcome);
    r->log.size = 0;
    fc_aggregator_clear(r->aggregator);
}

#define SUM FC_AGGREGATE_SUM
#define MEAN FC_AGGREGATE_MEAN
#define MIN FC_AGGREGATE_MIN
#define MAX FC_AGGREGATE_MAX
#define BY_KEY FC_AGGREGATE_SUM_BY_KEY

static void aggregates_give_their_value_or_name_the_fault(void **state) {
    static const struct {
        fc_aggregate_kind kind;
        const char *type, *clients, *outcome;
    } cases[] = {
        {SUM, "<int32[2],<uint8>>", "", "[[0,0],[0]]"},
        {SUM, "int8", "127 127 -127", "127"},
        {SUM, "<n=int8>", "{\"n\":127} {\"n\":1}",
         "the sum of field \"n\" of the update overflows int8"},
        {SUM, "int64", "-9223372036854775808 -5 5", "-9223372036854775808"},
        {SUM, "int64", "-9223372036854775808 -1", "the sum of the update overflows int64"},
        {SUM, "uint64", "9223372036854775807 9223372036854775807 1", "18446744073709551615"},
        {SUM, "uint64", "9223372036854775807 9223372036854775807 2",
         "the sum of the update overflows uint64"},
        {SUM, "float64", "1e16 1 -1e16 0.5", "0.5"},
        {SUM, "float16", "60000 60000 -60000 -60000 0.5", "0.5"},
        {SUM, "bfloat16", "256 1 -256 0.5 \"NaN\"", "4: the update is not finite; 1.5"},
        {SUM, "float16", "60000 60000", "the sum of the update is not finite in float16"},
        {SUM, "complex64", "[1,2] [0,\"NaN\"] [0.5,0.5]", "1: the update is not finite; [1.5,2.5]"},
        {SUM, "<int32,float32>", "[1,0.5] [2,\"Infinity\"] [4,1]",
         "1: field \"_1\" of the update is not finite; [5,1.5]"},
        {SUM, "int32[?]", "[1,2] [3,4]", "[4,6]"},
        {SUM, "int32[?]", "[1,2] [3]", "clients disagree on the shape of the update: [2] and [1]"},
        {MEAN, "<float32,int32>", "[1,1] [9,-1] [3,3] [7,0]", "1: the weight is negative: -1; 2.5"},
        {MEAN, "<float64,float64>", "[1,\"NaN\"] [\"NaN\",0] [0.5,2]",
         "0: the weight is not finite; 1: the update is not finite; 0.5"},
        {MEAN, "<float32,int32>", "[1,0]", "the total weight is zero, so there is no mean"},
        {BY_KEY, "<str,int32>*", "", "[]"},
        {BY_KEY, "<str,int32>*", "[[\"b\",1],[\"ab\",2]] [] [[\"a\",3],[\"b\",4]]",
         "[[\"a\",3],[\"ab\",2],[\"b\",5]]"},
        {BY_KEY, "<int8,float32>*", "[[1,0.5]] [[2,1],[3,\"NaN\"]] [[-1,1.5]]",
         "1: field \"_1\" of the update is not finite; [[-1,1.5],[1,0.5]]"},
        {BY_KEY, "<bool,<int32[2]>>*", "[[true,[[1,2]]],[false,[[3,4]]],[true,[[5,6]]]]",
         "[[false,[[3,4]]],[true,[[6,8]]]]"},
        {FC_AGGREGATE_CUSTOM, "int32", "", "-9"},
        {MIN, "float32[2]", "[0.0,-0.0] [-0.0,0.0]", "[-0.0,-0.0]"},
        {MAX, "float32[2]", "[0.0,-0.0] [-0.0,0.0]", "[0.0,0.0]"},
        {MAX, "<float16,bfloat16,float64>", "[-2,-1,-3] [-1,-2,-0.5]", "[-1.0,-1.0,-0.5]"},
        {MIN, "<int8,uint8,uint64>", "[-128,255,18446744073709551615] [127,1,9223372036854775808]",
         "[-128,1,9223372036854775808]"},
        {MIN, "float64", "\"NaN\" 2 \"-Infinity\" 3",
         "0: the update is not finite; 2: the update is not finite; 2.0"},
        {MAX, "int32", "", "no client gave an update, so there is no max"},
        {MIN, "int32[?]", "[1] [1,2]", "clients disagree on the shape of the update: [1] and [2]"},
        {MIN, "int32[?]", "[] []", "[]"},
        {FC_AGGREGATE_CUSTOM, "int32", "1 -1 2", "1: accumulate: negative; -912"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        rig *r = new_rig(cases[i].kind, cases[i].type);
        expect(r, cases[i].clients, cases[i].outcome);
        expect(r, cases[i].clients, cases[i].outcome); /* Clearing left nothing behind. */
        free_rig(r);
    }
}

static void custom_shards_merge_in_order(void **state) {
    static const char *const shards[] = {"", "1 2", "-1", "3"};
    (void)state;
    fc_error err;
    rig *r = new_rig(FC_AGGREGATE_CUSTOM, "int32");
    fc_aggregator *shard = fc_aggregator_new(&r->program);
    for (size_t i = 0; i < FC_COUNT_OF(shards); i++) {
        fc_aggregator_clear(shard);
        assert_ok(add(r, shard, shards[i], &err));
        merge(r->aggregator, shard);
    }
    expect(r, "", "0: accumulate: negative; -912093");
    fc_aggregator_free(shard);
    free_rig(r);
}

static rig *new_secure_rig(const char *bitwidth) {
    rig *r = new_rig(FC_AGGREGATE_CUSTOM, "<int32,int32,<int32,int32>,<int8,int8>>");
    r->fold.has_secure_sums = true;
    add_part(r, FC_PART_SECURE_SUM_BITWIDTH, "( -> int32)", bitwidth);
    add_part(r, FC_PART_SECURE_SUM_MAX_INPUT, "( -> <int32,int64>)", "[5,10]");
    add_part(r, FC_PART_SECURE_MODULAR_SUM_MODULUS, "( -> int32)", "100");
    return r;
}

static void secure_sums_check_ranges_and_wrap(void **state) {
    (void)state;
    rig *r = new_secure_rig("3");
    expect(r, "[1,7,[5,10],[120,-1]] [2,7,[0,10],[120,-2]]", "[-912,14,[5,20],[40,97]]");
    expect(r, "[1,8,[0,0],[1,1]] [2,-1,[0,0],[1,1]] [3,1,[6,0],[1,1]] [-4,1,[1,1],[1,1]]",
           "0: the secure_sum_bitwidth input holds 8, which is not in [0, 7]; "
           "1: the secure_sum_bitwidth input holds -1, which is not in [0, 7]; "
           "2: field \"_0\" of the secure_sum input holds 6, which is not in [0, 5]; "
           "3: accumulate: negative; [-9,0,[0,0],[0,0]]");
    free_rig(r);
    r = new_secure_rig("63");
    expect(r, "", "the bitwidth of the secure_sum_bitwidth input is not in [0, 62]");
    free_rig(r);
}

/* fastavro wrote the fixtures, from schemas/accumulator.avsc. */
static void every_version_is_read_and_a_cut_one_refused(void **state) {
    static const struct {
        const char *file;
        fc_aggregate_kind kind;
        size_t key_fields;
        const char *type, *client, *outcome;
    } cases[] = {
        {"v1", BY_KEY, 1, "<str,int64,float32[2]>*", "[[\"a\",1,[0.5,1]],[\"b\",0,[0.5,0.5]]]",
         "[[\"a\",8,[3.5,5.5]],[\"b\",4294967301,[1.5,2.5]]]"},
        {"v2-keys", BY_KEY, 2, "<str,int16,int32>*", "[[\"a\",7,1],[\"a\",-1,2]]",
         "[[\"a\",-1,2],[\"a\",7,11],[\"ab\",-1,20]]"},
        {"v2-max", MAX, 0, "float32[2]", "[1,-3]", "[1.5,-3.0]"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_buffer stored = {0};
        rig *r = new_rig(cases[i].kind, cases[i].type);
        r->fold.key_fields = cases[i].key_fields;
        char *path =
            fc_format(FC_SOURCE_DIR "/tests/fixtures/values/accumulator-%s.bin", cases[i].file);
        assert_ok(fc_file_read(path, FC_KIB, &stored, &err));
        for (size_t size = 0; size < stored.size; size++) {
            assert_int_equal(
                fc_aggregator_merge(r->aggregator, (fc_bytes){stored.data, size}, &err),
                FC_ERR_CORRUPT);
            fc_aggregator_clear(r->aggregator);
        }
        assert_ok(fc_aggregator_merge(r->aggregator, fc_buffer_bytes(&stored), &err));
        expect(r, cases[i].client, cases[i].outcome);
        free(path);
        fc_buffer_free(&stored);
        free_rig(r);
    }
}

enum { KEYS = 300, WIDTH = 19 }; /* Wider than two vectors, and no multiple of one. */

/* Adds a client to the column and, one number at a time, to `totals`. */
static void add_random_client(fc_random *random, fc_column *results, float totals[KEYS][WIDTH]) {
    fc_column *entries = results->children;
    for (size_t left = fc_random_below(random, 20); left > 0; left--) {
        const size_t key = fc_random_below(random, KEYS);
        *(int64_t *)fc_column_add_elements(&entries->children[0], 1) = (int64_t)key << 32;
        float *values = fc_column_add_elements(&entries->children[1], WIDTH);
        for (size_t i = 0; i < WIDTH; i++) {
            const float digits = (float)fc_random_below(random, 2001) - 1000;
            values[i] = ldexpf(digits, (int)fc_random_below(random, 40) - 20);
            totals[key][i] += values[i];
        }
        fc_column_end_row(&entries->children[0]);
        fc_column_end_row(&entries->children[1]);
        fc_column_end_row(entries);
    }
    fc_column_end_row(results);
}

static void sums_match_a_plain_loop_wherever_they_are_saved(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        fc_error err;
        fc_random random = {seed};
        fc_failures failures = {0};
        float totals[KEYS][WIDTH] = {{0}};
        rig *r = new_rig(BY_KEY, "<int64,float32[19]>*");
        for (int batch = 0; batch < 20; batch++) {
            fc_column_truncate(r->results, 0);
            for (size_t left = fc_random_below(&random, 200); left > 0; left--)
                add_random_client(&random, r->results, totals);
            assert_ok(fc_aggregator_add(r->aggregator, r->results, &failures, &err));
            if (fc_random_below(&random, 2)) save_and_restore(r);
        }
        const fc_column *report;
        assert_ok(fc_aggregator_report(r->aggregator, &report, &err));
        assert_int_equal(report->children->rows, KEYS);
        assert_memory_equal(report->children->children[1].data.data, totals, sizeof totals);
        free_rig(r);
    }
}

static void a_mean_is_stored_in_the_size_of_its_model(void **state) {
    (void)state;
    fc_error err;
    fc_failures failures = {0};
    fc_pieces bytes = {0};
    rig *r = new_rig(MEAN, "<value=float32[10000],weight=uint8>");
    memset(fc_column_add_elements(&r->results->children[0], 10000), 0, 40000);
    fc_column_end_row(&r->results->children[0]);
    fc_random_rows(&(fc_random){1}, &r->results->children[1], 1);
    fc_column_end_row(r->results);
    assert_ok(fc_aggregator_add(r->aggregator, r->results, &failures, &err));
    fc_aggregator_encode(r->aggregator, &bytes);
    assert_in_range(fc_pieces_size(&bytes), 40000, 40100);
    fc_pieces_free(&bytes);
    free_rig(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aggregates_give_their_value_or_name_the_fault),
        cmocka_unit_test(custom_shards_merge_in_order),
        cmocka_unit_test(secure_sums_check_ranges_and_wrap),
        cmocka_unit_test(every_version_is_read_and_a_cut_one_refused),
        cmocka_unit_test(sums_match_a_plain_loop_wherever_they_are_saved),
        cmocka_unit_test(a_mean_is_stored_in_the_size_of_its_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

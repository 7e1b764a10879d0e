/* Sums by key that outgrow their memory. */
#include "aggregate/aggregator.h"
#include "formats/json/value.h"
#include "job/privacy.h"
#include "support/random_values.h"
#include "support/support.h"
#include "values/mapped_rows.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

enum { KEYS = 6000, SHARDS = 40, SHARD_KEYS = 500 };

typedef struct rig {
    fc_job job;
    fc_step step;
    fc_fold_spec fold;
    fc_program program;
    fc_column *results;
    fc_aggregator *shard, *all;
} rig;

static rig *new_rig(const char *type, size_t key_fields, fc_privacy_spec *privacy, size_t memory) {
    rig *r = fc_alloc(1, sizeof *r);
    r->results = fc_test_new_column(type);
    r->fold = (fc_fold_spec){
        .aggregate = FC_AGGREGATE_SUM_BY_KEY, .key_fields = key_fields, .privacy = privacy};
    r->step = (fc_step){.fold = &r->fold, .result_type = r->results->type};
    r->job = (fc_job){.steps = &r->step, .step_count = 1};
    r->program = (fc_program){.job = &r->job, .randomness.has_key = true};
    r->shard = fc_aggregator_new(&r->program);
    r->all = fc_aggregator_new(&r->program);
    *fc_aggregator_terms(r->shard) = *fc_aggregator_terms(r->all) =
        (fc_privacy_terms){.clip = 100, .expected_clients = 1, .selection_delta = 0.4};
    fc_aggregator_limit_keys(r->all, memory);
    return r;
}

static void free_rig(rig *r) {
    fc_aggregator_free(r->shard);
    fc_aggregator_free(r->all);
    fc_column_free(r->results);
    free(r);
}

/* Merges a shard of one client, whose elements are `json` with a comma after each. */
static fc_status merge_shard(rig *r, fc_buffer *json, fc_error *err) {
    fc_pieces bytes = {0};
    fc_failures failures = {0};
    fc_buffer_printf(&bytes.own, "[%.*s]", (int)json->size - 1, fc_buffer_text(json));
    fc_column_truncate(r->results, 0);
    fc_aggregator_clear(r->shard);
    if (fc_json_read_value(fc_pieces_join(&bytes), r->results, err) != FC_OK ||
        fc_aggregator_add(r->shard, r->results, &failures, err) != FC_OK)
        fail_with("%s", err->message);
    assert_int_equal(failures.count, 0);
    json->size = 0;
    fc_pieces_clear(&bytes);
    fc_aggregator_encode(r->shard, &bytes);
    const fc_status status = fc_aggregator_merge(r->all, fc_pieces_join(&bytes), err);
    fc_pieces_free(&bytes);
    return status;
}

typedef struct total {
    int64_t count;
    double sum;
} total;

/* Key i has the fields i / 100 - 30 and i % 100 letters, and so the keys rise with i. */
static void print_element(fc_buffer *out, int key, total of) {
    char letters[100];
    memset(letters, 'x', sizeof letters);
    fc_buffer_printf(out, "[%d,\"%.*s\",[%lld,[%.17g,%lld]]],", key / 100 - 30, key % 100, letters,
                     (long long)of.count, of.sum, (long long)-of.count);
}

/* Fills `totals` as the shards are to be added: each from zero, and then in order. */
static fc_status merge_shards(rig *r, uint64_t seed, total *totals, fc_error *err) {
    fc_random random = {seed};
    fc_buffer json = {0};
    fc_status status = FC_OK;
    for (int shard = 0; status == FC_OK && shard < SHARDS; shard++) {
        total *own = fc_alloc(KEYS, sizeof *own);
        for (int i = 0; i < SHARD_KEYS; i++) {
            const int key = (int)fc_random_below(&random, KEYS);
            const total term = {1, 1 / (1 + (double)fc_random_below(&random, 1000))};
            print_element(&json, key, term);
            own[key] = (total){own[key].count + 1, own[key].sum + term.sum};
        }
        for (int key = 0; key < KEYS; key++)
            totals[key] =
                (total){totals[key].count + own[key].count, totals[key].sum + own[key].sum};
        free(own);
        status = merge_shard(r, &json, err);
    }
    fc_buffer_free(&json);
    return status;
}

static void assert_totals(rig *r, const fc_column *report, const total *totals) {
    fc_error err;
    fc_buffer json = {0};
    fc_buffer_append_text(&json, "[");
    for (int key = 0; key < KEYS; key++) {
        if (totals[key].count > 0) print_element(&json, key, totals[key]);
    }
    json.data[json.size - 1] = ']';
    fc_column_truncate(r->results, 0);
    assert_ok(fc_json_read_value(fc_buffer_bytes(&json), r->results, &err));
    assert_true(fc_column_rows_equal(report, 0, r->results, 0));
    fc_buffer_free(&json);
}

#define OPEN_SHAPE "<int16,str,<int64,float64[?]>>*"

static void totals_are_added_in_shard_order_wherever_the_keys_lie(void **state) {
    static const struct {
        size_t memory;
        bool spills;
    } cases[] = {{1, true}, {100000, true}, {500000, true}, {700000, true}, {900000, false}};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        rig *r = new_rig(OPEN_SHAPE, 2, NULL, cases[i].memory);
        for (uint64_t round = 0; round < 2; round++) {
            fc_error err;
            const fc_column *report;
            total *totals = fc_alloc(KEYS, sizeof *totals);
            fc_aggregator_clear(r->all);
            assert_ok(merge_shards(r, 2 * i + round, totals, &err));
            assert_int_equal(fc_aggregator_keyed_bytes(r->all) == SIZE_MAX, cases[i].spills);
            assert_ok(fc_aggregator_report(r->all, &report, &err));
            assert_int_equal(fc_column_is_mapped(report), cases[i].spills);
            fc_column_drop_pages(report);
            assert_totals(r, report, totals);
            free(totals);
        }
        free_rig(r);
    }
}

static void spilling_changes_neither_the_noise_nor_the_keys_that_pass(void **state) {
    static const size_t memories[] = {SIZE_MAX, 1, 200000};
    (void)state;
    fc_privacy_spec privacy = {.noise_multiplier = 0.04, .max_keys = SHARD_KEYS};
    rig *rigs[FC_COUNT_OF(memories)];
    const fc_column *reports[FC_COUNT_OF(memories)];
    total *totals = fc_alloc(KEYS, sizeof *totals);
    for (size_t i = 0; i < FC_COUNT_OF(memories); i++) {
        fc_error err;
        rigs[i] = new_rig("<int16,str,<int64,float64[2]>>*", 2, &privacy, memories[i]);
        assert_ok(merge_shards(rigs[i], 1, totals, &err));
        assert_ok(fc_aggregator_report(rigs[i]->all, &reports[i], &err));
        assert_in_range(reports[i]->children->rows, KEYS / 10, KEYS - KEYS / 10);
        assert_int_equal(fc_column_is_mapped(reports[i]), i > 0);
        assert_true(fc_column_rows_equal(reports[i], 0, reports[0], 0));
    }
    for (size_t i = 0; i < FC_COUNT_OF(memories); i++)
        free_rig(rigs[i]);
    free(totals);
}

static void only_the_final_total_of_a_spilled_key_must_fit(void **state) {
    static const char *const shards[] = {"[1,1],", "[2,127],", "[2,127],", "[2,-127],"};
    (void)state;
    for (size_t count = 3; count <= 4; count++) {
        fc_error err;
        const fc_column *report;
        fc_buffer json = {0};
        rig *r = new_rig("<uint64,int8>*", 1, NULL, 1);
        for (size_t i = 0; i < count; i++) {
            fc_buffer_append_text(&json, shards[i]);
            assert_ok(merge_shard(r, &json, &err));
        }
        if (count == 3) {
            assert_fails(fc_aggregator_report(r->all, &report, &err), FC_ERR_COMPUTE,
                         "overflows int8");
        } else {
            assert_ok(fc_aggregator_report(r->all, &report, &err));
            fc_json_write_value(report, 0, &json);
            assert_string_equal(fc_buffer_text(&json), "[[1,1],[2,127]]");
        }
        fc_buffer_free(&json);
        free_rig(r);
    }
}

/* A limit on the size of files stands in for a full disk, from one of the two phases on. */
static void a_full_disk_is_the_workers_fault(void **state) {
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    const struct rlimit small = {1000, usual.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    for (int while_merging = 0; while_merging < 2; while_merging++) {
        fc_error err;
        const fc_column *report;
        total *totals = fc_alloc(KEYS, sizeof *totals);
        rig *r = new_rig(OPEN_SHAPE, 2, NULL, 300000);
        setrlimit(RLIMIT_FSIZE, while_merging ? &small : &usual);
        fc_status status = merge_shards(r, 1, totals, &err);
        const bool has_merged = status == FC_OK;
        setrlimit(RLIMIT_FSIZE, &small);
        if (has_merged) status = fc_aggregator_report(r->all, &report, &err);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_int_equal(has_merged, !while_merging);
        assert_fails(status, FC_ERR_UNEQUIPPED,
                     "the keys of sum_by_key have outgrown memory: cannot write a temporary file");
        free_rig(r);
        free(totals);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_added_in_shard_order_wherever_the_keys_lie),
        cmocka_unit_test(spilling_changes_neither_the_noise_nor_the_keys_that_pass),
        cmocka_unit_test(only_the_final_total_of_a_spilled_key_must_fit),
        cmocka_unit_test(a_full_disk_is_the_workers_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

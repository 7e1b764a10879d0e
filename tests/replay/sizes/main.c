/* Jobs of each form, with every value just below and just above each size at which the pipeline
 * changes how it stores or moves one, are run, killed and resumed, recorded, replayed and loaded.
 *
 * usage: test_replay_sizes embedded|kafka [SEED [long]]
 *
 * The seed chooses the values, and which jobs meet which threshold. With `long`, all meet all. */
#include "layout.h"
#include "steps.h"

#include "base/random.h"
#include "stages/map/map.h"
#include "store/page_writer.h"
#include "thresholds.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    /* For a threshold that counts a whole record, or a value in memory, and not its encoding. */
    MARGIN = 192,
    SHORT = 40,
    MOST_ATTEMPTS = 6,
};

#define GROWS(count) (1U << (count))

typedef struct job_kind {
    trial_form form;
    trial_select select;
} job_kind;

/* The first three have each select, and each form but STEPS. */
static const job_kind kinds[] = {
    {BROADCAST, LOOKUP},    {CUSTOM, SELECT_FN}, {BUILT_IN, NO_SELECT},
    {BROADCAST, NO_SELECT}, {CUSTOM, NO_SELECT}, {BROADCAST, SELECT_FN},
    {BUILT_IN, LOOKUP},     {CUSTOM, LOOKUP},    {BUILT_IN, SELECT_FN},
};

static const job_kind steps_kind = {STEPS, LOOKUP};

typedef struct suite {
    test_queue on;
    bool is_long;
    fc_random random;
    expectation expected;
    int64_t overheads[FORM_COUNT][2]
                     [VALUE_COUNT]; /* As last seen, by form and has_blank_clients. */
} suite;

static suite *new_suite(const char *brokers, uint64_t seed, bool is_long) {
    suite *s = fc_alloc(1, sizeof *s);
    *s = (suite){.on.brokers = brokers, .is_long = is_long, .random = {seed}};
    return s;
}

typedef struct threshold {
    const char *name;
    size_t bytes;
    size_t margin;  /* With 0, the sides are `bytes` and one more. */
    unsigned grows; /* The counts that must show that it was crossed. */
    bool is_sampled;
} threshold;

static fc_page_writer page_limits(bool is_sampled) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_parse("str", &type, &err));
    fc_page_writer writer = fc_page_writer_new(&(fc_shelf){0}, type, is_sampled);
    const fc_page_writer limits = {.most_clients = writer.most_clients,
                                   .most_bytes = writer.most_bytes};
    fc_page_writer_free(&writer);
    fc_type_free(type);
    return limits;
}

/* Those of one size and margin are tried together. */
static void add_threshold(fc_buffer *list, threshold next) {
    for (size_t i = 0; i < FC_ITEM_COUNT(threshold, list); i++) {
        threshold *known = &FC_ITEMS(threshold, list)[i];
        if (known->bytes != next.bytes || known->margin != next.margin) continue;
        known->grows |= next.grows;
        known->is_sampled |= next.is_sampled;
        return;
    }
    *FC_PUSH(threshold, list) = next;
}

static fc_buffer list_thresholds(void) {
    const unsigned chunks = GROWS(CLIENT_RECORDS) | GROWS(BLOB_RECORDS) | GROWS(OUTPUT_RECORDS);
    const threshold all[] = {
        {"a bulk record", LIMIT_MIN_BULK_BYTES, MARGIN, .grows = GROWS(BULK_ROUNDS)},
        {"the latest output", LIMIT_LATEST_OUTPUT_BYTES, .grows = GROWS(UNLISTED_OUTPUTS)},
        {"a small payload", FC_SMALL_PAYLOAD_BYTES,
         .grows = GROWS(STORED_STATES) | GROWS(STORED_CONTEXTS)},
        {"a sampled page", page_limits(true).most_bytes, MARGIN, GROWS(CLIENT_RECORDS), true},
        {"an inline reply", LIMIT_INLINE_REPLY_BYTES, .grows = GROWS(STORED_REPLIES)},
        {"a recording's block", LIMIT_FULL_BLOCK_BYTES, .margin = MARGIN},
        {"a fetch", LIMIT_MAX_FETCH_BYTES, .margin = MARGIN},
        {"a light round", LIMIT_LIGHT_BYTES, .margin = MARGIN},
        {"an aggregator's block", LIMIT_BLOCK_BYTES, .margin = MARGIN},
        {"a page", page_limits(false).most_bytes, MARGIN, .grows = GROWS(CLIENT_RECORDS)},
        {"selected slices", LIMIT_SELECTED_BYTES, .margin = MARGIN},
        {"output that is flushed", FC_CHUNK_BYTES / 2, .margin = 0},
        {"a private run's inline partial", LIMIT_HELD_BYTES / LIMIT_WIDE_WINDOW,
         .grows = GROWS(STORED_RESULTS)},
        {"a chunk, and a standing worker's inline partial", FC_CHUNK_BYTES, .grows = chunks},
        {"a batch of clients", LIMIT_BATCH_BYTES, .margin = MARGIN},
        {"pages that are stored together", LIMIT_PILE_BYTES, .margin = MARGIN},
        {"the worker's --cache-mb", FC_MIB, .margin = MARGIN},
        {"two chunks", 2 * FC_CHUNK_BYTES, .grows = chunks},
        {"an outbox", FC_OUTBOX_BYTES, .margin = MARGIN},
        {"a part", FC_PART_BYTES, .margin = MARGIN},
    };
    fc_buffer list = {0};
    for (size_t i = 0; i < FC_COUNT_OF(all); i++)
        add_threshold(&list, all[i]);
    return list;
}

static bool has_value(const trial *t, plan_item value) {
    return (value != KEPT || t->form == STEPS) && (value != SLICE || t->select) &&
           (value != OUTPUT || t->form != BROADCAST);
}

/* Sets what follows from the rest. */
static void complete(suite *s, trial *t) {
    t->seed = fc_random_next(&s->random);
    t->plan[KEYS] = t->select ? FC_MAX(t->plan[KEYS], 1) : 0;
    if (!t->plan[KEY_SETS]) t->plan[KEY_SETS] = t->clients;
    t->plan[HELD_ROUND] = 1 + (int32_t)fc_random_below(&s->random, (uint64_t)trial_rounds(t));
    t->plan[FIRST_HELD] = (t->clients - 1) / t->shard_size * t->shard_size;
    for (plan_item value = 0; value < VALUE_COUNT; value++) {
        if (!t->plan[value]) t->plan[value] = SHORT;
    }
}

/* Three shards, each with one client that succeeds. The first and the last ask for one key; in a
 * job of steps all do, so that a page has one trained row. */
static trial three_shards(job_kind kind, bool is_sampled, bool has_blank_clients) {
    const int32_t shard_size = has_blank_clients ? 2 : 1;
    return (trial){.form = kind.form,
                   .select = kind.select,
                   .plan[KEY_SETS] = kind.form == STEPS ? 1 : 2 * shard_size,
                   .clients = 3 * shard_size,
                   .shard_size = shard_size,
                   .is_sampled = is_sampled,
                   .has_blank_clients = has_blank_clients};
}

/* An encoded size, which may be missed by less than an element, away from its threshold. */
typedef struct target {
    int64_t bytes;
    bool is_above;
} target;

static target side_of(const threshold *limit, bool is_above) {
    const int64_t bytes = (int64_t)limit->bytes, margin = (int64_t)limit->margin;
    return (target){is_above ? bytes + FC_MAX(margin, 1) : bytes - margin, is_above};
}

static int64_t element_bytes(const trial *t, plan_item value) {
    return value == RESULT && (t->form == BUILT_IN || t->form == STEPS) ? (int64_t)sizeof(float)
                                                                        : 1;
}

static int32_t length_for(const trial *t, plan_item value, target aim, int64_t overhead) {
    const int64_t element = element_bytes(t, value);
    return (int32_t)((aim.bytes - overhead + (aim.is_above ? element - 1 : 0)) / element);
}

/* Runs the trial, with other lengths until its recording shows the very sizes aimed at. */
static layout run_at_sizes(suite *s, trial *t, const target *aims) {
    int64_t *overheads = s->overheads[t->form][t->has_blank_clients];
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        for (plan_item value = 0; value < VALUE_COUNT; value++)
            t->plan[value] = length_for(t, value, aims[value], overheads[value]);
        steps_run_plainly(t, &s->expected);
        const layout found = layout_read(PLAIN_RECORDING);
        bool has_hit = true;
        for (plan_item value = 0; value < VALUE_COUNT; value++) {
            if (!has_value(t, value)) continue;
            overheads[value] = found.sizes[value] - t->plan[value] * element_bytes(t, value);
            has_hit &= t->plan[value] == length_for(t, value, aims[value], overheads[value]);
        }
        if (has_hit) return found;
    }
    fail_with("no lengths gave the sizes aimed at");
}

static void announce(const char *name, const char *side, const trial *t) {
    static const char *const forms[] = {"broadcast", "sum", "custom aggregate", "steps"};
    static const char *const selects[] = {"", ", lookup", ", select_fn"};
    print_message("%s %s: %s%s%s\n", side, name, forms[t->form], selects[t->select],
                  t->has_blank_clients ? ", failing clients" : "");
}

static void assert_crossed(const layout *sides, unsigned grows) {
    for (layout_count count = 0; count < LAYOUT_COUNTS; count++) {
        if (grows & GROWS(count) && sides[1].counts[count] <= sides[0].counts[count])
            fail_with("the threshold was not crossed: count %d went from %" PRId64 " to %" PRId64,
                      (int)count, sides[0].counts[count], sides[1].counts[count]);
    }
}

static void try_threshold(suite *s, const threshold *limit, job_kind kind) {
    const bool has_blank_clients = fc_random_below(&s->random, 2);
    layout sides[2];
    for (int is_above = 0; is_above < 2; is_above++) {
        trial t = three_shards(kind, limit->is_sampled, has_blank_clients);
        target aims[VALUE_COUNT];
        for (plan_item value = 0; value < VALUE_COUNT; value++)
            aims[value] = side_of(limit, is_above);
        complete(s, &t);
        announce(limit->name, is_above ? "above" : "below", &t);
        sides[is_above] = run_at_sizes(s, &t, aims);
        steps_take_all(&s->on, &t, &s->expected);
    }
    unsigned grows = limit->grows;
    if (!kind.select) grows &= ~GROWS(STORED_REPLIES);
    if (kind.form == BROADCAST) grows &= ~GROWS(UNLISTED_OUTPUTS);
    assert_crossed(sides, grows);
}

static job_kind draw_kind(suite *s) {
    return kinds[fc_random_below(&s->random, FC_COUNT_OF(kinds))];
}

/* Several kinds go to the two thresholds that all values have. One goes to each other that changes
 * the records; on Kafka, only if it decides whether a value is stored. */
static void try_briefly(suite *s, const threshold *limit) {
    const bool is_kafka = s->on.brokers != NULL;
    if (limit->bytes == FC_SMALL_PAYLOAD_BYTES || limit->bytes == FC_CHUNK_BYTES) {
        const size_t count = is_kafka || limit->bytes == FC_CHUNK_BYTES ? 2 : 3;
        for (size_t kind = 0; kind < count; kind++)
            try_threshold(s, limit, kinds[kind]);
        return;
    }
    if (!(is_kafka ? limit->grows & GROWS(STORED_REPLIES) : limit->grows)) return;
    job_kind kind = {draw_kind(s).form, fc_random_below(&s->random, 2) ? LOOKUP : SELECT_FN};
    if (limit->grows & GROWS(UNLISTED_OUTPUTS)) kind.form = BUILT_IN;
    if (limit->bytes > FC_CHUNK_BYTES) kind.form = BROADCAST;
    try_threshold(s, limit, kind);
}

static void every_value_at_each_threshold(void **state) {
    suite *s = *state;
    fc_buffer list = list_thresholds();
    for (size_t i = 0; i < FC_ITEM_COUNT(threshold, &list); i++) {
        const threshold *limit = &FC_ITEMS(threshold, &list)[i];
        if (!s->is_long) try_briefly(s, limit);
        for (size_t kind = 0; s->is_long && kind < FC_COUNT_OF(kinds); kind++)
            try_threshold(s, limit, kinds[kind]);
    }
    fc_buffer_free(&list);
}

/* In a short test, Kafka gets only the one that decides whether a page is stored. */
static void trained_values_at_each_threshold(void **state) {
    static const threshold limits[] = {
        {"an inline page of changes", LIMIT_INLINE_PAGE_BYTES,
         .grows = GROWS(STORED_KEPT) | GROWS(STORED_ROWS)},
        {"a small payload", FC_SMALL_PAYLOAD_BYTES, .grows = GROWS(STORED_STEP_OUTPUTS)},
        {"a chunk", FC_CHUNK_BYTES, .grows = GROWS(BLOB_RECORDS)},
        {"two chunks", 2 * FC_CHUNK_BYTES, .grows = GROWS(BLOB_RECORDS)},
        {"the states of a request", FC_REQUEST_BYTES, .margin = MARGIN},
    };
    suite *s = *state;
    const size_t count = s->is_long ? FC_COUNT_OF(limits) : s->on.brokers ? 1 : 3;
    for (size_t i = 0; i < count; i++)
        try_threshold(s, &limits[i], steps_kind);
}

static void each_value_at_another_threshold(void **state) {
    suite *s = *state;
    fc_buffer list = list_thresholds();
    for (int i = 0; i < (s->is_long ? 20 : 1); i++) {
        trial t = three_shards(draw_kind(s), false, fc_random_below(&s->random, 2));
        target aims[VALUE_COUNT];
        for (plan_item value = 0; value < VALUE_COUNT; value++) {
            const size_t drawn = fc_random_below(&s->random, FC_ITEM_COUNT(threshold, &list));
            aims[value] =
                side_of(&FC_ITEMS(threshold, &list)[drawn], fc_random_below(&s->random, 2));
        }
        complete(s, &t);
        announce("thresholds", "mixed", &t);
        run_at_sizes(s, &t, aims);
        steps_take_all(&s->on, &t, &s->expected);
    }
    fc_buffer_free(&list);
}

/* A threshold that many values cross together. */
typedef struct crowd {
    const char *name;
    trial below; /* With the job that a short test takes. */
    int32_t more_clients, more[PLAN_SIZE];
    unsigned grows;
    bool is_long; /* Left out of a short test. */
} crowd;

static void try_crowd(suite *s, const crowd *c, job_kind kind) {
    layout sides[2];
    for (int is_above = 0; is_above < 2; is_above++) {
        trial t = c->below;
        t.form = kind.form;
        t.select = kind.select;
        t.clients += is_above * c->more_clients;
        for (plan_item item = 0; item < PLAN_SIZE; item++)
            t.plan[item] += is_above * c->more[item];
        complete(s, &t);
        announce(c->name, is_above ? "above" : "below", &t);
        steps_run_plainly(&t, &s->expected);
        sides[is_above] = layout_read(PLAIN_RECORDING);
        steps_take_all(&s->on, &t, &s->expected);
    }
    assert_crossed(sides, c->grows);
}

static bool suits(const crowd *c, job_kind kind) {
    const bool is_about_results = c->grows & (GROWS(PARTS) | GROWS(OUTPUT_RECORDS));
    return c->below.form != STEPS && (kind.select || !c->below.select) &&
           (kind.form == BROADCAST || !is_about_results);
}

static void many_values_at_each_threshold(void **state) {
    suite *s = *state;
    const fc_page_writer page = page_limits(false), sampled = page_limits(true);
    const int32_t batch = LIMIT_BATCH_CLIENTS, spilling = LIMIT_SPILL_BYTES / LIMIT_MIN_BULK_BYTES;
    const crowd crowds[] = {
        {"the clients of a page",
         {.form = BUILT_IN, .clients = (int32_t)page.most_clients, .shard_size = 300},
         .more_clients = 1,
         .grows = GROWS(CLIENT_RECORDS)},
        {"the clients of a sampled page",
         {.form = CUSTOM,
          .clients = (int32_t)sampled.most_clients,
          .shard_size = 30,
          .is_sampled = true},
         .more_clients = 1,
         .grows = GROWS(CLIENT_RECORDS)},
        {"the pages of an index node",
         {.plan[CLIENT] = (int32_t)sampled.most_bytes,
          .clients = LIMIT_PAGES_IN_NODE,
          .shard_size = 200,
          .is_sampled = true,
          .has_equal_clients = true},
         .more_clients = 1,
         .grows = GROWS(CLIENT_RECORDS)},
        {"the clients of a request",
         {.form = BUILT_IN, .select = SELECT_FN, .clients = batch, .shard_size = 2 * batch},
         .more_clients = 1,
         .grows = GROWS(REQUESTS)},
        {"inline keys",
         {.select = LOOKUP,
          .plan = {[SLICE] = 1, [KEYS] = LIMIT_INLINE_KEYS_BYTES / sizeof(int32_t), [KEY_SETS] = 1},
          .clients = 2,
          .shard_size = 1},
         .more[KEYS] = 1,
         .grows = GROWS(STORED_KEYS)},
        {"the slices that a shard keeps",
         {.select = LOOKUP,
          .plan = {[SLICE] = LIMIT_TABLE_BYTES / LIMIT_BATCH_CLIENTS - MARGIN, [KEY_SETS] = batch},
          .clients = 2 * batch + 1,
          .shard_size = 3 * batch},
         .more[SLICE] = 2 * MARGIN},
        {"the results of a part",
         {.plan[RESULT] = FC_PART_BYTES / 2 - MARGIN, .clients = 3, .shard_size = 3},
         .more[RESULT] = 2 * MARGIN,
         .grows = GROWS(PARTS)},
        {"the small records that a transaction holds in memory",
         {.plan[RESULT] = LIMIT_MIN_BULK_BYTES - MARGIN,
          .clients = spilling - spilling / 16,
          .shard_size = 1},
         .more_clients = spilling / 6,
         .grows = GROWS(OUTPUT_RECORDS)},
        {"the states and the rows of a page",
         {.form = STEPS,
          .select = LOOKUP,
          .plan = {[SLICE] = LIMIT_PAGE_BYTES / 2 - MARGIN, [KEPT] = LIMIT_PAGE_BYTES / 2 - MARGIN},
          .clients = 3,
          .shard_size = 3},
         .more = {[SLICE] = 2 * MARGIN, [KEPT] = 2 * MARGIN},
         .grows = GROWS(KEPT_PAGES) | GROWS(ROW_PAGES)},
        {"the inline keys of a page of rows",
         {.form = STEPS,
          .select = LOOKUP,
          .plan = {[SLICE] = 1,
                   [KEYS] = LIMIT_INLINE_PAGE_BYTES / (1 + sizeof(int32_t)),
                   [KEY_SETS] = 1},
          .clients = 2,
          .shard_size = 1},
         .more[KEYS] = 1,
         .grows = GROWS(STORED_ROW_KEYS)},
        {"the rows that are trained at once",
         {.form = STEPS,
          .select = LOOKUP,
          .plan = {[SLICE] = 1, [KEYS] = LIMIT_BATCH_KEYS, [KEY_SETS] = 1},
          .clients = 2,
          .shard_size = 1},
         .more[KEYS] = 1,
         .grows = GROWS(ROW_PAGES),
         .is_long = true},
    };
    for (const crowd *c = crowds; c < crowds + FC_COUNT_OF(crowds); c++) {
        if (s->on.brokers && !s->is_long && c->grows != GROWS(PARTS)) continue;
        if (c->is_long && !s->is_long) continue;
        if (!s->is_long || c->below.form == STEPS)
            try_crowd(s, c, (job_kind){c->below.form, c->below.select});
        for (size_t kind = 0; s->is_long && kind < FC_COUNT_OF(kinds); kind++) {
            if (suits(c, kinds[kind])) try_crowd(s, c, kinds[kind]);
        }
    }
}

static int finish_test(void **state) {
    suite *s = *state;
    test_queue_close(&s->on);
    unlink(HOLD_FILE);
    return 0;
}

int main(int argc, char **argv) {
    const bool is_kafka = argc > 1 && strcmp(argv[1], "kafka") == 0;
    const char *brokers = is_kafka ? getenv("FEDCAST_TEST_BROKERS") : NULL;
    if (is_kafka && !brokers) {
        print_error("FEDCAST_TEST_BROKERS must name a broker: see ops/kafka\n");
        return 1;
    }
    const uint64_t seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    print_message("seed %" PRIu64 "\n", seed);

    void *folder;
    if (fc_test_enter_folder(&folder) != 0 || symlink(PLUGIN, "libsizes.so") != 0) return 1;

    suite *s = new_suite(brokers, seed + is_kafka, argc > 3 && strcmp(argv[3], "long") == 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate_setup_teardown(every_value_at_each_threshold, NULL, finish_test,
                                                 s),
        cmocka_unit_test_prestate_setup_teardown(trained_values_at_each_threshold, NULL,
                                                 finish_test, s),
        cmocka_unit_test_prestate_setup_teardown(each_value_at_another_threshold, NULL, finish_test,
                                                 s),
        cmocka_unit_test_prestate_setup_teardown(many_values_at_each_threshold, NULL, finish_test,
                                                 s),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    expectation_free(&s->expected);
    free(s);
    fc_test_leave_folder(&folder);
    return failures;
}

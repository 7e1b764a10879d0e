#include "support/support.h"

#include "base/random.h"
#include "messages/exchange.h"

enum { MOST_STEPS = 6, ROUNDS = 30 };

static void check_against_nested_loops(const fc_run_record *run) {
    int64_t number = run->rounds_before * (int64_t)run->step_count;
    int64_t due = fc_run_first_exchange(run);
    for (int64_t round = run->rounds_before + 1; round <= run->rounds_before + ROUNDS; round++) {
        for (size_t step = 0; step < run->step_count; step++) {
            assert_int_equal(fc_exchange_of(run, round, step), ++number);
            assert_int_equal(fc_exchange_round(run, number), round);
            assert_int_equal(fc_exchange_step(run, number), step);
            if (round % run->steps[step].every != 0) continue;
            assert_int_equal(due, number);
            due = fc_exchange_after(run, due);
        }
    }
}

static void exchanges_are_the_steps_that_are_due_in_order(void **state) {
    (void)state;
    fc_random random = {1};
    for (int trial = 0; trial < 2000; trial++) {
        fc_step_record steps[MOST_STEPS] = {0};
        fc_run_record run = {.steps = steps};
        run.step_count = 1 + fc_random_below(&random, MOST_STEPS);
        run.rounds_before = (int64_t)fc_random_below(&random, trial % 2 ? 3 : 100000);
        for (size_t i = 0; i < run.step_count; i++)
            steps[i].every = 1 + (int64_t)fc_random_below(&random, 5);
        steps[fc_random_below(&random, run.step_count)].every = 1;
        check_against_nested_loops(&run);
    }
}

static void without_steps_an_exchange_is_a_round(void **state) {
    (void)state;
    const fc_run_record run = {.rounds_before = 6, .rounds = 3};
    assert_int_equal(fc_run_first_exchange(&run), 7);
    assert_int_equal(fc_exchange_after(&run, 7), 8);
    assert_int_equal(fc_exchange_round(&run, 8), 8);
    assert_int_equal(fc_exchange_round(&run, 0), 0);
    assert_int_equal(fc_run_last_round(&run, &(fc_checkpoint){0}), 9);
    assert_int_equal(fc_run_last_round(&run, &(fc_checkpoint){.last_round = 12}), 12);
}

/* The last checkpoint names the exchange after the last, and must still be a message. */
static void the_longest_run_can_end(void **state) {
    (void)state;
    for (size_t count = 1; count <= 64; count++) {
        fc_step_record steps[64] = {0};
        for (size_t i = 0; i < count; i++)
            steps[i].every = i + 1 < count ? INT32_MAX : 1;
        const fc_run_record run = {.steps = steps, .step_count = count};
        const int64_t last = fc_exchange_of(&run, fc_most_rounds((int64_t)count), count - 1);
        const fc_message checkpoint =
            fc_message_of(FC_MESSAGE_CHECKPOINT, "r", fc_exchange_after(&run, last), FC_NO_SHARD);
        fc_error err;
        fc_buffer encoded = {0};
        fc_message decoded = {0};
        fc_message_encode(&checkpoint, &encoded);
        assert_ok(fc_message_decode(fc_buffer_bytes(&encoded), &decoded, &err));
        fc_message_free(&decoded);
        fc_buffer_free(&encoded);
    }
}

static void a_step_has_the_cohort_or_all_of_its_own_clients(void **state) {
    static const fc_step_record steps[] = {
        {.every = 1, .shard_size = 4},
        {.every = 1, .shard_size = 3, .index.size = 1, .population = 7}};
    static const struct {
        int64_t exchange, arrived, shards;
        bool varies, is_sampled;
    } cases[] = {{3, 0, 3, false, true},  {3, 0, 1, true, true},    {3, 4, 1, true, true},
                 {3, 5, 2, true, true},   {3, 100, 25, true, true}, {3, 999, 25, true, true},
                 {4, 0, 3, false, false}, {4, 50, 3, true, false}};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        const fc_run_record run = {.population = 100,
                                   .cohort = 10,
                                   .shard_size = 1,
                                   .steps = steps,
                                   .step_count = 2,
                                   .cohorts.size = cases[i].varies};
        fc_message checkpoint =
            fc_message_of(FC_MESSAGE_CHECKPOINT, "r", cases[i].exchange, FC_NO_SHARD);
        checkpoint.checkpoint.cohort = cases[i].arrived;
        assert_int_equal(fc_checkpoint_shard_count(&checkpoint, &run), cases[i].shards);
        const fc_run_record view = fc_run_in_exchange(&run, cases[i].exchange, cases[i].arrived);
        assert_int_equal(fc_run_is_sampled(&view), cases[i].is_sampled);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exchanges_are_the_steps_that_are_due_in_order),
        cmocka_unit_test(without_steps_an_exchange_is_a_round),
        cmocka_unit_test(the_longest_run_can_end),
        cmocka_unit_test(a_step_has_the_cohort_or_all_of_its_own_clients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/support.h"

#include "base/work_ring.h"

enum { MOST_SLOTS = 4, BATCHES = 200 };

typedef struct counter {
    int slots[MOST_SLOTS];
    int next, failing;
} counter;

static fc_status expect_next(void *context, size_t slot, fc_pulse pulse, fc_error *err) {
    (void)pulse;
    counter *self = context;
    if (self->slots[slot] == ++self->next) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "found %d", self->slots[slot]);
}

static void what_is_written_behind_arrives_in_order(void **state) {
    (void)state;
    fc_error err;
    for (size_t i = 0; i < 2 * MOST_SLOTS; i++) {
        counter self = {0};
        const int last = i % 2 ? BATCHES : 1;
        fc_work_ring *ring = fc_work_ring_new(i / 2 + 1, expect_next, &self, (fc_pulse){0});
        size_t slot = 0;
        for (int batch = 1; batch < last; batch++) {
            self.slots[slot] = batch;
            assert_ok(fc_work_ring_turn(ring, &slot, &err));
        }
        self.slots[slot] = last;
        assert_ok(fc_work_ring_finish(ring, &err));
        assert_int_equal(self.next, last);
        fc_work_ring_free(ring);
    }
}

static fc_status give_next(void *context, size_t slot, fc_pulse pulse, fc_error *err) {
    (void)pulse;
    counter *self = context;
    self->slots[slot] = ++self->next;
    return self->next == self->failing ? fc_fail(err, FC_ERR_INPUT, "no more") : FC_OK;
}

static void all_that_was_read_ahead_of_a_failure_comes_before_it(void **state) {
    (void)state;
    fc_error err;
    for (int failing = 1; failing < 20; failing++) {
        counter self = {.failing = failing};
        fc_work_ring *ring =
            fc_work_ring_new(1 + (size_t)failing % MOST_SLOTS, give_next, &self, (fc_pulse){0});
        size_t slot;
        for (int batch = 1; batch < failing; batch++) {
            assert_ok(fc_work_ring_fetch(ring, &slot, &err));
            assert_int_equal(self.slots[slot], batch);
        }
        assert_fails(fc_work_ring_fetch(ring, &slot, &err), FC_ERR_INPUT, "no more");
        fc_work_ring_free(ring);
        assert_int_equal(self.next, failing);
    }
}

static fc_status work_until_stopped(void *context, size_t slot, fc_pulse pulse, fc_error *err) {
    (void)context, (void)slot;
    while (fc_pulse_beat(pulse))
        fc_sleep_ms(1);
    return fc_fail(err, FC_ERR_STOPPED, "stopped");
}

static bool beat_once(void *context) {
    return ++*(int *)context == 1;
}

static void a_pulse_ends_the_wait_and_freeing_ends_the_work(void **state) {
    (void)state;
    fc_error err;
    int beats = 0;
    fc_work_ring *ring =
        fc_work_ring_new(2, work_until_stopped, NULL, (fc_pulse){beat_once, &beats});
    assert_fails(fc_work_ring_fetch(ring, &(size_t){0}, &err), FC_ERR_STOPPED, "interrupted");
    fc_work_ring_free(ring);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_behind_arrives_in_order),
        cmocka_unit_test(all_that_was_read_ahead_of_a_failure_comes_before_it),
        cmocka_unit_test(a_pulse_ends_the_wait_and_freeing_ends_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* On Kafka, workers' clocks may be anything. */
#include "beats.h"
#include "status/roster.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

enum { HOUR_MS = 3600 * 1000 };

typedef struct crowd {
    fc_queue *queue;
    atomic_bool stops;
} crowd;

static fc_status beat_once(fc_queue *queue, fc_error *err) {
    const fc_status status = send_beat(queue, (beat){"ahead", "map", .skew_ms = HOUR_MS}, err);
    if (status != FC_OK) return status;
    return send_beat(queue, (beat){"behind", "map", .skew_ms = -HOUR_MS}, err);
}

static void *keep_beating(void *context) {
    crowd *c = context;
    fc_error err;
    while (!c->stops && beat_once(c->queue, &err) == FC_OK)
        fc_sleep_ms(300);
    return NULL;
}

static void the_living_are_told_from_the_dead_whatever_their_clocks_say(void **state) {
    (void)state;
    const char *brokers = getenv("FEDCAST_TEST_BROKERS");
    if (!brokers) fail_with("set FEDCAST_TEST_BROKERS to the address that ops/kafka start prints");
    char *name_space = fc_format("skew-%" PRId64, fc_wall_ms());
    const fc_queue_options options = {
        .brokers = brokers, .name_space = name_space, .partitions = 1};
    crowd c = {0};
    fc_error err;
    assert_ok(fc_queue_open(&options, &c.queue, &err));
    assert_ok(send_beat(c.queue, (beat){"dead, ahead", "map", .skew_ms = HOUR_MS}, &err));
    assert_ok(send_beat(c.queue, (beat){"dead, behind", "map", .skew_ms = -HOUR_MS}, &err));
    assert_ok(beat_once(c.queue, &err));

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_beating, &c), 0);
    fc_roster roster = {.queue = c.queue};
    const fc_status status = fc_roster_refresh(&roster, &err);
    c.stops = true;
    pthread_join(thread, NULL);
    assert_ok(status);
    assert_int_equal(fc_roster_count(&roster), 2);
    const fc_worker *ahead = fc_roster_worker(&roster, 0), *behind = fc_roster_worker(&roster, 1);
    assert_true(fc_bytes_equal(ahead->latest.heartbeat.worker, fc_bytes_of("ahead")));
    assert_true(fc_bytes_equal(behind->latest.heartbeat.worker, fc_bytes_of("behind")));
    assert_true(llabs(fc_worker_clock_ms(&roster, behind) - (fc_wall_ms() - HOUR_MS)) < 60000);
    fc_roster_free(&roster);
    fc_queue_close(c.queue);
    free(name_space);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_living_are_told_from_the_dead_whatever_their_clocks_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

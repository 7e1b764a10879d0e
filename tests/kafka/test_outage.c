/* Losing the only broker of a cluster. ops/chaos tests the loss of one among three. */
#include "base/clock.h"
#include "broker.h"

enum { PARTITIONS = 3, PATIENCE_MS = 120000 };

/* Repeats a call for as long as it says that a retry is worth it. */
#define assert_ok_at_last(call)                                                                    \
    do {                                                                                           \
        const int64_t give_up_ms = fc_monotonic_ms() + PATIENCE_MS;                                \
        fc_status last = (call);                                                                   \
        while (last == FC_ERR_UNAVAILABLE && fc_monotonic_ms() < give_up_ms)                       \
            last = (call);                                                                         \
        assert_ok(last);                                                                           \
    } while (0)

/* Clients that live through the whole test. */
typedef struct clients {
    fc_queue *queue;
    fc_scan tails[PARTITIONS];
    follower member;
} clients;

static fc_status commit_one(fc_queue *queue, const char *key, fc_error *err) {
    fc_writer *writer = NULL;
    const fc_record record = text_record(FC_TOPIC_RUNS, 0, key, "value");
    fc_status status = fc_writer_open(queue, "writer", &writer, err);
    if (status == FC_OK) status = fc_writer_send(writer, &record, 1, err);
    if (status == FC_OK) status = fc_writer_commit(writer, err);
    fc_writer_close(writer);
    return status;
}

static void await_key(fc_queue *queue, fc_scan *scan, const char *key) {
    fc_error err;
    fc_buffer keys = {0};
    const int64_t deadline = fc_monotonic_ms() + PATIENCE_MS;
    while (!strstr(fc_buffer_text(&keys), key)) {
        if (fc_monotonic_ms() > deadline) fail_with("%s did not arrive", key);
        assert_ok_at_last(fc_queue_scan(queue, scan, note_key, &keys, &err));
    }
    fc_buffer_free(&keys);
}

static void pass_records_round(clients *self, const char *key) {
    fc_error err;
    for (int32_t partition = 0; partition < PARTITIONS; partition++) {
        fc_record record = text_record(FC_TOPIC_TASKS, partition, key, "value");
        assert_ok_at_last(fc_queue_send(self->queue, &record, 1, &err));
        await_key(self->queue, &self->tails[partition], key);
        fc_scan whole = {.topic = FC_TOPIC_TASKS, .partition = partition, .reach = FC_SCAN_VISIBLE};
        await_key(self->queue, &whole, key);
    }
    assert_ok_at_last(commit_one(self->queue, key, &err));
    fc_scan runs = {.topic = FC_TOPIC_RUNS, .reach = FC_SCAN_SETTLED};
    await_key(self->queue, &runs, key);

    const int64_t deadline = fc_monotonic_ms() + PATIENCE_MS;
    while (!strstr(fc_buffer_text(&self->member.keys), key)) {
        if (fc_monotonic_ms() > deadline) fail_with("the member did not get %s", key);
        follower_poll(&self->member, 100);
    }
    fc_member_acknowledge(self->member.member, NULL, 0);
}

static void one_queue_outlives_a_whole_outage(void **state) {
    (void)state;
    fc_error err;
    const printed_line brokers = own_cluster("address");
    fc_queue_options options = fresh_options(brokers.text);
    options.partitions = PARTITIONS;
    clients self = {.queue = open_queue(options)};
    for (int32_t partition = 0; partition < PARTITIONS; partition++)
        self.tails[partition] =
            (fc_scan){.topic = FC_TOPIC_TASKS, .partition = partition, .wait_ms = 100};

    /* No group has been used on this broker yet, so it has no coordinator to ask. */
    int64_t lag = -1;
    assert_ok_at_last(fc_queue_lag(self.queue, FC_TOPIC_TASKS, &lag, &err));
    assert_int_equal(lag, 0);
    follower_join(&self.member, self.queue, FC_TOPIC_TASKS);

    pass_records_round(&self, "all-up");

    own_cluster("stop");
    fc_record record = text_record(FC_TOPIC_TASKS, 0, "all-down", "value");
    assert_fails(fc_queue_send(self.queue, &record, 1, &err), FC_ERR_UNAVAILABLE, "unreachable");
    assert_string_equal(own_cluster("start").text, brokers.text);
    pass_records_round(&self, "up-again");
    fc_scan runs = {.topic = FC_TOPIC_RUNS, .reach = FC_SCAN_SETTLED};
    await_key(self.queue, &runs, "all-up");

    follower_leave(&self.member);
    fc_queue_close(self.queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_queue_outlives_a_whole_outage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

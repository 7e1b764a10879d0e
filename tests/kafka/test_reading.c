/* Scans over what only Kafka has: markers, trimmed prefixes, pooled consumers and the cache. */
#include "base/random.h"
#include "broker.h"

#include <stdio.h>

static int open_shared(void **state) {
    *state = open_queue(fresh_options(shared_brokers()));
    return 0;
}

static int close_shared(void **state) {
    fc_queue_close(*state);
    return 0;
}

static fc_scan scan_at(fc_topic topic, int64_t offset, fc_scan_reach reach) {
    return (fc_scan){.topic = topic, .offset = offset, .reach = reach, .wait_ms = 20000};
}

static bool take_one(void *offset, const fc_record *record) {
    assert_true(is_noise(record));
    *(int64_t *)offset = record->offset;
    return false;
}

/* The offset of the first record that the scan delivers, or -1. */
static int64_t first_offset(fc_queue *queue, fc_scan scan) {
    fc_error err;
    int64_t offset = -1;
    assert_ok(fc_queue_scan(queue, &scan, take_one, &offset, &err));
    return offset;
}

static void send_pages(fc_queue *queue, fc_topic topic, int count, size_t size) {
    for (int i = 0; i < count; i++) {
        char key[32];
        snprintf(key, sizeof key, "a/0/%d", i);
        send_noise(queue, topic, 0, key, size);
    }
}

static void a_scan_from_behind_an_open_transaction_ends(void **state) {
    fc_error err;
    fc_queue *queue = *state;
    fc_writer *writer = NULL;
    const fc_record hidden = text_record(FC_TOPIC_OUTPUT, 0, "a/1/aborted", "value");
    assert_ok(fc_writer_open(queue, "writer", &writer, &err));
    assert_ok(fc_writer_send(writer, &hidden, 1, &err));
    for (int64_t first = 0, end = 0; end == 0;)
        assert_ok(fc_queue_bounds(queue, FC_TOPIC_OUTPUT, 0, &first, &end, &err));
    const int64_t behind = send_text(queue, FC_TOPIC_OUTPUT, 0, "a/1/plain", "value");

    assert_keys(queue, scan_at(FC_TOPIC_OUTPUT, behind, FC_SCAN_VISIBLE), "");
    fc_writer_close(writer);
    assert_keys(queue, scan_at(FC_TOPIC_OUTPUT, 0, FC_SCAN_SETTLED), "a/1/plain ");
    assert_keys(queue, scan_at(FC_TOPIC_OUTPUT, behind + 1, FC_SCAN_SETTLED), "");
}

static void scans_skip_a_trimmed_prefix_and_find_nothing_beyond_the_end(void **state) {
    fc_error err;
    fc_queue *queue = *state;
    send_pages(queue, FC_TOPIC_SLICES, 5, 10);
    assert_ok(fc_kafka_trim(&fc_kafka_of(queue)->admin, FC_TOPIC_SLICES, 0, 3, &err));
    for (fc_scan_reach reach = FC_SCAN_FOLLOW; reach <= FC_SCAN_SETTLED; reach++) {
        assert_int_equal(first_offset(queue, scan_at(FC_TOPIC_SLICES, 1, reach)), 3);
        fc_scan beyond = scan_at(FC_TOPIC_SLICES, 100, reach);
        beyond.wait_ms = 100;
        assert_int_equal(first_offset(queue, beyond), -1);
    }
}

static void pooled_consumers_start_exactly_where_they_are_asked(void **state) {
    enum { COUNT = 120, SEED = 20 };
    static const fc_topic topics[] = {FC_TOPIC_CLIENTS, FC_TOPIC_BLOBS};
    fc_queue *queue = *state;
    for (size_t i = 0; i < FC_COUNT_OF(topics); i++)
        send_pages(queue, topics[i], COUNT, 50000);

    fc_random random = {SEED};
    int64_t offset = 0;
    for (int i = 0; i < 300; i++) {
        const uint64_t stride = fc_random_below(&random, 4) ? 3 : COUNT;
        offset = (offset + (int64_t)fc_random_below(&random, stride)) % COUNT;
        const fc_topic topic = topics[fc_random_below(&random, FC_COUNT_OF(topics))];
        const fc_scan_reach reach = (fc_scan_reach)fc_random_below(&random, 3);
        assert_int_equal(first_offset(queue, scan_at(topic, offset, reach)), offset);
    }
}

static void a_page_read_once_keeps_its_neighbours(void **state) {
    (void)state;
    fc_error err;
    fc_queue *queue = open_queue(fresh_options(shared_brokers()));
    send_pages(queue, FC_TOPIC_CLIENTS, 10, 16000);
    assert_int_equal(first_offset(queue, scan_at(FC_TOPIC_CLIENTS, 2, FC_SCAN_VISIBLE)), 2);
    /* Once the broker has lost them, they can only come from the cache. */
    assert_ok(fc_kafka_trim(&fc_kafka_of(queue)->admin, FC_TOPIC_CLIENTS, 0, 10, &err));
    for (int64_t page = 9; page >= 2; page--)
        assert_int_equal(first_offset(queue, scan_at(FC_TOPIC_CLIENTS, page, FC_SCAN_VISIBLE)),
                         page);
    fc_queue_close(queue);
}

static bool send_another(void *queue, const fc_record *record) {
    send_text(queue, record->topic, 0, "a/1/more", "value");
    return true;
}

static void a_scan_does_not_chase_a_producer_for_ever(void **state) {
    fc_error err;
    fc_scan scan = scan_at(FC_TOPIC_TASKS, 0, FC_SCAN_VISIBLE);
    send_pages(*state, FC_TOPIC_TASKS, 20, 10);
    assert_ok(fc_queue_scan(*state, &scan, send_another, *state, &err));
    assert_in_range(scan.offset, 20, 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_from_behind_an_open_transaction_ends),
        cmocka_unit_test(scans_skip_a_trimmed_prefix_and_find_nothing_beyond_the_end),
        cmocka_unit_test(pooled_consumers_start_exactly_where_they_are_asked),
        cmocka_unit_test(a_page_read_once_keeps_its_neighbours),
        cmocka_unit_test(a_scan_does_not_chase_a_producer_for_ever),
    };
    return cmocka_run_group_tests(tests, open_shared, close_shared);
}

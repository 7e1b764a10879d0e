/* What a purge leaves in the broker's folder, when nothing is written after it. */
#include "base/clock.h"
#include "broker.h"

enum { PATIENCE_MS = 200000 };

static bool is_old(void *context, fc_bytes run, int64_t newest_ms) {
    (void)context, (void)newest_ms;
    return fc_bytes_equal(run, fc_bytes_of("old"));
}

static bool disk_holds(const char *name_space, const char *words) {
    char *command =
        fc_format("grep -rqs %s '%s'/node1/data/%s.*", words, own_cluster_folder(), name_space);
    const bool is_found = system(command) == 0;
    free(command);
    return is_found;
}

static void purge_and_await_erasure(fc_queue *queue, const char *name_space) {
    fc_error err;
    uint64_t freed_bytes;
    assert_true(disk_holds(name_space, "private"));
    assert_ok(fc_queue_purge(queue, &(fc_purge){.ended = is_old}, &freed_bytes, &err));
    const int64_t deadline = fc_monotonic_ms() + PATIENCE_MS;
    while (disk_holds(name_space, "private")) {
        if (fc_monotonic_ms() > deadline) fail_with("the data stays on the disk");
        fc_sleep_ms(500);
    }
}

static void an_idle_namespace_is_erased_by_one_purge_after_another(void **state) {
    (void)state;
    const printed_line brokers = own_cluster("address");
    const fc_queue_options options = fresh_options(brokers.text);
    fc_queue *queue = open_queue(options);
    for (int turn = 0; turn < 2; turn++) {
        send_text(queue, FC_TOPIC_CLIENTS, 0, "old/0/page", "private");
        send_text(queue, FC_TOPIC_RUNS, 0, "old/0/Checkpoint", "private");
        send_text(queue, FC_TOPIC_RUNS, 0, "old/0/Checkpoint", "scrubbed");
        purge_and_await_erasure(queue, options.name_space);
        assert_true(disk_holds(options.name_space, "scrubbed"));
    }
    fc_queue_close(queue);
}

static void records_beside_live_ones_are_erased_after_the_compaction_lag(void **state) {
    (void)state;
    const printed_line brokers = own_cluster("address");
    fc_queue_options options = fresh_options(brokers.text);
    options.topic_settings = (const char *const[]){"max.compaction.lag.ms=1000"};
    options.topic_setting_count = 1;
    fc_queue *queue = open_queue(options);
    send_text(queue, FC_TOPIC_BLOBS, 0, "old/0/before", "private");
    send_text(queue, FC_TOPIC_BLOBS, 0, "live/0/x", "public");
    send_text(queue, FC_TOPIC_BLOBS, 0, "old/0/after", "private");
    purge_and_await_erasure(queue, options.name_space);
    assert_keys(queue, ((fc_scan){FC_TOPIC_BLOBS, .reach = FC_SCAN_VISIBLE}), "live/0/x ");
    fc_queue_close(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_namespace_is_erased_by_one_purge_after_another),
        cmocka_unit_test(records_beside_live_ones_are_erased_after_the_compaction_lag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

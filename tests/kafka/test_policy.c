/* Making topics under ops/kafka.d/StrictPolicy.java, which goes by the start of their names. */
#include "broker.h"

static fc_status open_as(const char *kind, fc_queue **queue, fc_error *err) {
    const printed_line brokers = own_cluster("address");
    fc_queue_options options = fresh_options(brokers.text);
    char *name = fc_format("%s-%s", kind, options.name_space);
    options.name_space = name;
    const fc_status status = fc_queue_open(&options, queue, err);
    free(name);
    return status;
}

static void topics_get_what_the_policy_allows_and_never_expire(void **state) {
    static const struct {
        const char *kind;
        bool deletes;
        int64_t blobs_segment_bytes, runs_lag_ms;
    } cases[] = {
        {"large-segments", true, 64 << 20, 600000},
        {"few-settings", true, 1 << 30, INT64_MAX},
        {"only-compact", false, 1 << 30, INT64_MAX},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        fc_queue *queue;
        assert_ok(open_as(cases[i].kind, &queue, &err));
        const fc_kafka_report report = inspect(queue);
        for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
            const fc_kafka_topic_report *made = &report.topics[topic];
            assert_true(made->compacts);
            assert_int_equal(made->deletes, cases[i].deletes);
            if (made->deletes && topic != FC_TOPIC_EVENTS) assert_int_equal(made->retention_ms, -1);
        }
        assert_int_equal(report.topics[FC_TOPIC_BLOBS].segment_bytes, cases[i].blobs_segment_bytes);
        assert_int_equal(report.topics[FC_TOPIC_RUNS].max_compaction_lag_ms, cases[i].runs_lag_ms);
        send_text(queue, FC_TOPIC_BLOBS, 0, "a/0/x", "value");
        fc_queue_close(queue);
    }
}

static void topics_that_would_expire_by_default_are_not_made(void **state) {
    (void)state;
    fc_error err;
    fc_queue *queue;
    assert_fails(open_as("no-settings", &queue, &err), FC_ERR_SYSTEM, "cleanup.policy may not be");
    assert_non_null(strstr(err.message, "--topic-config"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(topics_get_what_the_policy_allows_and_never_expire),
        cmocka_unit_test(topics_that_would_expire_by_default_are_not_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

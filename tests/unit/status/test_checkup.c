/* What one broker cannot show: the verdicts on replicas. */
#include "status/checkup.h"
#include "support/support.h"

static void keep_complaint(void *complaints, fc_verdict verdict, const char *finding,
                           const char *remedy) {
    if (verdict == FC_VERDICT_OK) return;
    assert_non_null(remedy);
    fc_buffer_printf(complaints, "%s%s", verdict == FC_VERDICT_PROBLEM ? "PROBLEM " : "", finding);
}

static void replicas_are_judged_against_a_cluster_of_three(void **state) {
    static const struct {
        int32_t leaderless, replication, in_sync, least_in_sync;
        const char *complaint;
    } cases[] = {
        {0, 3, 3, 2, ""},
        {1, 3, 3, 2, "PROBLEM partitions have no leader: t"},
        {0, 3, 2, 2, "some replicas are out of sync: t"},
        {0, 3, 1, 2, "PROBLEM too few replicas are in sync, so writes are refused: t"},
        {0, 1, 1, 1, "there are fewer replicas than the cluster allows: t"},
        {0, 3, 3, 1, "a write may be confirmed by one replica alone: t"},
        {0, 3, 3, 3, "the loss of any one broker stops all writes: t"},
    };
    static const fc_kafka_topic_report sound = {.name = "t",
                                                .partitions = 2,
                                                .replication = 3,
                                                .in_sync_replicas = 3,
                                                .has_settings = true,
                                                .compacts = true,
                                                .deletes = true,
                                                .retention_ms = -1,
                                                .retention_bytes = -1,
                                                .max_message_bytes = 1048588,
                                                .min_in_sync_replicas = 2,
                                                .delete_retention_ms = 86400000,
                                                .max_compaction_lag_ms = 21600000};
    (void)state;
    fc_kafka_report report = {.library_version = "2"};
    for (int32_t id = 0; id < 3; id++)
        *FC_PUSH(fc_kafka_broker_report, &report.brokers) = (fc_kafka_broker_report){.id = id};
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        report.topics[topic] = sound;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_kafka_topic_report *odd = &report.topics[FC_TOPIC_BLOBS];
        odd->leaderless_partitions = cases[i].leaderless;
        odd->replication = cases[i].replication;
        odd->in_sync_replicas = cases[i].in_sync;
        odd->min_in_sync_replicas = cases[i].least_in_sync;
        fc_buffer complaints = {0};
        fc_check_kafka(&(fc_checkup){keep_complaint, &complaints}, &report);
        assert_string_equal(fc_buffer_text(&complaints), cases[i].complaint);
        fc_buffer_free(&complaints);
    }

    /* As earlier releases made them. */
    report.topics[FC_TOPIC_BLOBS] = sound;
    report.topics[FC_TOPIC_BLOBS].delete_retention_ms = 600000;
    report.topics[FC_TOPIC_BLOBS].max_compaction_lag_ms = 600000;
    fc_buffer complaints = {0};
    fc_check_kafka(&(fc_checkup){keep_complaint, &complaints}, &report);
    assert_non_null(strstr(fc_buffer_text(&complaints), "aborted records as committed: t"));
    assert_non_null(strstr(fc_buffer_text(&complaints), "rewrite whole partitions: t"));
    fc_buffer_free(&complaints);
    fc_buffer_free(&report.brokers);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replicas_are_judged_against_a_cluster_of_three),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

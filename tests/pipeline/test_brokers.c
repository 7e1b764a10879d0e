/* Brokers that lose records or refuse them. A run fails with the cause, and is never just short. */
#include "kafka/broker.h"
#include "workload.h"

#include <unistd.h>

static const clients all = {0, 2000};

/* What retention does: DeleteRecords. */
static void delete_records(fc_topic topic) {
    fc_error err;
    for (int32_t partition = 0; partition < RIG_PARTITIONS; partition++) {
        int64_t first, end;
        assert_ok(fc_queue_bounds(rig_queue(), topic, partition, &first, &end, &err));
        assert_ok(fc_kafka_trim(&fc_kafka_of(rig_queue())->admin, topic, partition, end, &err));
    }
}

static void assert_fails_whole(const char *run, const char *cause) {
    fail_saying(cause, "results %s --wait --out out.jsonl", run);
    assert_int_not_equal(access("out.jsonl", F_OK), 0);
}

static void lost_clients_fail_the_run(void **state) {
    (void)state;
    submit("run", "plain", all, "--on-client-error skip");
    delete_records(FC_TOPIC_CLIENTS);
    start_worker("all");
    assert_fails_whole("run", "lost to the topic's retention");
    assert_int_equal(state_of("run"), FC_RUN_FAILED);
}

static void a_lost_job_and_state_fail_the_run(void **state) {
    (void)state;
    submit("run", "model", (clients){0, 10}, "--rounds 3");
    delete_records(FC_TOPIC_BLOBS);
    start_worker("all");
    await(state_of("run") == FC_RUN_FAILED);
    assert_fails_whole("run", "lost to the topic's retention");
}

static void lost_output_is_not_taken_for_a_short_result(void **state) {
    (void)state;
    set_trap("hold", 1, 1500);
    start_worker("all");
    submit("run", "broadcast", all, "");
    await(clients_done("run") > 0);
    delete_records(FC_TOPIC_OUTPUT);
    clear_trap("hold", 1, 1500);
    assert_fails_whole("run", "lost to the topic's retention");

    await(state_of("run") == FC_RUN_SUCCEEDED);
    delete_records(FC_TOPIC_OUTPUT);
    assert_fails_whole("run", "lost to the topic's retention");
}

static void lost_messages_between_stages_are_sent_again(void **state) {
    (void)state;
    submit("run", "plain", all, "");
    delete_records(FC_TOPIC_ROUNDS);
    delete_records(FC_TOPIC_CONTEXTS);
    start_stages_but("map select collect", "--patience 200ms");
    await(count_messages(FC_TOPIC_TASKS, NULL) > 0);
    delete_records(FC_TOPIC_TASKS);
    start_worker("map");
    await(count_messages(FC_TOPIC_PARTIALS, NULL) > 5);
    delete_records(FC_TOPIC_PARTIALS);
    start_worker("collect");
    assert_results("run", broadcast_results(all));
}

static fc_status send_two_kilobytes(fc_topic topic) {
    static const uint8_t zeros[2000];
    fc_error ignored;
    fc_record record = {
        .topic = topic, .key = fc_bytes_of("probe"), .value = {zeros, sizeof zeros}};
    return fc_queue_send(rig_queue(), &record, 1, &ignored);
}

static void lower_size_limit(fc_topic topic) {
    alter_topic(rig_queue(), topic, "max.message.bytes", "1500");
    await(send_two_kilobytes(topic) == FC_ERR_SYSTEM);
}

static void a_lowered_size_limit_fails_each_stage_with_its_cause(void **state) {
    (void)state;
    fc_test_process *worker = start_worker("all");
    lower_size_limit(FC_TOPIC_OUTPUT);
    submit("collecting", "plain", all, "--shard-size 200");
    assert_fails_whole("collecting", "max.message.bytes");
    /* With one shard, the commit that fails is the one that would end the round. */
    submit("ending", "plain", all, "--shard-size 65536");
    assert_fails_whole("ending", "max.message.bytes");

    lower_size_limit(FC_TOPIC_PARTIALS);
    submit("mapping", "plain", all, "--shard-size 200");
    assert_fails_whole("mapping", "max.message.bytes");

    lower_size_limit(FC_TOPIC_CLIENTS);
    fail_saying("max.message.bytes", "submit jobs/plain.json --run-id submitting --clients %s",
                clients_file(all));
    assert_null(find_run("submitting"));
    assert_false(has_exited(worker));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(lost_clients_fail_the_run),
        rig_test(a_lost_job_and_state_fail_the_run),
        rig_test(lost_output_is_not_taken_for_a_short_result),
        rig_test(lost_messages_between_stages_are_sent_again),
        rig_test(a_lowered_size_limit_fails_each_stage_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

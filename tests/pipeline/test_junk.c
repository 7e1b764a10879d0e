/* Foreign and damaged records, on every partition of every topic. */
#include "workload.h"

static void plant(fc_topic topic, int32_t partition, const char *key, fc_bytes value) {
    fc_error err;
    fc_record record = {
        .topic = topic, .partition = partition, .key = fc_bytes_of(key), .value = value};
    assert_ok(fc_queue_send(rig_queue(), &record, 1, &err));
}

static void plant_junk(void) {
    const fc_message stray = fc_message_of(FC_MESSAGE_ROUND, "no-such-run", 1, FC_NO_SHARD);
    const fc_message task = fc_message_of(FC_MESSAGE_TASK, "run", 1, 0);
    fc_buffer whole = {0}, cut = {0};
    fc_message_encode(&stray, &whole);
    fc_message_encode(&task, &cut);
    cut.size -= 3;
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        for (int32_t partition = 0; partition < fc_queue_partitions(rig_queue(), topic);
             partition++) {
            plant(topic, partition, "greeting", fc_bytes_of("hello \x1b[2J\xff"));
            plant(topic, partition, "empty", fc_bytes_of(""));
            plant(topic, partition, "no-such-run/1/stray", fc_buffer_bytes(&whole));
            plant(topic, partition, "run/1/cut", fc_buffer_bytes(&cut));
        }
    }
    fc_buffer_free(&whole);
    fc_buffer_free(&cut);
}

static bool is_rejection(const fc_message *message) {
    return message->kind == FC_MESSAGE_REJECTION;
}

static void junk_is_set_aside_and_reported(void **state) {
    static const char *const inputs[] = {"runs",  "rounds",   "contexts",
                                         "tasks", "requests", "partials"};
    (void)state;
    const clients all = {0, 40};
    write_database("server.db", 0);
    plant_junk();
    set_trap("hold", 1, 10);
    fc_test_process *worker = start_worker("all");
    submit("run", "select", all, "--db server.db --shard-size 5");
    first_call(1, 10);
    plant_junk();
    clear_trap("hold", 1, 10);
    assert_results("run", select_results(all));

    for (size_t i = 0; i < FC_COUNT_OF(inputs); i++)
        await(has_logged(worker, keep(fc_format(" of %s, partition 0: ", inputs[i]))));
    assert_true(count_messages(FC_TOPIC_EVENTS, is_rejection) > 0);
    assert_false(has_logged(worker, "\x1b"));
    succeed("gc");
}

static void junk_does_not_disturb_a_private_run(void **state) {
    (void)state;
    const clients all = {0, 40};
    write_database("server.db", 0);
    set_trap("hold", 1, 10);
    fc_test_process *run =
        start("run jobs/select.json --db server.db --shard-size 5 --run-id run --clients %s",
              clients_file(all));
    first_call(1, 10);
    plant_junk();
    clear_trap("hold", 1, 10);
    assert_string_equal(finish(run, 0, ""), select_results(all));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(junk_is_set_aside_and_reported),
        rig_test(junk_does_not_disturb_a_private_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

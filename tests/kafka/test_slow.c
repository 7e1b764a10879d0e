/* Writing under a quota, on a broker that aborts late transactions at once and allows them 40 s. */
#include "broker.h"
#include "support/cli.h"

enum { RESULT_BYTES = 30 * 1000 * 1000 };

static void a_large_result_commits_though_its_first_transaction_times_out(void **state) {
    (void)state;
    const printed_line brokers = own_cluster("address");
    own_cluster("quota slow 4000000");
    char *job =
        fc_format("{\"format\": 1, \"form\": \"broadcast\", \"client_processing\": {\"type\": "
                  "\"(<c=<>,d=int32> -> str)\", \"engine\": \"sql\", \"query\": "
                  "\"SELECT hex(zeroblob(%d)) FROM d\"}}",
                  RESULT_BYTES / 2);
    fc_test_write_file("job.json", job);
    fc_test_write_file("clients.jsonl", "{\"client_id\": \"a\", \"data\": 1}\n");
    fc_test_process run = fc_test_start(
        ARGS("run", "job.json", "--clients", "clients.jsonl", "--brokers", brokers.text,
             "--namespace", fresh_options(NULL).name_space, "--partitions", "1", "-X",
             "client.id=slow", "-X", "transaction.timeout.ms=4000", "-X", "socket.timeout.ms=4000"),
        NULL);
    fc_test_outcome outcome = fc_test_wait(&run, 400000);
    if (outcome.status != 0) fail_with("%s", outcome.err);
    static const char head[] = "{\"client_id\":\"a\",\"result\":\"";
    assert_memory_equal(outcome.out, head, strlen(head));
    assert_int_equal(strspn(outcome.out + strlen(head), "0"), RESULT_BYTES);
    assert_string_equal(outcome.out + strlen(head) + RESULT_BYTES, "\"}\n");
    fc_test_outcome_free(&outcome);
    free(job);
}

static fc_status commit_megabytes(fc_queue *queue, int megabytes, fc_error *err) {
    static const uint8_t zeros[500000];
    const fc_record record = {
        .topic = FC_TOPIC_OUTPUT, .key = fc_bytes_of("a/1/x"), .value = {zeros, sizeof zeros}};
    fc_writer *writer;
    fc_status status = fc_writer_open(queue, "writer", &writer, err);
    for (int i = 0; status == FC_OK && i < 2 * megabytes; i++)
        status = fc_writer_send(writer, &record, 1, err);
    if (status == FC_OK) status = fc_writer_commit(writer, err);
    fc_writer_close(writer);
    return status;
}

static void a_timeout_is_no_fencing_and_grows_within_the_brokers_limit(void **state) {
    static const char *const settings[] = {"client.id=slower", "transaction.timeout.ms=11000"};
    (void)state;
    fc_error err;
    const printed_line brokers = own_cluster("address");
    own_cluster("quota slower 1000000");
    fc_queue_options options = fresh_options(brokers.text);
    options.settings = settings;
    options.setting_count = FC_COUNT_OF(settings);
    fc_queue *queue = open_queue(options);
    assert_fails(commit_megabytes(queue, 17, &err), FC_ERR_UNAVAILABLE, "the next gets more time");
    assert_ok(commit_megabytes(queue, 17, &err));
    fc_queue_close(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_large_result_commits_though_its_first_transaction_times_out),
        cmocka_unit_test(a_timeout_is_no_fencing_and_grows_within_the_brokers_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A writer that falls silent with a transaction open in `runs`. */
#include "base/clock.h"
#include "broker.h"
#include "support/cli.h"

static const fc_scan all_runs = {FC_TOPIC_RUNS, .reach = FC_SCAN_SETTLED};

/* Its transactions would outlast any scan's patience. */
static fc_queue *open_patient(fc_queue_options options) {
    static const char *const settings[] = {"transaction.timeout.ms=600000"};
    options.settings = settings;
    options.setting_count = 1;
    return open_queue(options);
}

static void leave_open(fc_queue *queue, fc_writer *writer) {
    fc_error err;
    const fc_scan before = scan_from_end(queue, FC_TOPIC_RUNS, 0);
    const fc_record record = text_record(FC_TOPIC_RUNS, 0, "dead/0/Run", "value");
    assert_ok(fc_writer_send(writer, &record, 1, &err));
    while (scan_from_end(queue, FC_TOPIC_RUNS, 0).offset == before.offset)
        fc_sleep_ms(5);
    send_text(queue, FC_TOPIC_RUNS, 0, "later/0/Run", "value");
}

static void readers_are_told_and_whoever_may_write_ends_it(void **state) {
    (void)state;
    fc_error err;
    const fc_queue_options options = fresh_options(shared_brokers());
    fc_queue *queue = open_patient(options), *other = open_queue(options);
    fc_writer *writer;
    assert_ok(fc_writer_open(queue, "submit.dead", &writer, &err));
    leave_open(queue, writer);

    setenv("FEDCAST_BROKERS", options.brokers, 1);
    setenv("FEDCAST_NAMESPACE", options.name_space, 1);
    fc_test_run_fails(ARGS("status"), NULL, 0, "an open transaction");
    fc_test_outcome outcome = fc_test_run(ARGS("doctor"), NULL);
    assert_int_equal(outcome.status, 1);
    assert_non_null(strstr(outcome.out, "PROBLEM  an open transaction"));
    fc_test_outcome_free(&outcome);

    assert_keys(other, all_runs, "later/0/Run ");
    free(fc_test_run_ok(ARGS("doctor"), NULL));
    assert_fails(fc_writer_commit(writer, &err), FC_ERR_UNAVAILABLE, "was aborted after");
    fc_writer_close(writer);
    fc_queue_close(other);
    fc_queue_close(queue);
}

static void a_brief_writers_transaction_ends_by_itself(void **state) {
    (void)state;
    fc_error err;
    fc_queue_options options = fresh_options(shared_brokers());
    fc_queue *queue = open_patient(options);
    fc_writer *writer;
    assert_ok(fc_writer_open_brief(queue, "submit.dead", &writer, &err));
    leave_open(queue, writer);
    options.read_only = true;
    fc_queue *reader = open_queue(options);
    assert_keys(reader, all_runs, "later/0/Run ");
    fc_writer_close(writer);
    fc_queue_close(reader);
    fc_queue_close(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_are_told_and_whoever_may_write_ends_it),
        cmocka_unit_test(a_brief_writers_transaction_ends_by_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Submitting through a queue that stops answering at a chosen call. */
#include "client/defaults.h"
#include "queue/backend.h"
#include "workload.h"

static const clients all = {0, 9};

static const fc_queue_ops *real;
static int failing_sends, failing_scans, scans_to_fail_after_commit;

static fc_status time_out(fc_error *err) {
    return fc_fail(err, FC_ERR_UNAVAILABLE, "timed out");
}

/* The records arrive, but the answer does not. */
static fc_status send_unanswered(fc_queue *queue, fc_record *records, size_t count, fc_error *err) {
    const fc_status status = real->send(queue, records, count, err);
    return records[0].topic == FC_TOPIC_CLIENTS && failing_sends-- > 0 ? time_out(err) : status;
}

static fc_status commit_unanswered(fc_writer *writer, fc_error *err) {
    const fc_status status = real->writer_commit(writer, err);
    failing_scans = scans_to_fail_after_commit;
    return failing_scans > 0 ? time_out(err) : status;
}

static fc_status scan_unanswered(fc_queue *queue, fc_scan *scan, fc_record_visitor visit,
                                 void *context, fc_error *err) {
    return failing_scans-- > 0 ? time_out(err) : real->scan(queue, scan, visit, context, err);
}

static fc_status submit_through(int sends, int scans, int64_t outage_ms, fc_receipt *receipt,
                                fc_error *err) {
    fc_queue *queue = rig_queue();
    real = queue->ops;
    fc_queue_ops faulty = *real;
    faulty.send = send_unanswered;
    faulty.writer_commit = commit_unanswered;
    faulty.scan = scan_unanswered;
    failing_sends = sends;
    failing_scans = 0;
    scans_to_fail_after_commit = scans;

    fc_job *job;
    assert_int_equal(fc_job_load("jobs/plain.json", &job, err), FC_OK);
    fc_submission submission = fc_default_submission(job);
    submission.clients.path = clients_file(all);
    submission.patience.outage_ms = outage_ms;
    queue->ops = &faulty;
    const fc_status status = fc_submit_run(queue, &submission, receipt, err);
    queue->ops = real;
    fc_job_free(job);
    return status;
}

static bool is_run(const fc_message *message) {
    return message->kind == FC_MESSAGE_RUN;
}

static void a_submission_waits_out_an_outage(void **state) {
    (void)state;
    fc_receipt receipt;
    fc_error err;
    start_worker("all");
    assert_int_equal(submit_through(1, 0, 0, &receipt, &err), FC_ERR_UNAVAILABLE);
    assert_false(receipt.is_in_doubt);
    assert_ok(submit_through(3, 2, FC_DEFAULT_OUTAGE_MS, &receipt, &err));
    assert_int_equal(count_messages(FC_TOPIC_RUNS, is_run), 1);
    assert_results(receipt.run, broadcast_results(all));
}

static void one_that_cannot_find_out_names_the_run(void **state) {
    (void)state;
    fc_receipt receipt;
    fc_error err;
    assert_int_equal(submit_through(0, 1000, 1, &receipt, &err), FC_ERR_UNAVAILABLE);
    assert_true(receipt.is_in_doubt);
    assert_non_null(strstr(err.message, keep(fc_format("`fedcast status %s`", receipt.run))));
    assert_int_equal(state_of(receipt.run), FC_RUN_PENDING);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(a_submission_waits_out_an_outage),
        rig_test(one_that_cannot_find_out_names_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "api/execution.h"

#include "client/defaults.h"
#include "client/inputs.h"
#include "client/lifecycle.h"
#include "client/private_run.h"
#include "client/topic_output.h"
#include "replay/destination.h"
#include "replay/queued_run.h"
#include "replay/record.h"
#include "stages/stages.h"

#include <unistd.h>

static fc_status prepare(const fc_execution *execution, fc_submission *submission, fc_error *err) {
    *submission = execution->submission;
    if (submission->private_workers < 0)
        return fc_fail(err, FC_ERR_INPUT, "the number of workers is negative");
    if (submission->private_workers == 0) submission->private_workers = fc_default_workers();
    if (execution->recording) submission->keeps_rounds = true;
    const fc_status status = fc_inputs_check(submission, err);
    if (status != FC_OK || !execution->recording) return status;
    return fc_destination_check(execution->recording, err);
}

/* Takes the run's status and gives the execution's. */
static fc_status record(const fc_execution *execution, fc_private_run *run, fc_status status,
                        fc_error *err) {
    const fc_record_options options = {execution->recording, run->submission.job,
                                       execution->recording_pulse, status == FC_ERR_STOPPED};
    fc_error cause;
    if (fc_record_run(&run->board, run->entry, &options, &cause) == FC_OK) return status;
    fc_error_prefix(&cause, "recording the run failed");
    if (status == FC_OK) return fc_fail(err, FC_ERR_SYSTEM, "%s", cause.message);
    if (execution->warn) execution->warn(execution->sink.context, cause.message);
    return status;
}

/* Such a run gives its results and its cause once more, which must not pass for a new attempt. */
static fc_status tell_of_earlier_end(const fc_receipt *receipt, fc_status status, fc_error *err) {
    fc_error earlier;
    if (status == FC_OK ||
        fc_check_resubmission(receipt->run, receipt->state, false, &earlier) != status)
        return status;
    return fc_wrap(err, status, "%s", earlier.message);
}

/* `topic` may be NULL. */
static fc_status serve(const fc_execution *execution, fc_private_run *run, fc_topic_output *topic,
                       fc_saving *saving, fc_error *err) {
    void *context = execution->sink.context;
    fc_output_sink sink = fc_saving_sink(saving, &execution->sink);
    if (topic) sink = fc_topic_output_sink(topic, run->entry, &sink);
    fc_status status = fc_private_run_serve(run, fc_stages, &sink, err);
    status = tell_of_earlier_end(&run->receipt, status, err);
    fc_private_run_abandon(run, status,
                           execution->is_given_up && execution->is_given_up(context, status));
    if (topic) status = fc_topic_output_finish(topic, status, err);
    status = execution->finish(context, run->board.queue, run->entry, status, err);
    status = fc_saving_finish(saving, status, err);
    return execution->recording ? record(execution, run, status, err) : status;
}

void fc_failed_run_clear(fc_failed_run *failed) {
    free(failed->kept_queue);
    *failed = (fc_failed_run){0};
}

/* Clients' data and the key must not stay on a disk unless somebody is there to be told. */
static bool may_keep_queue(void) {
    const char *choice = getenv("FEDCAST_KEEP_FAILED");
    return choice && *choice ? strcmp(choice, "1") == 0 : isatty(STDERR_FILENO);
}

static void note_failure(const fc_private_run *run, fc_failed_run *failed) {
    if (!fc_run_failed_for_a_client(run->entry)) return;
    if (fc_queue_is_temporary(run->board.queue)) {
        failed->was_not_kept = !may_keep_queue();
        if (!failed->was_not_kept) failed->kept_queue = fc_queue_keep(run->board.queue);
        if (!failed->kept_queue) return;
    }
    memcpy(failed->run, run->entry->run.run, sizeof failed->run);
}

fc_status fc_execute(const fc_execution *execution, fc_failed_run *failed, fc_error *err) {
    fc_queue *queue = NULL;
    fc_private_run run = {0};
    fc_topic_output *topic = NULL;
    fc_saving *saving = NULL;
    fc_submission submission;

    fc_status status = prepare(execution, &submission, err);
    if (status != FC_OK) goto done;
    status = execution->queue.open(execution->queue.settings, FC_ACCESS_CREATE, &queue, err);
    if (status != FC_OK) goto done;
    if (execution->begin) status = execution->begin(execution->sink.context, &submission, err);
    if (status != FC_OK) goto done;
    status = fc_saving_open(&execution->saving, submission.job, submission.db_path, &saving, err);
    if (status == FC_OK)
        status =
            fc_saving_check_submission(saving, &submission, !fc_queue_is_temporary(queue), err);
    if (status != FC_OK) goto done;
    if (submission.out_topic)
        status = fc_topic_output_open(queue, submission.out_topic, &topic, err);
    if (status != FC_OK) goto done;
    status = fc_private_run_submit(queue, &submission, &run, err);
    if (status != FC_OK) goto done;
    if (run.receipt.note.message[0] && execution->warn)
        execution->warn(execution->sink.context, run.receipt.note.message);
    status = fc_saving_attach(saving, &run.board, run.entry, err);
    if (status == FC_OK)
        status = serve(execution, &run, topic, saving, err);
    else
        fc_private_run_abandon(&run, status, false);
    if (status == FC_ERR_COMPUTE) note_failure(&run, failed);
done:
    fc_saving_close(saving);
    fc_topic_output_close(topic);
    fc_private_run_free(&run);
    fc_queue_close(queue);
    return status;
}

/* fedcast/run.h: putting a run on a queue, and acting on one that is there. */
#include "api/run.h"
#include "client/inputs.h"
#include "client/lifecycle.h"
#include "stages/stages.h"
#include "status/json_report.h"

static fc_status check_for_workers(const fc_run *run, fc_error *err) {
    if (!fc_queue_choice_is_named(&run->queue))
        return fc_fail(err, FC_ERR_INPUT,
                       "standing workers need a queue: name a folder or brokers");
    if (run->recording || run->submission.private_workers)
        return fc_fail(err, FC_ERR_INPUT, "--workers and --record are not for a submitted run");
    return FC_OK;
}

fc_status fc_run_submit(fc_run *run, fc_error *err) {
    fc_queue *queue = NULL;
    fc_receipt receipt = {0};
    fc_watcher watcher;
    fc_submission submission;

    fc_failed_run_clear(&run->failed);
    fc_status status = check_for_workers(run, err);
    if (status == FC_OK) status = fc_run_give_inputs(run, &watcher, &submission, err);
    if (status == FC_OK) status = fc_inputs_check(&submission, err);
    if (status == FC_OK) status = fc_queue_choice_open(&run->queue, FC_ACCESS_CREATE, &queue, err);
    if (status == FC_OK) status = fc_submit_run(queue, &submission, &receipt, err);
    snprintf(run->chosen_id, sizeof run->chosen_id, "%s",
             status == FC_OK || receipt.is_in_doubt ? receipt.run : "");
    if (status == FC_OK)
        status = fc_check_resubmission(receipt.run, receipt.state, receipt.is_freed, err);
    if (status == FC_OK && receipt.note.message[0])
        fc_remark(submission.remarks, "%s", receipt.note.message);
    fc_queue_close(queue);
    return status;
}

static fc_status retry(const fc_run *run, int64_t rounds, fc_error *err) {
    fc_board board = {0};
    bool is_unchanged;
    fc_status status = fc_run_check_is_named(run, "retried or extended", err);
    if (status == FC_OK)
        status = fc_queue_choice_open(&run->queue, FC_ACCESS_CREATE, &board.queue, err);
    if (status == FC_OK)
        status = fc_retry_run(&board, fc_run_id(run), rounds, (fc_pulse){0}, &is_unchanged, err);
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

fc_status fc_run_retry(const fc_run *run, fc_error *err) {
    return retry(run, 0, err);
}

fc_status fc_run_extend(const fc_run *run, fc_error *err) {
    return retry(run, FC_MAX(run->submission.rounds, 1), err);
}

fc_status fc_run_cancel(const fc_run *run, fc_error *err) {
    fc_board board = {0};
    fc_run_state state;
    fc_status status = fc_run_check_is_named(run, "cancelled", err);
    if (status == FC_OK)
        status = fc_queue_choice_open(&run->queue, FC_ACCESS_CREATE, &board.queue, err);
    if (status == FC_OK) status = fc_cancel_run(&board, fc_run_id(run), &state, err);
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

static fc_status report(fc_monitor *monitor, const char *id, fc_buffer *json, fc_error *err) {
    const fc_run_entry *entry = NULL;
    fc_status status = id ? fc_board_require(&monitor->board, id, &entry, err)
                          : fc_board_refresh(&monitor->board, FC_SCAN_VISIBLE, err);
    if (status == FC_OK) status = fc_monitor_refresh_for(monitor, entry, err);
    if (status != FC_OK) return status;
    if (entry)
        fc_report_run(monitor, entry, json);
    else
        fc_report_runs(monitor, json);
    return FC_OK;
}

fc_status fc_run_report(const fc_run *run, void (*handler)(const char *json, void *context),
                        void *context, fc_error *err) {
    if (!fc_queue_choice_is_named(&run->queue))
        return fc_fail(err, FC_ERR_INPUT, "a status needs a queue: name a folder or brokers");
    fc_queue *queue;
    fc_status status = fc_queue_choice_open(&run->queue, FC_ACCESS_READ, &queue, err);
    if (status != FC_OK) return status;
    fc_monitor monitor = fc_monitor_new(queue, fc_stages);
    fc_buffer json = {0};
    status = report(&monitor, fc_run_id(run), &json, err);
    if (status == FC_OK) handler(fc_buffer_text(&json), context);
    fc_buffer_free(&json);
    fc_monitor_free(&monitor);
    fc_queue_close(queue);
    return status;
}

/* fedcast/run.h: executing or following a run, with its results as values. */
#include "api/execution.h"
#include "api/run.h"
#include "base/file.h"
#include "client/held_run.h"
#include "client/kept_files.h"
#include "client/privacy.h"
#include "messages/exchange.h"
#include "queue/user_topic.h"
#include "replay/outcomes.h"
#include "replay/queued_run.h"
#include "values/value_column.h"

typedef struct relay {
    fc_outcome_handler handler;
    void *context;
    fc_buffer client_id;
    fc_run *run;
    const fc_job *job;
    fc_watcher watcher;
    fc_result_file *file; /* NULL unless one is named. */
    bool is_given_up;     /* By the handler. */
} relay;

static fc_status heed_handler(const relay *to, fc_error *err) {
    return to->is_given_up ? fc_fail(err, FC_ERR_STOPPED, "the handler cancelled the run") : FC_OK;
}

static fc_status pass_outcome(relay *to, int64_t round, const fc_outcome_view *view,
                              const double *epsilon, fc_error *err) {
    fc_value *value = NULL;
    const fc_status status = !view->values || view->error
                                 ? FC_OK
                                 : fc_value_from_column(view->values, view->row, &value, err);
    if (status != FC_OK) return status;
    to->client_id.size = 0;
    fc_buffer_append(&to->client_id, view->client_id.data, view->client_id.size);
    const fc_outcome outcome = {round,
                                view->has_client ? fc_buffer_text(&to->client_id) : NULL,
                                view->client_id.size,
                                value,
                                view->error,
                                epsilon};
    to->is_given_up = !to->handler(&outcome, to->context);
    fc_value_free(value);
    return heed_handler(to, err);
}

/* False if they are not such as a batch handler takes. */
static bool pass_batch(relay *to, const fc_results *results) {
    if (!to->run->on_batch || results->failures.count > 0 || results->ids->rows < 2) return false;
    fc_value *ids = NULL, *values = NULL;
    fc_error unfit;
    const bool fits = fc_value_stack_column(results->values, &values, &unfit) == FC_OK &&
                      fc_value_stack_column(results->ids, &ids, &unfit) == FC_OK;
    if (fits) to->is_given_up = !to->run->on_batch(ids, values, to->context);
    fc_value_free(ids);
    fc_value_free(values);
    return fits;
}

static fc_status pass_results(void *context, int64_t round, const fc_results *results,
                              fc_error *err) {
    relay *to = context;
    const fc_status written =
        to->file ? fc_result_output_add(to->file, to->job, round, results, err) : FC_OK;
    if (written != FC_OK) return written;
    if (to->handler && fc_job_has_rounds(to->job) &&
        results->ids->rows + results->values->rows == 0)
        return pass_outcome(to, round, &(fc_outcome_view){0}, results->epsilon, err);
    if (pass_batch(to, results)) return heed_handler(to, err);
    fc_results_walk walk = {.results = results};
    fc_status status = FC_OK;
    for (fc_outcome_view view;
         to->handler && status == FC_OK && fc_results_walk_next(&walk, &view);)
        status = pass_outcome(to, round, &view, results->epsilon, err);
    return status;
}

static fc_status watch(void *context, const fc_run_entry *entry, fc_error *err) {
    return fc_watcher_see_run(&((relay *)context)->watcher, entry, err);
}

static fc_status keep_final_state(const relay *to, fc_queue *queue, const fc_run_entry *entry,
                                  fc_error *err) {
    fc_shared_value *state;
    fc_status status = fc_run_load_state(queue, entry, to->job, &state, err);
    if (status == FC_OK)
        status = fc_value_from_column(fc_shared_value_column(state), 0, &to->run->final_state, err);
    if (status == FC_OK)
        status = fc_privacy_write_spent(entry, to->job, &to->run->final_ledger, err);
    fc_shared_value_free(state);
    return status;
}

static bool is_given_up(void *context, fc_status status) {
    (void)status;
    return ((const relay *)context)->is_given_up;
}

static fc_status open_file(relay *to, bool cohort_varies, fc_error *err) {
    const fc_result_output *out = &to->run->out;
    if (!out->path) return FC_OK;
    if (fc_path_is_standard_output(out->path) || fc_user_topic_named(out->path))
        return fc_fail(err, FC_ERR_INPUT, "--out must here be a file, not %s", out->path);
    const fc_status status = fc_path_check_outside_queues("--out", out->path, err);
    if (status != FC_OK) return status;
    return fc_result_output_open(out, to->job, cohort_varies, &to->file, err);
}

static fc_status begin(void *context, fc_submission *submission, fc_error *err) {
    relay *to = context;
    const fc_status status =
        open_file(to, submission->cohorts_path || submission->has_sample_rate, err);
    if (status == FC_OK) fc_submission_check_ids_for(submission, to->file);
    return status;
}

static fc_status finish(void *context, fc_queue *queue, const fc_run_entry *entry, fc_status status,
                        fc_error *err) {
    const relay *to = context;
    if (status == FC_OK && to->file)
        status = fc_result_output_commit(&to->run->out, to->file, to->run->submission.remarks, err);
    if (status == FC_OK && entry->run.record.has_fold)
        status = keep_final_state(to, queue, entry, err);
    return status == FC_ERR_INPUT ? FC_ERR_COMPUTE : status;
}

static void warn(void *context, const char *message) {
    fc_remark(((const relay *)context)->run->submission.remarks, "%s", message);
}

static void drop_final_state(fc_run *run) {
    fc_value_free(run->final_state);
    run->final_state = NULL;
    run->final_ledger.size = 0;
}

static fc_execution execution_for(relay *to) {
    const fc_run *run = to->run;
    return (fc_execution){.queue = {fc_queue_choice_open, &run->queue},
                          .saving = {.paths = run->saved, .remarks = run->submission.remarks},
                          .sink = {pass_results, watch, to},
                          .begin = begin,
                          .is_given_up = is_given_up,
                          .finish = finish,
                          .warn = warn};
}

fc_status fc_run_execute(fc_run *run, fc_outcome_handler handler, void *context, fc_error *err) {
    drop_final_state(run);
    fc_failed_run_clear(&run->failed);
    relay to = {.handler = handler, .context = context, .run = run, .job = run->submission.job};
    fc_execution execution = execution_for(&to);
    execution.recording = run->recording;
    const fc_run_files files = {
        .out = run->out.path, .saved = run->saved, .recording = run->recording};
    fc_status status = fc_run_give_inputs(run, &to.watcher, &execution.submission, err);
    if (status == FC_OK) status = fc_check_files_are_kept(&execution.submission, &files, err);
    if (status == FC_OK)
        status = fc_csv_text_parse(run->out.csv_text, &execution.saving.csv_text, err);
    if (status == FC_OK) status = fc_execute(&execution, &run->failed, err);
    if (status != FC_OK) drop_final_state(run);
    fc_buffer_free(&to.client_id);
    fc_result_file_close(to.file);
    return status;
}

static fc_status follow(relay *to, fc_held_run *held, fc_error *err) {
    const fc_run *run = to->run;
    fc_execution execution = execution_for(to);
    const fc_run_files files = {.out = run->out.path, .saved = run->saved};
    fc_submission inputs = {.db_path = run->submission.db_path,
                            .save_every = held->entry->run.record.save_every};
    fc_watcher_begin(&to->watcher, run->progress, &inputs);
    fc_saving *saving = NULL;

    fc_status status = fc_check_files_are_kept(&inputs, &files, err);
    if (status == FC_OK)
        status = fc_csv_text_parse(run->out.csv_text, &execution.saving.csv_text, err);
    if (status == FC_OK)
        status = open_file(to, fc_run_cohort_varies(&held->entry->run.record), err);
    if (status != FC_OK) goto done;
    status = fc_saving_open(&execution.saving, to->job, inputs.db_path, &saving, err);
    if (status == FC_OK) status = fc_saving_attach(saving, &held->board, held->entry, err);
    if (status != FC_OK) goto done;
    const fc_output_sink sink = fc_saving_sink(saving, &execution.sink);
    status = fc_follow_run(&held->board, held->entry, to->job, &sink, err);
    if (to->is_given_up) fc_fail(err, status, "the handler stopped following the run");
    if (status == FC_ERR_COMPUTE && fc_run_failed_for_a_client(held->entry))
        memcpy(to->run->failed.run, held->entry->run.run, sizeof to->run->failed.run);
    status = finish(to, held->board.queue, held->entry, status, err);
    status = fc_saving_finish(saving, status, err);
done:
    fc_saving_close(saving);
    return status;
}

fc_status fc_run_follow(fc_run *run, fc_outcome_handler handler, void *context, fc_error *err) {
    drop_final_state(run);
    fc_failed_run_clear(&run->failed);
    fc_status status = fc_run_check_is_named(run, "followed", err);
    if (status != FC_OK) return status;
    fc_held_run held;
    fc_job *job = NULL;
    status = fc_held_run_open((fc_queue_source){fc_queue_choice_open, &run->queue}, fc_run_id(run),
                              &held, err);
    if (status == FC_OK) status = fc_run_load_job(held.board.queue, held.entry, &job, err);
    relay to = {.handler = handler, .context = context, .run = run, .job = job};
    if (status == FC_OK) status = follow(&to, &held, err);
    if (status != FC_OK) drop_final_state(run);
    fc_buffer_free(&to.client_id);
    fc_result_file_close(to.file);
    fc_job_free(job);
    fc_held_run_close(&held);
    return status;
}

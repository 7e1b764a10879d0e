#include "client/private_run.h"

#include "client/lifecycle.h"
#include "runner/crew.h"

enum { MOST_REPLICAS = 8 };

fc_status fc_private_run_submit(fc_queue *queue, const fc_submission *submission,
                                fc_private_run *run, fc_error *err) {
    *run = (fc_private_run){.submission = *submission, .board.queue = queue};
    run->submission.head_start = fc_head_start_new(submission->job);
    run->policy = (fc_engine_policy){.allow_tensorflow = true,
                                     .allow_python = true,
                                     .python = submission->python,
                                     .log = submission->log,
                                     .take_spare = fc_head_start_take,
                                     .spare_context = run->submission.head_start};
    fc_status status = fc_submit_run(queue, &run->submission, &run->receipt, err);
    if (status != FC_OK) return status;
    run->board.offset = run->receipt.board_offset;
    status = fc_board_require(&run->board, run->receipt.run, &run->entry, err);
    if (status != FC_OK) return status;
    if (run->entry->is_freed)
        return fc_check_resubmission(run->receipt.run, run->receipt.state, true, err);
    return FC_OK;
}

fc_status fc_private_run_find(fc_queue *queue, const fc_submission *given, fc_engine_policy policy,
                              fc_private_run *run, fc_job **job, fc_error *err) {
    *run = (fc_private_run){.submission = *given, .board.queue = queue, .policy = policy};
    *job = NULL;
    fc_status status = fc_board_require(&run->board, given->run_id, &run->entry, err);
    if (status != FC_OK) return status;
    if (!run->entry->run.record.is_private)
        return fc_fail(err, FC_ERR_INPUT,
                       "the run %s was begun with `submit`, so only standing workers serve it",
                       given->run_id);
    status = fc_hold_take(queue, given->run_id, &run->receipt.hold, err);
    if (status == FC_OK) status = fc_run_load_job(queue, run->entry, job, err);
    if (status != FC_OK) return status;
    run->submission.job = *job;
    if (given->db_path || !fc_job_any_step(*job, fc_step_has_lookup)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the job's select has a lookup: give --db");
}

void fc_private_run_abandon(fc_private_run *run, fc_status status, bool is_given_up) {
    const bool may_go_on = run->submission.run_id && !fc_queue_is_temporary(run->board.queue);
    if (fc_run_entry_has_ended(run->entry) || status == FC_ERR_FENCED ||
        status == FC_ERR_UNAVAILABLE || (may_go_on && !is_given_up))
        return;
    fc_run_state state;
    fc_error ignored;
    fc_cancel_run(&run->board, run->receipt.run, &state, &ignored);
}

void fc_private_run_free(fc_private_run *run) {
    fc_hold_release(run->receipt.hold);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_hold *, &run->receipt.data_holds); i++)
        fc_hold_release(FC_ITEMS(fc_hold *, &run->receipt.data_holds)[i]);
    fc_buffer_free(&run->receipt.data_holds);
    fc_head_start_free(run->submission.head_start);
    fc_board_free(&run->board);
}

static int64_t most_shards(const fc_run_record *run) {
    int64_t most = 1;
    for (int64_t exchange = 1; exchange <= fc_run_step_count(run); exchange++) {
        const fc_run_record largest = fc_run_in_exchange(run, exchange, INT64_MAX);
        most = FC_MAX(most, fc_run_shard_count(&largest));
    }
    return most;
}

static bool keeps_rows_on_disk(const fc_step *step) {
    return step->parts[FC_PART_SELECT_FN] || fc_step_changes_rows(step);
}

typedef struct service {
    fc_private_run *run;
    const fc_stage *const *stages;
    const fc_output_sink *sink;
    fc_crew *crew;
} service;

static fc_status start_stages(service *self, fc_error *err) {
    const fc_private_run *run = self->run;
    const fc_stage *const *stages = self->stages;
    const fc_submission *submission = &run->submission;
    const fc_run_entry *entry = run->entry;
    const fc_job *job = submission->job;
    const int maps = (int)FC_MIN(submission->private_workers, most_shards(&entry->run.record));
    const int replicas = fc_job_any_step(job, keeps_rows_on_disk) ? 1 : FC_MIN(maps, MOST_REPLICAS);
    const fc_crew_post posts[] = {
        {stages[FC_STAGE_COLLECT], 1},       {stages[FC_STAGE_FANOUT], 1},
        {stages[FC_STAGE_CONTEXT], 1},       {stages[FC_STAGE_MAP], maps},
        {stages[FC_STAGE_SELECT], replicas},
    };
    const fc_runner_options options = {.queue = run->board.queue,
                                       .policy = run->policy,
                                       .db_path = submission->db_path,
                                       .reports_timings = !fc_queue_is_temporary(run->board.queue),
                                       .database = run->receipt.database,
                                       .board_offset = run->receipt.board_offset,
                                       .job = job};
    return fc_crew_start(posts,
                         FC_COUNT_OF(posts) - (fc_job_any_step(job, fc_step_asks_select) ? 0 : 1),
                         &options, &entry->run, &self->crew, err);
}

static fc_status stop_stages(service *self, fc_error *err) {
    const fc_status status = fc_crew_finish(self->crew, err);
    self->crew = NULL;
    return status == FC_ERR_INPUT ? FC_ERR_SYSTEM : status;
}

static fc_status take(void *context, int64_t round, const fc_results *results, fc_error *err) {
    const fc_output_sink *sink = ((const service *)context)->sink;
    return sink->take(sink->context, round, results, err);
}

static fc_status watch(void *context, const fc_run_entry *entry, fc_error *err) {
    service *self = context;
    if (fc_crew_has_failed(self->crew) && !fc_run_entry_has_ended(entry)) {
        fc_status status = stop_stages(self, err);
        if (status == FC_ERR_STOPPED) status = start_stages(self, err);
        if (status != FC_OK) return status;
    }
    return self->sink->watch ? self->sink->watch(self->sink->context, entry, err) : FC_OK;
}

fc_status fc_private_run_serve(fc_private_run *run, const fc_stage *const *stages,
                               const fc_output_sink *sink, fc_error *err) {
    const fc_job *job = run->submission.job;
    if (fc_run_entry_has_ended(run->entry))
        return fc_follow_run(&run->board, run->entry, job, sink, err);
    service self = {run, stages, sink, NULL};
    fc_status status = start_stages(&self, err);
    if (status != FC_OK) return status;
    status =
        fc_follow_run(&run->board, run->entry, job, &(fc_output_sink){take, watch, &self}, err);
    fc_error crew_err;
    const fc_status crew_status = stop_stages(&self, &crew_err);
    if (crew_status == FC_OK || crew_status == FC_ERR_STOPPED || fc_run_entry_has_ended(run->entry))
        return status;
    *err = crew_err;
    return crew_status;
}

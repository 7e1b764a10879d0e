#include "run/private_run.h"

#include "runner/crew.h"

#include <sched.h>

int fc_default_workers(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

typedef struct relay {
    const fc_output_sink *sink;
    const fc_crew *crew;
} relay;

static fc_status take(void *context, int64_t round, const fc_results *results, fc_error *err) {
    const fc_output_sink *sink = ((const relay *)context)->sink;
    return sink->take(sink->context, round, results, err);
}

static fc_status watch(void *context, const fc_run_entry *entry, fc_error *err) {
    const relay *to = context;
    if (fc_crew_has_failed(to->crew) && !fc_run_entry_has_ended(entry))
        return fc_fail(err, FC_ERR_SYSTEM, "a stage has failed");
    return to->sink->watch ? to->sink->watch(to->sink->context, entry, err) : FC_OK;
}

fc_status fc_run_serve_privately(const fc_stage *const *stages, const fc_submission *submission,
                                 const fc_receipt *receipt, fc_board *board,
                                 const fc_run_entry *entry, const fc_output_sink *sink,
                                 fc_error *err) {
    const fc_job *job = submission->job;
    if (fc_run_entry_has_ended(entry))
        return fc_run_follow(board, entry, job->output_type, sink, err);

    const int maps =
        (int)FC_MIN(submission->private_workers, fc_run_shard_count(&entry->run.record));
    /* Each replica has its own cache, so there are fewer of them than maps. */
    const int replicas = job->parts[FC_PART_SELECT_FN] ? 1 : FC_MIN((maps + 3) / 4, 3);
    const fc_crew_post posts[] = {
        {stages[FC_STAGE_COLLECT], 1},       {stages[FC_STAGE_FANOUT], 1},
        {stages[FC_STAGE_CONTEXT], 1},       {stages[FC_STAGE_MAP], maps},
        {stages[FC_STAGE_SELECT], replicas},
    };
    const fc_runner_options options = {.queue = board->queue,
                                       .policy.allow_tensorflow = true,
                                       .db_path = submission->db_path,
                                       .run = receipt->run,
                                       .board_offset = receipt->board_offset,
                                       .job = job};
    fc_crew *crew;
    fc_status status = fc_crew_start(posts, FC_COUNT_OF(posts) - (job->select ? 0 : 1), &options,
                                     (int32_t)entry->run.record.home, &crew, err);
    if (status != FC_OK) return status;

    relay to = {sink, crew};
    status =
        fc_run_follow(board, entry, job->output_type, &(fc_output_sink){take, watch, &to}, err);
    fc_error crew_err;
    const fc_status crew_status = fc_crew_finish(crew, &crew_err);
    if (crew_status == FC_OK || fc_run_entry_has_ended(entry)) return status;
    *err = crew_err;
    return crew_status == FC_ERR_INPUT ? FC_ERR_SYSTEM : crew_status;
}

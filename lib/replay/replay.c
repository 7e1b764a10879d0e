#include "replay/replay.h"

#include "base/file.h"
#include "base/text.h"
#include "client/kept_files.h"
#include "queue/user_topic.h"
#include "replay/drive.h"

#include <math.h>

/* FC_STAGE_COUNT stands for all of them. */
static fc_status find_stage(const fc_stage *const *stages, const char *name, fc_stage_kind *kind,
                            fc_error *err) {
    *kind = FC_STAGE_COUNT;
    if (!name || strcmp(name, "all") == 0) return FC_OK;
    for (*kind = 0; *kind < FC_STAGE_COUNT; ++*kind) {
        if (strcmp(stages[*kind]->name, name) == 0) return FC_OK;
    }
    return fc_fail(err, FC_ERR_INPUT,
                   "there is no stage %s: choose context, fanout, select, map, collect or all",
                   fc_quote(fc_bytes_of(name)).text);
}

static fc_status check_options(const fc_replay_options *options, fc_stage_kind stage,
                               fc_error *err) {
    if (!isfinite(options->tolerance) || options->tolerance < 0)
        return fc_fail(err, FC_ERR_INPUT, "the tolerance must be a number, 0 or more");
    if (options->round && !options->client)
        return fc_fail(err, FC_ERR_INPUT, "--round needs --client");
    if (options->step && !options->client)
        return fc_fail(err, FC_ERR_INPUT, "--step needs --client");
    if (options->isolates && !options->client)
        return fc_fail(err, FC_ERR_INPUT, "--isolate needs --client");
    if (options->out.path && (options->client || stage != FC_STAGE_COUNT))
        return fc_fail(err, FC_ERR_INPUT,
                       "--out needs a whole replay: leave out --stage and --client");
    if ((options->server || options->server_path) && stage != FC_STAGE_COUNT && !options->client)
        return fc_fail(err, FC_ERR_INPUT,
                       "one --stage runs on its recorded input, which --server would not reach");
    if (options->client && stage != FC_STAGE_COUNT && stage != FC_STAGE_MAP)
        return fc_fail(err, FC_ERR_INPUT, "--client runs the map stage: leave out --stage");
    return FC_OK;
}

typedef struct saver {
    fc_result_file *file;
    const fc_job *job;
} saver;

static fc_status save_results(void *context, int64_t round, const fc_results *results,
                              fc_error *err) {
    const saver *to = context;
    return fc_result_output_add(to->file, to->job, round, results, err);
}

/* As with a run, the file appears only if the replayed run has not failed. */
static fc_status save_output(fc_rig *rig, const fc_replay_options *options, saver *to,
                             fc_error *err) {
    fc_run_entry replayed = {.run = rig->run};
    fc_rig_find_at(rig, FC_REPLAYED, FC_MESSAGE_CHECKPOINT, 0, FC_NO_SHARD, &replayed.checkpoint);
    const bool has_failed = replayed.checkpoint.checkpoint.state == FC_RUN_FAILED;
    const fc_output_sink sink = {.take = save_results, .context = to};
    const fc_status status =
        has_failed ? FC_OK : fc_run_read_output(&rig->queue, &replayed, to->job, &sink, err);
    fc_message_free(&replayed.checkpoint);
    if (has_failed)
        fc_remark(options->remarks, "the replayed run has failed, so %s is not written",
                  options->out.path);
    if (has_failed || status != FC_OK) return status;
    return fc_result_output_commit(&options->out, to->file, options->remarks, err);
}

static fc_status check_out(const fc_replay_options *options, fc_error *err) {
    const char *path = options->out.path;
    if (fc_path_is_standard_output(path) || fc_user_topic_named(path))
        return fc_fail(err, FC_ERR_INPUT, "--out must here be a file, not %s", path);
    const fc_submission inputs = {.job = options->job, .server_path = options->server_path};
    const fc_run_files files = {
        .out = path, .job = options->job_path, .recording = options->folder};
    const fc_status status = fc_check_files_are_kept(&inputs, &files, err);
    return status == FC_OK ? fc_path_check_outside_queues("--out", path, err) : status;
}

static fc_status drive_and_save(fc_rig *rig, const fc_replay_options *options, fc_report *report,
                                fc_error *err) {
    saver to = {.job = rig->jobs[FC_REPLAYED]};
    fc_status status = check_out(options, err);
    if (status == FC_OK)
        status = fc_result_output_open(&options->out, to.job,
                                       fc_run_cohort_varies(&rig->run.record), &to.file, err);
    if (status == FC_OK) status = fc_drive_pipeline(rig, report, err);
    if (status == FC_OK) status = save_output(rig, options, &to, err);
    fc_result_file_close(to.file);
    return status;
}

static fc_status drive(fc_rig *rig, const fc_replay_options *options, fc_stage_kind stage,
                       fc_report *report, fc_error *err) {
    if (options->client) return fc_drive_client(rig, options, report, err);
    if (options->out.path) return drive_and_save(rig, options, report, err);
    if (stage == FC_STAGE_COUNT) return fc_drive_pipeline(rig, report, err);
    return fc_drive_stage(rig, stage, report, err);
}

static bool has_select_work(const fc_rig *rig) {
    return fc_job_any_step(rig->jobs[FC_RECORDED], fc_step_asks_select) ||
           fc_job_any_step(rig->jobs[FC_REPLAYED], fc_step_asks_select);
}

/* Agreement needs something that could have differed, unless neither job has the stage at all. */
static fc_status compare(fc_rig *rig, const fc_replay_options *options, fc_stage_kind stage,
                         fc_report *report, fc_error *err) {
    if (stage == FC_STAGE_SELECT && !has_select_work(rig)) return FC_OK;
    const fc_status status = drive(rig, options, stage, report, err);
    if (status != FC_OK || report->compared > 0) return status;
    const char *why = "the run was cancelled before its first result; try one --stage";
    if (stage != FC_STAGE_COUNT) why = "this stage finished no work in the recorded run";
    if (options->client) why = "the run ended before this client's work was done";
    return fc_fail(err, FC_ERR_INPUT, "there is nothing to compare with: %s", why);
}

fc_status fc_replay_recording(const fc_stage *const *stages, const fc_replay_options *options,
                              fc_replay_summary *summary, fc_error *err) {
    *summary = (fc_replay_summary){0};
    fc_stage_kind stage;
    fc_status status = find_stage(stages, options->stage, &stage, err);
    if (status == FC_OK) status = check_options(options, stage, err);
    if (status != FC_OK) return status;

    fc_rig rig;
    fc_report report = {options->tolerance, options->on_difference, .context = options->context};
    status = fc_rig_open(&rig, stages, options, err);
    if (status == FC_OK) status = compare(&rig, options, stage, &report, err);
    if (fc_archive_status(rig.archive, err) != FC_OK) status = FC_ERR_SYSTEM;
    if (status == FC_OK)
        *summary = (fc_replay_summary){.compared = report.compared,
                                       .differences = report.differences + report.type_changes,
                                       .is_cut_short = fc_report_is_full(&report)};
    fc_error *note = &summary->other_versions;
    if (fc_versions_differ(rig.run.record.versions, &rig.used_versions, note))
        fc_error_prefix(note, "it was recorded with other versions than are here");
    if (summary->differences > 0)
        status =
            fc_fail(err, FC_ERR_COMPUTE, "the replay differs from the recording%s%s:%s",
                    note->message[0] ? "; " : "", note->message, fc_buffer_text(&report.lines));
    fc_report_free(&report);
    fc_rig_close(&rig);
    return status;
}

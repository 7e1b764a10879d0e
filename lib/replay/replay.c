#include "replay/replay.h"

#include "base/text.h"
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
    if (options->client && stage != FC_STAGE_COUNT && stage != FC_STAGE_MAP)
        return fc_fail(err, FC_ERR_INPUT, "--client runs the map stage: leave out --stage");
    return FC_OK;
}

static fc_status drive(fc_rig *rig, const fc_replay_options *options, fc_stage_kind stage,
                       fc_report *report, fc_error *err) {
    if (options->client) return fc_drive_client(rig, options, report, err);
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
    status = fc_rig_open(&rig, stages, options->folder, options->job, options->plugin_dirs,
                         options->plugin_dir_count, options->python, err);
    if (status == FC_OK) status = compare(&rig, options, stage, &report, err);
    if (fc_archive_status(rig.archive, err) != FC_OK) status = FC_ERR_SYSTEM;
    if (status == FC_OK)
        *summary =
            (fc_replay_summary){.compared = report.compared, .differences = report.differences};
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

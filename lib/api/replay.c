/* fedcast/replay.h: lib/replay, joined to the stages. */
#include "replay/replay.h"
#include "api/run.h"
#include "api/texts.h"
#include "replay/debug.h"
#include "stages/stages.h"
#include "values/key.h"
#include "values/value_column.h"

struct fc_replay {
    fc_replay_options options;
    const fc_run *run;            /* In place of a recording. */
    fc_buffer texts, plugin_dirs; /* char * */
    fc_difference_handler on_difference;
    fc_client_value_handler on_value;
    void *difference_context, *value_context;
};

fc_replay *fc_replay_new(const char *recording_folder) {
    fc_replay *replay = fc_alloc(1, sizeof *replay);
    replay->options.folder = fc_texts_keep(&replay->texts, recording_folder);
    return replay;
}

fc_replay *fc_replay_new_of_run(const fc_run *run) {
    fc_replay *replay = fc_replay_new(NULL);
    replay->run = run;
    return replay;
}

void fc_replay_free(fc_replay *replay) {
    if (!replay) return;
    fc_texts_free(&replay->texts);
    fc_texts_free(&replay->plugin_dirs);
    free(replay);
}

void fc_replay_set_job(fc_replay *replay, const fc_job *job) {
    replay->options.job = job;
}

void fc_replay_set_allow_python(fc_replay *replay, bool allow) {
    replay->options.allow_python = allow;
}

void fc_replay_set_allow_tensorflow(fc_replay *replay, bool allow) {
    replay->options.allow_tensorflow = allow;
}

void fc_replay_set_server_file(fc_replay *replay, const char *path) {
    replay->options.server = NULL;
    replay->options.server_path = fc_texts_keep(&replay->texts, path);
}

void fc_replay_lend_server(fc_replay *replay, const fc_value *value) {
    replay->options.server = value;
    replay->options.server_path = NULL;
}

void fc_replay_set_out(fc_replay *replay, const char *path) {
    replay->options.out.path = fc_texts_keep(&replay->texts, path);
}

void fc_replay_set_isolate(fc_replay *replay, bool isolate) {
    replay->options.isolates = isolate;
}

void fc_replay_set_remark_handler(fc_replay *replay,
                                  void (*handler)(void *context, const char *text), void *context) {
    replay->options.remarks = (fc_remarks){handler, context};
}

void fc_replay_add_plugin_dir(fc_replay *replay, const char *folder) {
    fc_texts_keep(&replay->plugin_dirs, folder);
}

void fc_replay_set_python(fc_replay *replay, const char *interpreter) {
    replay->options.python = fc_texts_keep(&replay->texts, interpreter);
}

void fc_replay_set_tolerance(fc_replay *replay, double tolerance) {
    replay->options.tolerance = tolerance;
}

void fc_replay_set_stage(fc_replay *replay, const char *stage) {
    replay->options.stage = fc_texts_keep(&replay->texts, stage);
}

void fc_replay_set_client(fc_replay *replay, const char *client_id, int64_t round) {
    replay->options.client = fc_texts_keep(&replay->texts, client_id);
    replay->options.round = round;
}

void fc_replay_set_step(fc_replay *replay, const char *step) {
    replay->options.step = fc_texts_keep(&replay->texts, step);
}

void fc_replay_on_difference(fc_replay *replay, fc_difference_handler handler, void *context) {
    replay->on_difference = handler;
    replay->difference_context = context;
}

void fc_replay_on_client_value(fc_replay *replay, fc_client_value_handler handler, void *context) {
    replay->on_value = handler;
    replay->value_context = context;
}

typedef struct relay {
    const fc_replay *replay;
    bool has_named_client;
    fc_status status; /* Of making the values. */
    fc_error err;
} relay;

static void pass_difference(const fc_difference *difference, void *context) {
    const fc_replay *replay = ((const relay *)context)->replay;
    if (replay->on_difference) replay->on_difference(difference, replay->difference_context);
}

static void pass_row(relay *to, const char *name, const fc_column *values, size_t row) {
    if (!to->replay->on_value || to->status != FC_OK) return;
    fc_value *value;
    to->status = fc_value_from_column(values, row, &value, &to->err);
    if (to->status == FC_OK) to->replay->on_value(name, value, to->replay->value_context);
    fc_value_free(value);
}

/* The caller may have left the choice of both to the replay. */
static void name_client(relay *to, const fc_client_value *value) {
    fc_column *id = fc_key_column_new(FC_STR), *round = fc_key_column_new(FC_INT64);
    fc_key_add(id, value->client_id);
    fc_key_add(round, (fc_bytes){(const uint8_t *)&value->round, sizeof value->round});
    pass_row(to, "client_id", id, 0);
    pass_row(to, "round", round, 0);
    fc_column_free(id);
    fc_column_free(round);
    to->has_named_client = true;
}

static void pass_value(void *context, const fc_client_value *value) {
    relay *to = context;
    if (to->replay->run && !to->has_named_client) name_client(to, value);
    pass_row(to, value->name, value->values, value->row);
}

static fc_status debug(const fc_run *run, fc_replay_options *options, fc_error *err) {
    const char *id = fc_run_failed_id(run);
    const fc_status status = id ? FC_OK : fc_run_check_is_named(run, "debugged", err);
    if (status != FC_OK) return status;
    fc_queue_choice queue = run->queue;
    if (fc_run_kept_queue(run)) queue.options.folder = fc_run_kept_queue(run);
    options->db_path = run->submission.db_path;
    return fc_debug_client(fc_stages, (fc_queue_source){fc_queue_choice_open, &queue},
                           id ? id : fc_run_id(run), options, err);
}

fc_status fc_replay_execute(const fc_replay *replay, fc_error *err) {
    if (!replay->options.folder && !replay->run)
        return fc_fail(err, FC_ERR_INPUT, "no recording is named");
    relay to = {.replay = replay};
    fc_replay_options options = replay->options;
    options.plugin_dirs = FC_ITEMS(const char *, &replay->plugin_dirs);
    options.plugin_dir_count = FC_ITEM_COUNT(char *, &replay->plugin_dirs);
    options.on_difference = pass_difference;
    options.show = pass_value;
    options.context = &to;
    fc_replay_summary summary;
    const fc_status status = replay->run ? debug(replay->run, &options, err)
                                         : fc_replay_recording(fc_stages, &options, &summary, err);
    if (to.status == FC_OK) return status;
    *err = to.err;
    return to.status;
}

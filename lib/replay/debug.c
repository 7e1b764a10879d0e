#include "replay/debug.h"

#include "base/digest.h"
#include "base/text.h"
#include "client/data_set.h"
#include "client/inputs.h"
#include "engine/child/paths.h"
#include "engine/registry.h"
#include "replay/debug_choice.h"
#include "replay/lone_client.h"
#include "replay/queued_run.h"

#include <inttypes.h>

typedef struct session {
    fc_rig rig;
    const fc_replay_options *options;
    fc_debug_choice choice;
    fc_lone_client client;
    /* From the queue. `context` is the exchange's Context or one of its Tasks; either may be empty.
     */
    fc_message context, round;
    fc_message new_context;
} session;

static fc_status check_options(const fc_replay_options *options, fc_error *err) {
    if (options->round < 0) return fc_fail(err, FC_ERR_INPUT, "--round must be at least 1");
    if (!options->stage && !options->server && !options->server_path && !options->out.path &&
        options->tolerance == 0)
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "--stage, --server, --out and --tolerance are for recordings");
}

static fc_status check_data_sets(const fc_board *board, const fc_run_record *run, fc_error *err) {
    fc_status status = FC_OK;
    for (int64_t exchange = 1; status == FC_OK && exchange <= fc_run_step_count(run); exchange++) {
        const fc_run_record view = fc_run_in_exchange(run, exchange, 0);
        const fc_message *set;
        if (view.data_nonce)
            status = fc_data_set_find_again(board, view.data_name, view.data_nonce, &set, err);
    }
    return status;
}

static fc_status check_part(const fc_rig *rig, const fc_computation_spec *spec, fc_error *err) {
    if (!spec || !fc_engine_of(spec)->find_code) return FC_OK;
    if (spec->engine == FC_ENGINE_PYTHON && !rig->policy.allow_python)
        return fc_fail(err, FC_ERR_INPUT,
                       "the run's Python code comes from the queue, and would have all of your "
                       "rights: give --allow-python if you trust it, or --job with your own copy");
    if (spec->engine == FC_ENGINE_TENSORFLOW && !rig->policy.allow_tensorflow)
        return fc_fail(err, FC_ERR_INPUT,
                       "the run's TensorFlow graphs come from the queue, and could touch your "
                       "files: give --allow-tensorflow if you trust them, or --job with your own "
                       "copy");
    char *path;
    const fc_status status = fc_hosted_find_code(spec, &rig->policy, &path, err);
    free(path);
    if (status == FC_OK) return FC_OK;
    if (!spec->library || spec->library_path) return FC_ERR_INPUT;
    return fc_fail(err, FC_ERR_INPUT,
                   "the library %s is not on the queue: give --job, or --plugin-dir with the very "
                   "build that ran",
                   fc_quote(fc_bytes_of(spec->library)).text);
}

/* Found out later, missing code would pass for a failure of the job. */
static fc_status check_code(const fc_rig *rig, const fc_step *step, fc_error *err) {
    static const fc_part used[] = {FC_PART_CLIENT,  FC_PART_CLIENT_KEYS, FC_PART_SELECT_FN,
                                   FC_PART_CONTEXT, FC_PART_MAX_KEY,     FC_PART_FIRST_CLIENT_STATE,
                                   FC_PART_ZERO,    FC_PART_ACCUMULATE};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < FC_COUNT_OF(used); i++)
        status = check_part(rig, step->parts[used[i]], err);
    return status;
}

/* Another database than the run's will do, since mending that may be the cure. */
static fc_status adopt_database(fc_rig *rig, const fc_step *step, fc_remarks remarks,
                                fc_error *err) {
    if (!fc_step_has_lookup(step)) return FC_OK;
    if (!rig->db_path)
        return fc_fail(err, FC_ERR_INPUT, "the job's select has a lookup: give --db");
    fc_run_record *run = &rig->run.record;
    const fc_submission given = {.job = step->job, .db_path = rig->db_path};
    const fc_status status =
        fc_inputs_read_database(&given, &rig->database, rig->steps, &rig->used_versions, err);
    if (status != FC_OK) return status;
    run->max_key = rig->steps[0].max_key;
    if (run->db_digest != rig->database.digest)
        fc_remark(remarks, "%s is not the database that the run had, so the slices may differ",
                  rig->db_path);
    run->db_digest = rig->database.digest;
    return FC_OK;
}

static bool is_the_runs_job(const fc_rig *rig) {
    if (rig->jobs[FC_REPLAYED] == rig->recorded_job) return true;
    fc_buffer encoded = {0};
    fc_job_encode(rig->jobs[FC_REPLAYED], &encoded);
    const bool is_same = fc_digest(fc_buffer_bytes(&encoded)) == rig->run.record.job.digest;
    fc_buffer_free(&encoded);
    return is_same;
}

/* What the exchange gave each of its clients. The checkpoint tells that of the current exchange,
 * with its Context; of an earlier one, only a Task does. */
static fc_status find_task(session *s, fc_task *task, fc_error *err) {
    const fc_message *last = &s->rig.recording.entry.checkpoint;
    const int64_t exchange = s->choice.exchange;
    const bool is_current = exchange == last->round;
    const fc_status status =
        fc_queued_find(&s->rig, is_current ? FC_MESSAGE_CONTEXT : FC_MESSAGE_TASK, exchange,
                       is_current ? FC_NO_SHARD : 0, &s->context, err);
    if (status != FC_OK) return status;
    *task = s->context.task;
    if (!is_current)
        return s->context.kind ? FC_OK : fc_queued_fail_as_freed(&s->rig, exchange, err);
    task->changes = last->checkpoint.changes;
    task->ledger = last->checkpoint.ledger;
    return FC_OK;
}

static fc_status find_state(session *s, const fc_payload **state, fc_error *err) {
    const fc_run_entry *entry = &s->rig.recording.entry;
    const int64_t exchange = s->choice.exchange;
    *state = fc_checkpoint_input(&entry->checkpoint, &entry->run.record);
    if (exchange == entry->checkpoint.round) return FC_OK;
    *state = &s->round.task.server_state;
    const fc_status status =
        fc_queued_find(&s->rig, FC_MESSAGE_ROUND, exchange, FC_NO_SHARD, &s->round, err);
    return status != FC_OK || s->round.kind ? status
                                            : fc_queued_fail_as_freed(&s->rig, exchange, err);
}

/* The mending may lie in the computation of the context. */
static fc_status renew_context(session *s, fc_task *task, fc_error *err) {
    const fc_payload *state;
    fc_status status = find_state(s, &state, err);
    if (status == FC_OK)
        status = fc_rig_make_context(&s->rig, s->choice.exchange, state, &s->new_context, err);
    if (status != FC_OK) return status;
    if (s->context.kind && task->context.digest != s->new_context.task.context.digest)
        fc_remark(s->options->remarks, "this job makes another context than the run had");
    fc_task_set_context(task, &s->new_context);
    return FC_OK;
}

static void announce(session *s) {
    fc_debug_choice *choice = &s->choice;
    const char *cause = fc_buffer_text(&choice->cause);
    const char *step = fc_rig_step(&s->rig, FC_RECORDED, choice->exchange)->name;
    fc_remark(s->options->remarks, "running client %s of round %" PRId64 "%s%s again%s%s",
              fc_quote(fc_buffer_bytes(&choice->id)).text,
              fc_exchange_round(&s->rig.run.record, choice->exchange), step ? ", step " : "",
              step ? step : "", *cause ? ", which failed with: " : "", cause);
    if (!s->options->isolates && strstr(cause, "(--client-timeout)"))
        fc_remark(s->options->remarks, "it has no timeout here, unless you give --isolate");
}

static fc_status give_verdict(const session *s, const char *cause, fc_error *err) {
    fc_error versions;
    if (fc_versions_differ(s->rig.run.record.versions, &s->rig.used_versions, &versions))
        fc_remark(s->options->remarks, "the run had other versions than are here: %s",
                  versions.message);
    if (!cause) return FC_OK;
    const fc_bytes before = fc_buffer_bytes(&s->choice.cause);
    const char *how = before.size == 0                             ? ""
                      : fc_bytes_equal(before, fc_bytes_of(cause)) ? " as it did in the run"
                                                                   : " otherwise than in the run";
    return fc_fail(err, FC_ERR_COMPUTE, "client %s fails%s: %s", fc_quote(s->client.id).text, how,
                   cause);
}

static fc_status run_client(session *s, fc_error *err) {
    fc_rig *rig = &s->rig;
    const fc_step *step = fc_rig_step(rig, FC_REPLAYED, s->choice.exchange);
    fc_task task;
    fc_status status = find_task(s, &task, err);
    if (status == FC_OK) status = check_code(rig, step, err);
    if (status == FC_OK) status = adopt_database(rig, step, s->options->remarks, err);
    if (status != FC_OK) return status;

    announce(s);
    const bool keeps_context = s->context.kind && is_the_runs_job(rig);
    if (step->select && step->select->bound == FC_KEYS_UP_TO_LARGEST)
        task.max_key = fc_run_in_exchange(&rig->run.record, s->choice.exchange, 0).max_key;
    s->client = (fc_lone_client){rig, s->options, fc_buffer_bytes(&s->choice.id),
                                 s->choice.exchange, .position = s->choice.position};
    fc_finding replayed = {0};
    rig->source_lacks_data = false;
    status = fc_lone_client_start(&s->client, true, err);
    if (status == FC_OK && !keeps_context) status = renew_context(s, &task, err);
    if (status == FC_OK) status = fc_lone_client_compute(&s->client, &task, &replayed, err);
    if (status == FC_OK)
        status = give_verdict(s, replayed.outcome.error, err);
    else if (rig->source_lacks_data)
        status = fc_queued_fail_as_freed(rig, s->choice.exchange, err);
    fc_finding_free(&replayed);
    return status;
}

static fc_status debug(const fc_stage *const *stages, const fc_board *board,
                       const fc_run_entry *entry, const fc_replay_options *options, fc_error *err) {
    session s = {.options = options};
    fc_status status = fc_rig_open_run(&s.rig, stages, board->queue, entry, options, err);
    if (status == FC_OK) status = check_data_sets(board, &entry->run.record, err);
    if (status == FC_OK) status = fc_debug_choose(&s.rig, entry, options, &s.choice, err);
    if (status == FC_OK) status = run_client(&s, err);
    if (fc_archive_status(s.rig.archive, err) != FC_OK) status = FC_ERR_SYSTEM;
    fc_rig_close(&s.rig);
    fc_debug_choice_free(&s.choice);
    fc_message_free(&s.context);
    fc_message_free(&s.round);
    fc_message_free(&s.new_context);
    return status;
}

/* It takes no hold against gc, which would be a write. */
fc_status fc_debug_client(const fc_stage *const *stages, fc_queue_source queue, const char *run,
                          const fc_replay_options *options, fc_error *err) {
    fc_board board = {0};
    const fc_run_entry *entry = NULL;
    fc_status status = check_options(options, err);
    if (status == FC_OK) status = queue.open(queue.settings, FC_ACCESS_READ, &board.queue, err);
    if (status == FC_OK) status = fc_board_require(&board, run, &entry, err);
    if (status == FC_OK) status = debug(stages, &board, entry, options, err);
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

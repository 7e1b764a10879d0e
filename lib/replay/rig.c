#include "replay/rig.h"

#include "base/text.h"
#include "client/inputs.h"
#include "client/output.h"
#include "engine/child/paths.h"
#include "engine/registry.h"
#include "store/payload.h"
#include "values/column_codec.h"

static void file_message(fc_rig *rig, const fc_record *record, fc_message *message,
                         fc_buffer *key) {
    const fc_section section = {FC_RECORDED, (int)record->topic};
    if (record->topic == FC_TOPIC_CLIENTS || record->topic == FC_TOPIC_BLOBS) {
        fc_archive_add(rig->archive, section, 0, record->key, record->value);
        return;
    }
    fc_error foreign; /* The stages set it aside too. */
    if (fc_message_decode(record->value, message, &foreign) != FC_OK ||
        strcmp(message->run, rig->run.run) != 0)
        return;
    const fc_run_record *run = &rig->run.record;
    if (fc_exchange_round(run, message->round) > run->rounds_before + run->rounds) return;
    if (message->nonce && message->nonce != rig->run.nonce) return; /* An earlier run's. */
    key->size = 0;
    fc_message_key(message, key);
    const int64_t rank = message->round * (FC_MAX_CLIENTS + 2) + message->shard + 1;
    fc_archive_add(rig->archive, section, rank, fc_buffer_bytes(key), record->value);
}

static fc_status file_records(void *context, fc_record *records, size_t count, fc_error *err) {
    fc_rig *rig = context;
    fc_message message = {0};
    fc_buffer key = {0};
    for (size_t i = 0; i < count; i++)
        file_message(rig, &records[i], &message, &key);
    fc_message_free(&message);
    fc_buffer_free(&key);
    return fc_archive_status(rig->archive, err);
}

static bool has_other_server(const fc_replay_options *options) {
    return options->server || options->server_path;
}

static fc_status swap_in(fc_rig *rig, const fc_replay_options *options, fc_error *err) {
    const fc_job *job = options->job;
    const fc_status status = fc_rig_fit_job(rig, job, has_other_server(options), err);
    if (status != FC_OK)
        return fc_wrap(err, status, "the job does not fit the %s",
                       rig->source ? "run" : "recording");
    fc_program program = fc_inputs_program(job);
    fc_engine_policy policy = *program.policy;
    policy.python = rig->policy.python;
    program.policy = &policy;
    const fc_status tried = fc_inputs_try_computations(&program, err);
    fc_program_close(&program);
    return tried;
}

static void list_plugin_dirs(fc_rig *rig, const char *const *given, size_t count) {
    for (size_t i = 0; i < count; i++)
        *FC_PUSH(char *, &rig->plugin_dirs) = fc_strdup(given[i]);
    for (size_t i = 0; i < rig->recorded_job->computation_count; i++) {
        const fc_computation_spec *spec = rig->recorded_job->computations[i].spec;
        if (spec->library && !rig->source)
            *FC_PUSH(char *, &rig->plugin_dirs) =
                fc_recording_library_folder(rig->recording.folder, spec);
    }
    rig->policy.plugin_dirs = FC_ITEMS(const char *, &rig->plugin_dirs);
    rig->policy.plugin_dir_count = FC_ITEM_COUNT(char *, &rig->plugin_dirs);
}

/* Found out later, a missing library would pass for a difference. */
static fc_status find_code(const fc_rig *rig, fc_error *err) {
    const fc_job *job = rig->jobs[FC_REPLAYED];
    for (size_t i = 0; i < job->computation_count; i++) {
        const fc_computation_spec *spec = job->computations[i].spec;
        if (!fc_engine_of(spec)->find_code || job->computations[i].part == FC_PART_INITIALIZE)
            continue;
        char *path;
        const fc_status status = fc_hosted_find_code(spec, &rig->policy, &path, err);
        free(path);
        if (status == FC_OK) continue;
        if (!spec->library || spec->library_path) return FC_ERR_INPUT;
        return fc_fail(err, FC_ERR_INPUT,
                       "the recording lacks the library %s: give --job, or --plugin-dir with the "
                       "very build that was recorded",
                       fc_quote(fc_bytes_of(spec->library)).text);
    }
    return FC_OK;
}

static void adopt_run(fc_rig *rig) {
    const fc_run_entry *entry = &rig->recording.entry;
    fc_run_record *run = &rig->run.record;
    rig->run = entry->run;
    run->is_private = run->keeps_rounds = true;
    run->home = run->output_offset = 0;
    run->rounds = fc_run_last_round(run, &entry->checkpoint.checkpoint) - run->rounds_before;
    for (size_t i = 0; i < FC_MIN(run->step_count, FC_MAX_STEPS); i++)
        rig->steps[i] = run->steps[i];
    run->steps = rig->steps;
}

static bool is_of_form(const fc_job *job, const fc_run_record *run) {
    return fc_job_has_rounds(job) == run->has_fold &&
           (int64_t)job->step_count == fc_run_step_count(run);
}

static fc_status load_jobs(fc_rig *rig, const fc_replay_options *options, fc_error *err) {
    const fc_status status =
        fc_run_load_job(&rig->queue, &rig->recording.entry, &rig->recorded_job, err);
    if (status != FC_OK) return status;
    if (!is_of_form(rig->recorded_job, &rig->run.record))
        return fc_fail(err, FC_ERR_CORRUPT, "the recorded job is not of the run's form");
    rig->jobs[FC_RECORDED] = rig->jobs[FC_REPLAYED] = rig->recorded_job;
    list_plugin_dirs(rig, options->plugin_dirs, options->plugin_dir_count);
    return options->job ? swap_in(rig, options, err) : FC_OK;
}

static fc_status store_server(fc_rig *rig, const fc_replay_options *options, fc_error *err) {
    const fc_submission given = {.job = rig->jobs[FC_REPLAYED],
                                 .server = options->server,
                                 .server_path = options->server_path,
                                 .clients.csv = options->csv};
    fc_column *state = fc_column_new(given.job->server_type);
    const fc_status status = fc_inputs_read_server(&given, NULL, state, err);
    if (status == FC_OK) fc_column_encode(state, 0, 1, &rig->server_bytes);
    fc_column_free(state);
    if (status != FC_OK) return status;
    fc_random nonces = {fc_random_nonce()};
    const fc_shelf shelf = {&rig->queue, FC_TOPIC_BLOBS, rig->run.run, &nonces};
    return fc_payload_store(&shelf, 0, fc_buffer_bytes(&rig->server_bytes), FC_SMALL_PAYLOAD_BYTES,
                            &rig->server, err);
}

static void init(fc_rig *rig, const fc_stage *const *stages, const fc_replay_options *options) {
    *rig = (fc_rig){.queue = fc_rig_queue(),
                    .archive = fc_archive_new(),
                    .policy = {.allow_tensorflow = true,
                               .allow_python = true,
                               .python = options->python,
                               .used_versions = &rig->used_versions},
                    .stages = stages,
                    .now_ms = 1};
}

fc_status fc_rig_open(fc_rig *rig, const fc_stage *const *stages, const fc_replay_options *options,
                      fc_error *err) {
    init(rig, stages, options);
    fc_status status = fc_recording_open(options->folder, &rig->recording, err);
    if (status != FC_OK) return status;
    adopt_run(rig);

    for (fc_topic topic = FC_TOPIC_CLIENTS; status == FC_OK && topic < FC_TOPIC_COUNT; topic++)
        status = fc_recording_read(&rig->recording, topic, file_records, rig, err);
    if (status == FC_OK) status = load_jobs(rig, options, err);
    if (status == FC_OK) status = find_code(rig, err);
    return status == FC_OK && has_other_server(options) ? store_server(rig, options, err) : status;
}

fc_status fc_rig_open_run(fc_rig *rig, const fc_stage *const *stages, fc_queue *source,
                          const fc_run_entry *entry, const fc_replay_options *options,
                          fc_error *err) {
    init(rig, stages, options);
    rig->source = source;
    rig->db_path = options->db_path;
    /* With a job of the user's own, none of the queue's code is opened. */
    rig->policy.allow_python = options->allow_python || options->job;
    rig->policy.allow_tensorflow = options->allow_tensorflow || options->job;
    rig->recording.entry.is_freed = entry->is_freed;
    fc_message_copy(&entry->run, &rig->recording.entry.run);
    fc_message_copy(&entry->checkpoint, &rig->recording.entry.checkpoint);
    adopt_run(rig);
    return load_jobs(rig, options, err);
}

static void free_stages(fc_rig *rig) {
    for (fc_stage_kind stage = 0; stage < FC_STAGE_COUNT; stage++) {
        fc_runner_free(rig->runners[stage]);
        fc_feed_close(rig->feeds[stage]);
        rig->runners[stage] = NULL;
        rig->feeds[stage] = NULL;
    }
}

void fc_rig_stop(fc_rig *rig) {
    free_stages(rig);
    for (int name = 0; name < FC_SECTION_COUNT; name++) {
        if (name != FC_TOPIC_BLOBS) fc_archive_clear(rig->archive, (fc_section){FC_REPLAYED, name});
    }
}

void fc_rig_close(fc_rig *rig) {
    free_stages(rig);
    fc_value_cache_free(rig->values);
    for (size_t i = 0; i < FC_ITEM_COUNT(char *, &rig->plugin_dirs); i++)
        free(FC_ITEMS(char *, &rig->plugin_dirs)[i]);
    fc_buffer_free(&rig->plugin_dirs);
    fc_buffer_free(&rig->loaded);
    fc_buffer_free(&rig->server_bytes);
    fc_job_free(rig->recorded_job);
    fc_archive_free(rig->archive);
    fc_recording_close(&rig->recording);
}

static fc_status announce(fc_rig *rig, fc_error *err) {
    const fc_message *last = &rig->recording.entry.checkpoint;
    const int64_t exchange = fc_run_first_exchange(&rig->run.record);
    const bool has_moved = last->round > exchange && !rig->source;
    fc_message round = {0};
    if (has_moved &&
        !fc_rig_find_at(rig, FC_RECORDED, FC_MESSAGE_ROUND, exchange, FC_NO_SHARD, &round)) {
        fc_message_free(&round);
        return fc_fail(err, FC_ERR_GONE, "the first round was lost before it was recorded");
    }
    fc_message first = fc_message_of(FC_MESSAGE_CHECKPOINT, rig->run.run, exchange, FC_NO_SHARD);
    first.checkpoint.serial = 1;
    first.checkpoint.changes = rig->run.record.changes;
    first.checkpoint.server_state =
        has_moved ? round.task.server_state : last->checkpoint.server_state;
    if (rig->server.size) first.checkpoint.server_state = rig->server;
    fc_rig_send(rig, FC_TOPIC_RUNS, &rig->run);
    fc_rig_send(rig, FC_TOPIC_RUNS, &first);
    fc_message_free(&round);
    return FC_OK;
}

static int64_t read_clock(void *rig) {
    return ((const fc_rig *)rig)->now_ms;
}

fc_status fc_rig_start(fc_rig *rig, bool calls_select_fn, fc_error *err) {
    if (!rig->values) rig->values = fc_value_cache_new();
    const fc_runner_options options = {.queue = &rig->queue,
                                       .values = rig->values,
                                       .policy = rig->policy,
                                       .db_path = rig->db_path,
                                       .database = rig->database,
                                       .job = rig->jobs[FC_REPLAYED],
                                       .now_ms = read_clock,
                                       .clock = rig,
                                       .find_slices = rig->source ? NULL : fc_rig_find_slices};
    rig->calls_select_fn = calls_select_fn;
    fc_status status = announce(rig, err);
    if (status == FC_OK && !rig->source) status = fc_rig_index_slices(rig, err);
    for (fc_stage_kind kind = 0; status == FC_OK && kind < FC_STAGE_COUNT; kind++) {
        const fc_stage *stage = rig->stages[kind];
        status = fc_feed_open(&rig->queue, stage->input, rig->run.run, 0, &rig->feeds[kind], err);
        if (status == FC_OK) rig->runners[kind] = fc_runner_new(stage, &options, rig->feeds[kind]);
    }
    return status;
}

void fc_rig_send(fc_rig *rig, fc_topic topic, const fc_message *message) {
    fc_error kept_by_archive;
    fc_message stamped = *message;
    stamped.nonce = rig->run.nonce;
    fc_message_send(&rig->queue, topic, 0, &stamped, &kept_by_archive);
}

fc_status fc_rig_turn(fc_rig *rig, fc_stage_kind stage, bool *was_busy, fc_error *err) {
    const int64_t *deliveries = &rig->deliveries[rig->stages[stage]->input], before = *deliveries;
    const fc_status status = fc_runner_turn(rig->runners[stage], 0, err);
    *was_busy = *deliveries != before;
    return status;
}

fc_status fc_rig_settle(fc_rig *rig, fc_stage_kind stage, fc_error *err) {
    fc_status status = FC_OK;
    for (bool was_busy = true; status == FC_OK && was_busy;)
        status = fc_rig_turn(rig, stage, &was_busy, err);
    return status;
}

fc_status fc_rig_ask(fc_rig *rig, fc_stage_kind stage, const fc_message *question,
                     fc_message_kind kind, fc_message *answer, fc_error *err) {
    fc_rig_send(rig, rig->stages[stage]->input, question);
    const fc_status status = fc_rig_settle(rig, stage, err);
    if (status != FC_OK ||
        fc_rig_find_at(rig, FC_REPLAYED, kind, question->round, question->shard, answer))
        return status;
    if (!fc_rig_find_fault(rig, FC_REPLAYED, question, answer))
        return fc_fail(err, FC_ERR_COMPUTE, "the %s stage gave no answer",
                       rig->stages[stage]->name);
    return fc_fail(err, FC_ERR_COMPUTE, "%.*s", (int)answer->fault.size,
                   (const char *)answer->fault.data);
}

fc_status fc_rig_make_context(fc_rig *rig, int64_t exchange, const fc_payload *state,
                              fc_message *context, fc_error *err) {
    fc_message round = fc_message_of(FC_MESSAGE_ROUND, rig->run.run, exchange, FC_NO_SHARD);
    round.task.server_state = *state;
    return fc_rig_ask(rig, FC_STAGE_CONTEXT, &round, FC_MESSAGE_CONTEXT, context, err);
}

bool fc_rig_find(fc_rig *rig, fc_side side, fc_topic topic, const fc_message *identity,
                 fc_message *found) {
    fc_buffer key = {0};
    fc_item item = {0};
    fc_error ignored;
    fc_message_key(identity, &key);
    fc_message_free(found);
    const bool exists = fc_archive_find(rig->archive, (fc_section){side, (int)topic},
                                        fc_buffer_bytes(&key), &item) &&
                        fc_message_decode(fc_buffer_bytes(&item.value), found, &ignored) == FC_OK;
    found->encoding = item.value;
    fc_buffer_free(&item.key);
    fc_buffer_free(&key);
    return exists;
}

fc_topic fc_rig_topic_of(fc_message_kind kind) {
    static const fc_topic topics[FC_MESSAGE_KIND_COUNT] = {
        [FC_MESSAGE_CHECKPOINT] = FC_TOPIC_RUNS,  [FC_MESSAGE_ROUND] = FC_TOPIC_ROUNDS,
        [FC_MESSAGE_CONTEXT] = FC_TOPIC_CONTEXTS, [FC_MESSAGE_TASK] = FC_TOPIC_TASKS,
        [FC_MESSAGE_PARTIAL] = FC_TOPIC_PARTIALS,
    };
    return topics[kind];
}

bool fc_rig_find_at(fc_rig *rig, fc_side side, fc_message_kind kind, int64_t exchange,
                    int64_t shard, fc_message *found) {
    const fc_message identity = fc_message_of(kind, rig->run.run, exchange, shard);
    return fc_rig_find(rig, side, fc_rig_topic_of(kind), &identity, found);
}

bool fc_rig_find_fault(fc_rig *rig, fc_side side, const fc_message *input, fc_message *notice) {
    fc_message identity = fc_message_of(FC_MESSAGE_NOTICE, input->run, input->round, input->shard);
    identity.fault = fc_bytes_of("any");
    return fc_rig_find(rig, side, FC_TOPIC_PARTIALS, &identity, notice);
}

bool fc_rig_next(fc_rig *rig, fc_rig_cursor *cursor) {
    const fc_section section = {cursor->side, (int)cursor->topic};
    while (fc_archive_next(rig->archive, section, &cursor->item)) {
        fc_error ignored;
        const fc_bytes value = fc_buffer_bytes(&cursor->item.value);
        if (fc_message_decode(value, &cursor->message, &ignored) == FC_OK &&
            cursor->message.kind == cursor->kind)
            return true;
    }
    return false;
}

void fc_rig_cursor_free(fc_rig_cursor *cursor) {
    fc_message_free(&cursor->message);
    fc_item_free(&cursor->item);
}

fc_status fc_rig_load(fc_rig *rig, const fc_payload *payload, fc_buffer *bytes, fc_error *err) {
    const fc_shelf shelf = {.queue = &rig->queue, .topic = FC_TOPIC_BLOBS, .run = rig->run.run};
    /* What is loaded may lie in the payload, or anywhere in the scratch buffer. */
    fc_buffer scratch = {0};
    fc_bytes loaded;
    bytes->size = 0;
    const fc_status status = fc_payload_load(&shelf, payload, &scratch, &loaded, err);
    if (status == FC_OK) fc_buffer_append(bytes, loaded.data, loaded.size);
    fc_buffer_free(&scratch);
    return status;
}

fc_status fc_rig_load_value(fc_rig *rig, const fc_payload *payload, const fc_type *type,
                            fc_shared_value **value, fc_error *err) {
    const fc_shelf shelf = {.queue = &rig->queue, .topic = FC_TOPIC_BLOBS, .run = rig->run.run};
    return fc_payload_load_value(&shelf, payload, type, value, err);
}

static fc_status load_blob(void *context, const fc_payload *payload, fc_bytes *bytes,
                           fc_error *err) {
    fc_rig *rig = context;
    const fc_shelf shelf = {.queue = &rig->queue, .topic = FC_TOPIC_BLOBS, .run = rig->run.run};
    return fc_payload_load(&shelf, payload, &rig->loaded, bytes, err);
}

fc_blobs fc_rig_blobs(fc_rig *rig) {
    return (fc_blobs){.load = load_blob, .context = rig};
}

int64_t fc_rig_shard_count(fc_rig *rig, fc_side side, int64_t exchange) {
    fc_message first = {0};
    if (fc_run_cohort_varies(&rig->run.record))
        fc_rig_find_at(rig, side, FC_MESSAGE_PARTIAL, exchange, 0, &first);
    const int64_t cohort = first.kind == FC_MESSAGE_PARTIAL ? first.partial.cohort : 0;
    const fc_run_record view = fc_run_in_exchange(&rig->run.record, exchange, cohort);
    fc_message_free(&first);
    return fc_run_shard_count(&view);
}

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
        strcmp(message->run, rig->run.run) != 0 || message->round > rig->run.record.rounds)
        return;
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

static bool is_same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static fc_status check_lookup(const fc_job *job, const fc_job *recorded, fc_error *err) {
    const fc_select_spec *ours = job->steps[0].select, *theirs = recorded->steps[0].select;
    if (ours && theirs && ours->key_dtype != theirs->key_dtype)
        return fc_fail(err, FC_ERR_INPUT, "its keys are %s, and the recorded ones %s",
                       fc_dtype_name(ours->key_dtype), fc_dtype_name(theirs->key_dtype));
    if (!ours || job->steps[0].parts[FC_PART_SELECT_FN]) return FC_OK;
    if (theirs && ours->bound == FC_KEYS_UP_TO_LARGEST && theirs->bound != ours->bound)
        return fc_fail(err, FC_ERR_INPUT,
                       "it takes max_key from the database, which is not in the recording");
    if (theirs && is_same_text(ours->lookup_query, theirs->lookup_query) &&
        is_same_text(ours->lookup_table, theirs->lookup_table) &&
        is_same_text(ours->default_json, theirs->default_json) &&
        fc_type_is_assignable(ours->slice_type, theirs->slice_type))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "its lookup is not the recorded one, and a recording has only the slices that "
                   "were looked up, not the database");
}

static fc_status check_fit(const fc_job *job, const fc_job *recorded, fc_error *err) {
    if (!job->steps[0].fold != !recorded->steps[0].fold)
        return fc_fail(err, FC_ERR_INPUT, "it is of the other form");
    fc_status status =
        fc_type_check_assignable(job->steps[0].data_type, recorded->steps[0].data_type, err);
    if (status != FC_OK) return fc_wrap(err, status, "the clients' data");
    status = fc_type_check_assignable(job->server_type, recorded->server_type, err);
    if (status != FC_OK) return fc_wrap(err, status, "the server data");
    return check_lookup(job, recorded, err);
}

static fc_status swap_in(fc_rig *rig, const fc_job *job, fc_error *err) {
    const fc_status status = check_fit(job, rig->recorded_job, err);
    if (status != FC_OK) return fc_wrap(err, status, "the job does not fit the recording");
    rig->jobs[FC_REPLAYED] = job;
    if (job->steps[0].select && job->steps[0].select->max_key >= 0)
        rig->run.record.max_key = job->steps[0].select->max_key;
    fc_program program = fc_inputs_program(job);
    const fc_status tried = fc_inputs_try_computations(&program, err);
    fc_program_close(&program);
    return tried;
}

static void list_plugin_dirs(fc_rig *rig, const char *const *given, size_t count) {
    for (size_t i = 0; i < count; i++)
        *FC_PUSH(char *, &rig->plugin_dirs) = fc_strdup(given[i]);
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        const fc_computation_spec *spec = rig->recorded_job->steps[0].parts[part];
        if (spec && spec->library)
            *FC_PUSH(char *, &rig->plugin_dirs) =
                fc_recording_library_folder(rig->recording.folder, spec);
    }
    rig->policy.plugin_dirs = FC_ITEMS(const char *, &rig->plugin_dirs);
    rig->policy.plugin_dir_count = FC_ITEM_COUNT(char *, &rig->plugin_dirs);
}

/* Found out later, a missing library would pass for a difference. */
static fc_status find_code(const fc_rig *rig, fc_error *err) {
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        const fc_computation_spec *spec = rig->jobs[FC_REPLAYED]->steps[0].parts[part];
        if (!spec || !fc_engine_of(spec)->find_code || part == FC_PART_INITIALIZE) continue;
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

fc_status fc_rig_open(fc_rig *rig, const fc_stage *const *stages, const char *folder,
                      const fc_job *job, const char *const *plugin_dirs, size_t plugin_dir_count,
                      fc_error *err) {
    *rig = (fc_rig){.queue = fc_rig_queue(),
                    .archive = fc_archive_new(),
                    .policy = {.allow_tensorflow = true, .used_versions = &rig->used_versions},
                    .stages = stages,
                    .now_ms = 1};
    fc_status status = fc_recording_open(folder, &rig->recording, err);
    if (status != FC_OK) return status;
    rig->run = rig->recording.entry.run;
    rig->run.record.is_private = rig->run.record.keeps_rounds = true;
    rig->run.record.home = rig->run.record.output_offset = 0;

    for (fc_topic topic = FC_TOPIC_CLIENTS; status == FC_OK && topic < FC_TOPIC_COUNT; topic++)
        status = fc_recording_read(&rig->recording, topic, file_records, rig, err);
    if (status == FC_OK)
        status = fc_run_load_job(&rig->queue, &rig->recording.entry, &rig->recorded_job, err);
    if (status != FC_OK) return status;
    if ((rig->recorded_job->steps[0].fold != NULL) != rig->run.record.has_fold)
        return fc_fail(err, FC_ERR_CORRUPT, "the recorded job is not of the run's form");
    rig->jobs[FC_RECORDED] = rig->jobs[FC_REPLAYED] = rig->recorded_job;
    list_plugin_dirs(rig, plugin_dirs, plugin_dir_count);
    if (job) status = swap_in(rig, job, err);
    return status == FC_OK ? find_code(rig, err) : status;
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
    for (int name = 0; name < FC_SECTION_COUNT; name++)
        fc_archive_clear(rig->archive, (fc_section){FC_REPLAYED, name});
}

void fc_rig_close(fc_rig *rig) {
    free_stages(rig);
    for (size_t i = 0; i < FC_ITEM_COUNT(char *, &rig->plugin_dirs); i++)
        free(FC_ITEMS(char *, &rig->plugin_dirs)[i]);
    fc_buffer_free(&rig->plugin_dirs);
    fc_job_free(rig->recorded_job);
    fc_archive_free(rig->archive);
    fc_recording_close(&rig->recording);
}

static fc_status announce(fc_rig *rig, fc_error *err) {
    const fc_message *last = &rig->recording.entry.checkpoint;
    const fc_message identity = fc_message_of(FC_MESSAGE_ROUND, rig->run.run, 1, FC_NO_SHARD);
    fc_message round = {0};
    if (last->round > 1 && !fc_rig_find(rig, FC_RECORDED, FC_TOPIC_ROUNDS, &identity, &round))
        return fc_fail(err, FC_ERR_GONE, "the first round was lost before it was recorded");
    fc_message first = fc_message_of(FC_MESSAGE_CHECKPOINT, rig->run.run, 1, FC_NO_SHARD);
    first.checkpoint.serial = 1;
    first.checkpoint.server_state =
        last->round > 1 ? round.task.server_state : last->checkpoint.server_state;
    fc_rig_send(rig, FC_TOPIC_RUNS, &rig->run);
    fc_rig_send(rig, FC_TOPIC_RUNS, &first);
    fc_message_free(&round);
    return FC_OK;
}

static int64_t read_clock(void *rig) {
    return ((const fc_rig *)rig)->now_ms;
}

static bool find_slices(void *context, int64_t exchange, fc_slice_source *source) {
    fc_rig *rig = context;
    fc_rig_note_request(rig, exchange);
    *source = rig->slices;
    return true;
}

fc_status fc_rig_start(fc_rig *rig, bool calls_select_fn, fc_error *err) {
    const fc_job *job = rig->jobs[FC_REPLAYED];
    fc_runner_options options = {.queue = &rig->queue,
                                 .policy = rig->policy,
                                 .job = job,
                                 .now_ms = read_clock,
                                 .clock = rig};
    fc_status status = announce(rig, err);
    if (status == FC_OK && job->steps[0].select &&
        !(calls_select_fn && job->steps[0].parts[FC_PART_SELECT_FN])) {
        status = fc_rig_index_slices(rig, err);
        options.find_slices = find_slices;
    }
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

fc_status fc_rig_load_value(fc_rig *rig, const fc_payload *payload, fc_column *value,
                            fc_error *err) {
    fc_buffer bytes = {0};
    fc_status status = fc_rig_load(rig, payload, &bytes, err);
    if (status == FC_OK) status = fc_column_decode_one(fc_buffer_bytes(&bytes), value, err);
    fc_buffer_free(&bytes);
    return status;
}

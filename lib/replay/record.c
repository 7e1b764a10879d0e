#include "replay/record.h"

#include "base/digest.h"
#include "client/data_set.h"
#include "client/output.h"
#include "messages/exchange.h"
#include "replay/destination.h"
#include "replay/format.h"
#include "replay/used_clients.h"
#include "store/outbox.h"

typedef struct copier {
    fc_queue *queue;
    const fc_run_entry *entry;
    const fc_message *run;
    fc_pulse pulse;
    fc_avro_writer writer;
    int64_t outputs; /* Results seen in the topic output. */
    fc_status status;
    fc_error *err;
} copier;

/* A heartbeat's key names its worker, so only its content tells the run. */
static bool is_runs_heartbeat(const copier *c, const fc_record *record) {
    fc_message message = {0};
    fc_error foreign;
    const bool is_ours = fc_message_decode(record->value, &message, &foreign) == FC_OK &&
                         strcmp(message.run, c->run->run) == 0;
    fc_message_free(&message);
    return is_ours;
}

static bool belongs_to_run(const copier *c, const fc_record *record) {
    if (record->topic == FC_TOPIC_EVENTS) return is_runs_heartbeat(c, record);
    fc_bytes run;
    int64_t round;
    return fc_key_parse(record->key, &run, &round) && fc_bytes_equal(run, fc_bytes_of(c->run->run));
}

static void count_output(copier *c, const fc_record *record) {
    fc_message message = {0};
    fc_error foreign;
    if (fc_message_decode(record->value, &message, &foreign) == FC_OK &&
        message.kind == FC_MESSAGE_OUTPUT && message.output.chunk == 0 &&
        message.output.sequence == c->outputs)
        c->outputs++;
    fc_message_free(&message);
}

static bool copy_record(void *context, const fc_record *record) {
    copier *c = context;
    if (!fc_pulse_beat(c->pulse)) {
        c->status = fc_fail(c->err, FC_ERR_STOPPED, "interrupted");
    } else if (belongs_to_run(c, record)) {
        if (record->topic == FC_TOPIC_OUTPUT) count_output(c, record);
        fc_recorded_encode(record, &c->writer.block);
        c->status = fc_avro_writer_end_record(&c->writer, c->err);
    }
    return c->status == FC_OK;
}

static fc_status copy_data_sets(copier *c, fc_error *err) {
    fc_error cause;
    const fc_status status = fc_used_clients_visit(c->queue, c->entry, copy_record, c, &cause);
    if (c->status != FC_OK || status == FC_OK) return c->status;
    return fc_fail(err, status, "the run's data set: %s", cause.message);
}

static bool has_own_pages(const fc_run_record *run) {
    for (size_t i = 0; i < run->step_count; i++) {
        if (run->steps[i].index.size && !run->steps[i].data_nonce) return true;
    }
    return !run->data_nonce || run->cohorts.size;
}

static fc_status add_cancelling(copier *c, int64_t offset) {
    fc_message mark = fc_message_of(FC_MESSAGE_MARK, c->run->run, 0, FC_NO_SHARD);
    mark.mark.action = FC_MARK_CANCELLED;
    fc_outbox outbox = {0};
    fc_outbox_add(&outbox, FC_TOPIC_RUNS, 0, &mark);
    size_t count;
    fc_record record = *fc_outbox_records(&outbox, &count);
    record.offset = offset;
    record.timestamp_ms = fc_wall_ms();
    copy_record(c, &record);
    fc_outbox_free(&outbox);
    return c->status;
}

static fc_status copy_partitions(copier *c, fc_topic topic, fc_error *err) {
    const fc_run_record *run = &c->run->record;
    c->err = err;
    if (topic == FC_TOPIC_CLIENTS) {
        const fc_status status = copy_data_sets(c, err);
        if (status != FC_OK || !has_own_pages(run)) return status;
    }
    for (int32_t partition = 0; partition < fc_queue_partitions(c->queue, topic); partition++) {
        if (fc_topic_is_at_home(topic) && partition != run->home) continue;
        fc_scan scan = {.topic = topic,
                        .partition = partition,
                        .offset = topic == FC_TOPIC_OUTPUT ? run->output_offset : 0,
                        .reach = FC_SCAN_SETTLED,
                        .run = c->run->run};
        const fc_status status = fc_queue_scan(c->queue, &scan, copy_record, c, err);
        if (c->status != FC_OK) return c->status;
        if (status != FC_OK) return status;
        if (topic == FC_TOPIC_RUNS && !fc_run_entry_has_ended(c->entry))
            return add_cancelling(c, scan.offset);
    }
    return FC_OK;
}

static fc_status write_topic(copier *c, fc_topic topic, const char *folder,
                             fc_recorded_topic *listed, fc_error *err) {
    char *path = fc_recording_file(folder, fc_topic_name(topic));
    fc_draft draft = {0};
    fc_status status = fc_destination_add_file(path, &draft, err);
    if (status == FC_OK) status = fc_recording_file_begin(&c->writer, &draft, false, err);
    if (status == FC_OK) status = copy_partitions(c, topic, err);
    if (status == FC_OK) status = fc_avro_writer_flush(&c->writer, err);
    if (status == FC_OK) status = fc_draft_commit(&draft, err);
    if (status == FC_OK) {
        listed->partitions = fc_queue_partitions(c->queue, topic);
        listed->size = ftello(draft.stream);
        status = fc_digest_file(path, &listed->digest, err);
    }
    fc_avro_writer_free(&c->writer);
    fc_draft_close(&draft);
    free(path);
    return status;
}

static fc_status write_manifest(const fc_manifest *manifest, const char *folder, fc_error *err) {
    char *path = fc_recording_file(folder, FC_MANIFEST_NAME);
    fc_draft draft = {0};
    fc_avro_writer writer = {0};
    fc_status status = fc_destination_add_file(path, &draft, err);
    if (status == FC_OK) status = fc_recording_file_begin(&writer, &draft, true, err);
    fc_manifest_encode(manifest, &writer.block);
    if (status == FC_OK) status = fc_avro_writer_end_record(&writer, err);
    if (status == FC_OK) status = fc_avro_writer_flush(&writer, err);
    if (status == FC_OK) status = fc_draft_commit(&draft, err);
    fc_avro_writer_free(&writer);
    fc_draft_close(&draft);
    free(path);
    return status;
}

static fc_status write_topics(fc_queue *queue, const fc_run_entry *entry, const char *folder,
                              fc_pulse pulse, fc_error *err) {
    copier c = {.queue = queue, .entry = entry, .run = &entry->run, .pulse = pulse};
    fc_manifest manifest;
    memcpy(manifest.run, entry->run.run, sizeof manifest.run);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        const fc_status status = write_topic(&c, topic, folder, &manifest.topics[topic], err);
        if (status != FC_OK) return status;
    }
    if (c.outputs < entry->checkpoint.checkpoint.outputs)
        return fc_fail(err, FC_ERR_GONE,
                       "some of the run's output is lost to the topic's retention");
    return write_manifest(&manifest, folder, err);
}

static fc_status write_library(const fc_computation_spec *spec, fc_bytes content,
                               const char *folder, fc_error *err) {
    char *libraries = fc_format("%s/" FC_LIBRARIES_FOLDER, folder);
    char *own_folder = fc_recording_library_folder(folder, spec);
    char *path = fc_format("%s/%s", own_folder, spec->library);
    fc_draft draft = {0};
    fc_status status = fc_destination_add_folder(libraries, err);
    if (status == FC_OK) status = fc_destination_add_folder(own_folder, err);
    if (status == FC_OK) status = fc_destination_add_file(path, &draft, err);
    if (status == FC_OK) status = fc_draft_write(&draft, content, err);
    if (status == FC_OK) status = fc_draft_commit(&draft, err);
    if (status == FC_OK) status = fc_folder_sync(own_folder, err);
    if (status == FC_OK) status = fc_folder_sync(libraries, err);
    fc_draft_close(&draft);
    free(path);
    free(own_folder);
    free(libraries);
    return status;
}

static bool repeats_library(const fc_job *job, size_t index) {
    const fc_computation_spec *spec = job->computations[index].spec;
    for (size_t i = 0; i < index; i++) {
        const char *path = job->computations[i].spec->library_path;
        if (path && strcmp(path, spec->library_path) == 0 &&
            job->computations[i].spec->library_digest == spec->library_digest)
            return true;
    }
    return false;
}

/* Sets *lost to the path of a library that is no longer the build that ran. */
static fc_status copy_libraries(const fc_job *job, const char *folder, const char **lost,
                                fc_error *err) {
    fc_buffer content = {0};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < job->computation_count; i++) {
        const fc_computation_spec *spec = job->computations[i].spec;
        if (!spec->library_path || repeats_library(job, i)) continue;
        content.size = 0;
        fc_error unreadable;
        if (fc_file_read(spec->library_path, 2 * FC_GIB, &content, &unreadable) == FC_OK &&
            fc_digest(fc_buffer_bytes(&content)) == spec->library_digest)
            status = write_library(spec, fc_buffer_bytes(&content), folder, err);
        else
            *lost = spec->library_path;
    }
    fc_buffer_free(&content);
    return status;
}

/* Whoever may only read the queue can record, so this takes no hold. */
static fc_status check_data_sets_are_there(fc_queue *queue, const fc_run_record *run,
                                           fc_error *err) {
    fc_board board = {.queue = queue};
    fc_status status = FC_OK;
    for (size_t step = 0; status == FC_OK && step < (size_t)fc_run_step_count(run); step++) {
        const fc_run_record view = fc_run_in_exchange(run, fc_exchange_of(run, 1, step), 0);
        const fc_message *set;
        if (!view.data_nonce) continue;
        status = fc_board_refresh(&board, FC_SCAN_SETTLED, err);
        if (status == FC_OK)
            status = fc_data_set_find_again(&board, view.data_name, view.data_nonce, &set, err);
    }
    fc_board_free(&board);
    return status;
}

/* A live run will do only while it rests at the checkpoint that has this serial. */
static fc_status check_recordable(fc_queue *queue, const fc_run_entry *entry,
                                  int64_t resting_serial, fc_error *err) {
    const fc_run_record *run = &entry->run.record;
    if (!fc_run_entry_has_ended(entry) && entry->checkpoint.checkpoint.serial != resting_serial)
        return fc_fail(err, FC_ERR_UNAVAILABLE, "the run %s is still %s: wait for it, or cancel it",
                       entry->run.run, fc_run_state_name(fc_run_entry_state(entry)));
    if (!fc_run_is_recordable(run, fc_run_last_round(run, &entry->checkpoint.checkpoint),
                              entry->checkpoint.round))
        return fc_fail(err, FC_ERR_GONE,
                       "the run %s freed its early rounds as it went: start it with --keep",
                       entry->run.run);
    fc_job *job;
    const fc_status status = fc_run_load_job(queue, entry, &job, err);
    fc_job_free(job);
    return status;
}

fc_status fc_record_run(fc_board *board, const fc_run_entry *entry,
                        const fc_record_options *options, fc_error *err) {
    fc_destination to = {0};
    const char *lost = NULL;
    fc_status status =
        options->is_interrupted ? fc_board_refresh(board, FC_SCAN_SETTLED, err) : FC_OK;
    const int64_t resting_serial =
        options->is_interrupted ? entry->checkpoint.checkpoint.serial : -1;
    if (status == FC_OK) status = check_recordable(board->queue, entry, resting_serial, err);
    if (status == FC_OK) status = check_data_sets_are_there(board->queue, &entry->run.record, err);
    if (status == FC_OK) status = fc_destination_open(options->folder, &to, err);
    if (status == FC_OK)
        status = write_topics(board->queue, entry, to.draft_path, options->pulse, err);
    if (status == FC_OK && options->job)
        status = copy_libraries(options->job, to.draft_path, &lost, err);
    /* gc may have come by in the meantime. */
    if (status == FC_OK) status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    if (status == FC_OK) status = check_recordable(board->queue, entry, resting_serial, err);
    if (status == FC_OK) status = fc_destination_commit(&to, err);
    fc_destination_close(&to);
    if (status != FC_OK || !lost) return status;
    return fc_fail(err, FC_ERR_GONE,
                   "%s was changed or removed while it ran. All else is in %s, which replays with "
                   "--job",
                   lost, options->folder);
}

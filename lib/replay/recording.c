#include "replay/recording.h"

#include "base/digest.h"

#include <inttypes.h>
#include <sys/stat.h>

static fc_status read_manifest(const char *path, fc_manifest *manifest, fc_error *err) {
    fc_avro_reader *reader;
    fc_wire block;
    size_t count = 0;
    fc_status status = fc_recording_file_open(path, &reader, err);
    if (status == FC_OK) status = fc_avro_reader_next(reader, &block, &count, err);
    if (status == FC_OK && count == 0) status = fc_fail(err, FC_ERR_INPUT, "the file is cut short");
    if (status == FC_OK && !fc_manifest_decode(block, manifest))
        status = fc_fail(err, FC_ERR_INPUT, "the file is damaged");
    fc_avro_reader_close(reader);
    return fc_wrap(err, status, "%s", path);
}

static fc_status verify_file(const char *path, const fc_recorded_topic *listed, fc_error *err) {
    struct stat about;
    if (stat(path, &about) != 0) return fc_fail_errno(err, FC_ERR_INPUT, "%s", path);
    if (about.st_size < listed->size)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s is cut short, or from another recording: it has %" PRId64 " of %" PRId64
                       " bytes",
                       path, (int64_t)about.st_size, listed->size);
    uint64_t digest = ~listed->digest;
    fc_status status = about.st_size == listed->size ? fc_digest_file(path, &digest, err) : FC_OK;
    if (status != FC_OK || digest == listed->digest) return status;
    return fc_fail(err, FC_ERR_INPUT, "%s is damaged, or from another recording", path);
}

/* Until Kafka has compacted the topic, it has the records of earlier runs of the id too. */
static bool ends_earlier_run(const fc_run_entry *entry, const fc_message *message) {
    if (message->kind == FC_MESSAGE_RUN) return message->nonce != entry->run.nonce;
    return message->kind == FC_MESSAGE_MARK && message->mark.action == FC_MARK_FORGOTTEN;
}

static fc_status note_on_board(void *context, fc_record *records, size_t count, fc_error *err) {
    (void)err;
    fc_recording *recording = context;
    fc_run_entry *entry = &recording->entry;
    fc_message message = {0};
    for (size_t i = 0; i < count; i++) {
        fc_error foreign;
        if (fc_message_decode(records[i].value, &message, &foreign) != FC_OK ||
            strcmp(message.run, recording->manifest.run) != 0)
            continue;
        if (ends_earlier_run(entry, &message)) {
            fc_recording_close(recording);
            *entry = (fc_run_entry){0};
        }
        if (message.kind != FC_MESSAGE_RUN && entry->run.kind != FC_MESSAGE_NONE)
            fc_run_entry_apply(entry, &message);
        else if (message.kind == FC_MESSAGE_RUN && entry->run.kind == FC_MESSAGE_NONE)
            fc_message_copy(&message, &entry->run);
    }
    fc_message_free(&message);
    return FC_OK;
}

static fc_status open_files(fc_recording *recording, fc_error *err) {
    char *path = fc_recording_file(recording->folder, FC_MANIFEST_NAME);
    fc_status status = read_manifest(path, &recording->manifest, err);
    free(path);
    for (fc_topic topic = 0; status == FC_OK && topic < FC_TOPIC_COUNT; topic++) {
        path = fc_recording_file(recording->folder, fc_topic_name(topic));
        status = verify_file(path, &recording->manifest.topics[topic], err);
        free(path);
    }
    return fc_wrap(err, status, "not a whole recording");
}

/* What the run used of them was recorded as its own. The message owns its steps. */
static void detach_data_sets(fc_message *run) {
    run->record.data_nonce = 0;
    for (size_t i = 0; i < run->record.step_count; i++)
        ((fc_step_record *)run->record.steps)[i].data_nonce = 0;
}

fc_status fc_recording_open(const char *folder, fc_recording *recording, fc_error *err) {
    *recording = (fc_recording){.folder = folder};
    fc_status status = open_files(recording, err);
    if (status == FC_OK)
        status = fc_recording_read(recording, FC_TOPIC_RUNS, note_on_board, recording, err);
    if (status != FC_OK) return status;
    fc_run_entry *entry = &recording->entry;
    detach_data_sets(&entry->run);
    if (entry->run.kind && entry->checkpoint.kind && fc_run_entry_has_ended(entry)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s holds no run that has ended", folder);
}

void fc_recording_close(fc_recording *recording) {
    fc_message_free(&recording->entry.run);
    fc_message_free(&recording->entry.checkpoint);
    fc_message_free(&recording->entry.delivery);
}

fc_status fc_recording_read(const fc_recording *recording, fc_topic topic,
                            fc_recorded_visitor visit, void *context, fc_error *err) {
    char *path = fc_recording_file(recording->folder, fc_topic_name(topic));
    fc_buffer records = {0}, headers = {0};
    fc_avro_reader *reader;
    fc_status status = fc_recording_file_open(path, &reader, err), visited = FC_OK;
    while (status == FC_OK && visited == FC_OK) {
        fc_wire block;
        size_t count;
        status = fc_avro_reader_next(reader, &block, &count, err);
        if (status != FC_OK || count == 0) break;
        if (fc_recorded_decode(block, count, topic, &records, &headers))
            visited = visit(context, FC_ITEMS(fc_record, &records), count, err);
        else
            status = fc_fail(err, FC_ERR_INPUT, "a record is damaged");
    }
    status = fc_wrap(err, status, "%s", path);
    fc_avro_reader_close(reader);
    fc_buffer_free(&records);
    fc_buffer_free(&headers);
    free(path);
    return status != FC_OK ? status : visited;
}

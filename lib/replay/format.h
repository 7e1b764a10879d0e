/* The files of a recording: schemas/manifest.avsc and schemas/recorded.avsc. */
#ifndef FC_REPLAY_FORMAT_H
#define FC_REPLAY_FORMAT_H

#include "engine/engine.h"
#include "formats/avro/container.h"
#include "messages/message.h"
#include "queue/queue.h"

#define FC_MANIFEST_NAME "manifest"
#define FC_LIBRARIES_FOLDER "libraries"

/* The caller frees both. `name` is a topic's, or FC_MANIFEST_NAME. */
char *fc_recording_file(const char *folder, const char *name);
char *fc_recording_library_folder(const char *folder, const fc_computation_spec *spec);

/* Both leave naming the file to the caller. Opening refuses other versions of the format. */
fc_status fc_recording_file_begin(fc_avro_writer *writer, fc_draft *draft, bool is_manifest,
                                  fc_error *err);
fc_status fc_recording_file_open(const char *path, fc_avro_reader **out, fc_error *err);

typedef struct fc_recorded_topic {
    int32_t partitions;
    int64_t size;
    uint64_t digest;
} fc_recorded_topic;

typedef struct fc_manifest {
    char run[FC_MAX_RUN_ID_BYTES + 1];
    fc_recorded_topic topics[FC_TOPIC_COUNT];
} fc_manifest;

void fc_manifest_encode(const fc_manifest *manifest, fc_buffer *out);
bool fc_manifest_decode(fc_wire in, fc_manifest *manifest);

void fc_recorded_encode(const fc_record *record, fc_buffer *out);

/* Replaces the content of both buffers, of fc_record and fc_header, by a block's `count` records.
 * They borrow from the block. */
bool fc_recorded_decode(fc_wire in, size_t count, fc_topic topic, fc_buffer *records,
                        fc_buffer *headers);

/* Whether all of a run's records in the topic lie in its home partition. */
bool fc_topic_is_at_home(fc_topic topic);

#endif

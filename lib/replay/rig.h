/* The real stages and runner on one thread, over a queue that holds a recording's data. Time stands
 * still there, so nothing is ever overdue or sent twice. */
#ifndef FC_REPLAY_RIG_H
#define FC_REPLAY_RIG_H

#include "queue/backend.h"
#include "replay/archive.h"
#include "replay/recording.h"
#include "runner/runner.h"

/* It must not move once it is open. */
typedef struct fc_rig {
    fc_queue queue; /* First, so that the queue leads back here. */
    fc_recording recording;
    fc_archive *archive;
    fc_job *recorded_job;
    const fc_job *jobs[FC_SIDE_COUNT];

    /* These may be changed until the rig starts. */
    fc_message run;
    fc_engine_policy policy;
    fc_versions used_versions; /* Any will do: other ones may be just what is being tried. */

    fc_buffer plugin_dirs; /* char * */
    const fc_stage *const *stages;
    fc_feed *feeds[FC_STAGE_COUNT];
    fc_runner *runners[FC_STAGE_COUNT];
    int64_t now_ms;
    int64_t deliveries[FC_TOPIC_COUNT];
    int64_t request_round; /* Of the request that the select stage has in hand. */
    fc_slice_source slices;
} fc_rig;

/* `job` is NULL for the recorded one. All arguments are borrowed. The rig is to be closed even
 * after a failure. FC_ERR_INPUT: the recording is not whole, or the job does not fit it. */
fc_status fc_rig_open(fc_rig *rig, const fc_stage *const *stages, const char *folder,
                      const fc_job *job, const char *const *plugin_dirs, size_t plugin_dir_count,
                      fc_error *err);
void fc_rig_close(fc_rig *rig);

/* Announces the run. Its select_fn, if it has one, is called only with `calls_select_fn`; all other
 * slices come from the recording. */
fc_status fc_rig_start(fc_rig *rig, bool calls_select_fn, fc_error *err);

/* Drops the stages and all that they emitted, so that the rig can start again. */
void fc_rig_stop(fc_rig *rig);

void fc_rig_send(fc_rig *rig, fc_topic topic, const fc_message *message);

/* Lets a stage handle one record, or all that await it. */
fc_status fc_rig_turn(fc_rig *rig, fc_stage_kind stage, bool *was_busy, fc_error *err);
fc_status fc_rig_settle(fc_rig *rig, fc_stage_kind stage, fc_error *err);

/* Replaces *found by the first message with the same key as `identity`. */
bool fc_rig_find(fc_rig *rig, fc_side side, fc_topic topic, const fc_message *identity,
                 fc_message *found);

/* As fc_rig_find, for the Notice of a fault in the work on `input`. */
bool fc_rig_find_fault(fc_rig *rig, fc_side side, const fc_message *input, fc_message *notice);

/* Goes through one kind of a topic's messages, without repeats: the recorded ones by round and
 * shard, the replayed ones as they were sent. Starts with the first three members set. */
typedef struct fc_rig_cursor {
    fc_side side;
    fc_topic topic;
    fc_message_kind kind;
    fc_item item;
    fc_message message;
} fc_rig_cursor;

bool fc_rig_next(fc_rig *rig, fc_rig_cursor *cursor);
void fc_rig_cursor_free(fc_rig_cursor *cursor);

/* Replace the content of their last argument by a payload of either side. */
fc_status fc_rig_load(fc_rig *rig, const fc_payload *payload, fc_buffer *bytes, fc_error *err);
fc_status fc_rig_load_value(fc_rig *rig, const fc_payload *payload, fc_column *value,
                            fc_error *err);

/* rig_queue.c */
fc_queue fc_rig_queue(void);

/* rig_slices.c: indexes the recorded slices by key, and sets rig->slices to serve them. */
fc_status fc_rig_index_slices(fc_rig *rig, fc_error *err);
void fc_rig_note_request(fc_rig *rig, int64_t round);

#endif

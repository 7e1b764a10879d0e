/* The real stages and runner on one thread, over a queue that holds a recording's data. Time stands
 * still there, so nothing is ever overdue or sent twice. */
#ifndef FC_REPLAY_RIG_H
#define FC_REPLAY_RIG_H

#include "messages/exchange.h"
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
    fc_message run; /* With all the rounds to which it was extended, and with `steps`. */
    fc_step_record steps[FC_MAX_STEPS];
    fc_engine_policy policy;
    fc_versions used_versions; /* Any will do: other ones may be just what is being tried. */

    fc_buffer plugin_dirs; /* char * */
    const fc_stage *const *stages;
    fc_feed *feeds[FC_STAGE_COUNT];
    fc_runner *runners[FC_STAGE_COUNT];
    int64_t now_ms;
    int64_t deliveries[FC_TOPIC_COUNT];
    bool calls_select_fn;
    int64_t slice_source; /* Of the slices that a stage is asking for. */
    fc_buffer loaded;     /* What fc_rig_blobs lends. */
} fc_rig;

/* `job` is NULL for the recorded one. All arguments are borrowed. The rig is to be closed even
 * after a failure. FC_ERR_INPUT: the recording is not whole, or the job does not fit it. */
fc_status fc_rig_open(fc_rig *rig, const fc_stage *const *stages, const char *folder,
                      const fc_job *job, const char *const *plugin_dirs, size_t plugin_dir_count,
                      const char *python, fc_error *err);
void fc_rig_close(fc_rig *rig);

static inline const fc_step *fc_rig_step(const fc_rig *rig, fc_side side, int64_t exchange) {
    return &rig->jobs[side]->steps[fc_exchange_step(&rig->run.record, exchange)];
}

/* Announces the run. A select_fn is called only with `calls_select_fn`; all other slices come from
 * the recording, until they are trained. */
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

/* As fc_rig_find, for a kind of which an exchange, or each of its shards, has one. */
bool fc_rig_find_at(fc_rig *rig, fc_side side, fc_message_kind kind, int64_t exchange,
                    int64_t shard, fc_message *found);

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

fc_blobs fc_rig_blobs(fc_rig *rig); /* For reading the changed rows of either side. */

/* How many shards an exchange has on one side; 1 if the size of its cohort is not on record. */
int64_t fc_rig_shard_count(fc_rig *rig, fc_side side, int64_t exchange);

/* rig_fit.c. FC_ERR_INPUT unless `job` can run on what was recorded of `recorded`. */
fc_status fc_rig_check_fit(const fc_job *job, const fc_job *recorded, fc_error *err);

/* Whether both steps have a lookup, and `ours` can do with what `theirs` looked up. */
bool fc_rig_shares_lookup(const fc_step *ours, const fc_step *theirs);

/* rig_queue.c */
fc_queue fc_rig_queue(void);

/* rig_slices.c: indexes the recorded slices by key, and serves them to a runner. */
fc_status fc_rig_index_slices(fc_rig *rig, fc_error *err);
bool fc_rig_find_slices(void *context, int64_t exchange, fc_slice_source *source);

#endif

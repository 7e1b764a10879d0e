/* The real stages and runner on one thread, over a queue that holds a recording's data, or reads a
 * run's from another queue. Time stands still there, so nothing is ever overdue or sent twice. */
#ifndef FC_REPLAY_RIG_H
#define FC_REPLAY_RIG_H

#include "messages/exchange.h"
#include "queue/backend.h"
#include "replay/archive.h"
#include "replay/recording.h"
#include "replay/replay.h"
#include "runner/runner.h"

/* It must not move once it is open. */
typedef struct fc_rig {
    fc_queue queue;          /* First, so that the queue leads back here. */
    fc_recording recording;  /* With a `source`, it has only its entry. */
    fc_queue *source;        /* NULL, or where the run's clients and payloads are read. */
    bool source_lacks_data;  /* It did not have what was last sought there. */
    const char *db_path;     /* With a `source`. */
    fc_db_identity database; /* Its identity, once that is known. */
    fc_archive *archive;
    fc_job *recorded_job;
    const fc_job *jobs[FC_SIDE_COUNT];

    /* These may be changed until the rig starts. */
    fc_message run; /* With all the rounds to which it was extended, and with `steps`. */
    fc_step_record steps[FC_MAX_STEPS];
    fc_engine_policy policy;
    fc_versions used_versions; /* Any will do: other ones may be just what is being tried. */

    fc_payload server; /* Stands in for the first state, unless it is empty. */
    fc_buffer server_bytes;
    fc_buffer plugin_dirs; /* char * */
    const fc_stage *const *stages;
    fc_feed *feeds[FC_STAGE_COUNT];
    fc_value_cache *values;
    fc_runner *runners[FC_STAGE_COUNT];
    int64_t now_ms;
    int64_t deliveries[FC_TOPIC_COUNT];
    bool calls_select_fn;
    int64_t slice_source; /* Of the slices that a stage is asking for. */
    fc_buffer loaded;     /* What fc_rig_blobs lends. */
} fc_rig;

/* Opens a recording. All arguments are borrowed. The rig is to be closed even after a failure.
 * FC_ERR_INPUT: the recording is not whole, or the job or the server data does not fit it. */
fc_status fc_rig_open(fc_rig *rig, const fc_stage *const *stages, const fc_replay_options *options,
                      fc_error *err);

/* The same for a run on `source`, which is only read. The recorded side then has no messages. */
fc_status fc_rig_open_run(fc_rig *rig, const fc_stage *const *stages, fc_queue *source,
                          const fc_run_entry *entry, const fc_replay_options *options,
                          fc_error *err);
void fc_rig_close(fc_rig *rig);

static inline const fc_step *fc_rig_step(const fc_rig *rig, fc_side side, int64_t exchange) {
    return &rig->jobs[side]->steps[fc_exchange_step(&rig->run.record, exchange)];
}

/* Announces the run. A select_fn is called only with `calls_select_fn`; all other slices come from
 * the recording, until they are trained. */
fc_status fc_rig_start(fc_rig *rig, bool calls_select_fn, fc_error *err);

/* Drops the stages and the messages that they emitted, so that the rig can start again. */
void fc_rig_stop(fc_rig *rig);

void fc_rig_send(fc_rig *rig, fc_topic topic, const fc_message *message);

/* Lets a stage handle one record, or all that await it. */
fc_status fc_rig_turn(fc_rig *rig, fc_stage_kind stage, bool *was_busy, fc_error *err);
fc_status fc_rig_settle(fc_rig *rig, fc_stage_kind stage, fc_error *err);

/* Replaces *answer by what a stage answers to `question`. FC_ERR_COMPUTE: it met a fault. */
fc_status fc_rig_ask(fc_rig *rig, fc_stage_kind stage, const fc_message *question,
                     fc_message_kind kind, fc_message *answer, fc_error *err);

/* The same for the Context of an exchange that begins with `state`. */
fc_status fc_rig_make_context(fc_rig *rig, int64_t exchange, const fc_payload *state,
                              fc_message *context, fc_error *err);

/* The task then borrows from the Context. */
static inline void fc_task_set_context(fc_task *task, const fc_message *context) {
    task->context = context->task.context;
    task->server_state = context->task.server_state;
    task->max_key = context->task.max_key;
}

/* Replaces *found by the first message with the same key as `identity`. */
bool fc_rig_find(fc_rig *rig, fc_side side, fc_topic topic, const fc_message *identity,
                 fc_message *found);

/* Of a kind that fc_rig_find_at takes. */
fc_topic fc_rig_topic_of(fc_message_kind kind);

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
fc_status fc_rig_load_value(fc_rig *rig, const fc_payload *payload, const fc_type *type,
                            fc_shared_value **value, fc_error *err);

fc_blobs fc_rig_blobs(fc_rig *rig); /* For reading the changed rows of either side. */

/* How many shards an exchange has on one side; 1 if the size of its cohort is not on record. */
int64_t fc_rig_shard_count(fc_rig *rig, fc_side side, int64_t exchange);

/* rig_fit.c. Makes `job` the replayed one. FC_ERR_INPUT: it cannot run on what the run had. */
fc_status fc_rig_fit_job(fc_rig *rig, const fc_job *job, bool has_other_server, fc_error *err);

/* Whether both steps have a lookup, and `ours` can do with what `theirs` looked up. */
bool fc_rig_shares_lookup(const fc_step *ours, const fc_step *theirs);

/* rig_queue.c */
fc_queue fc_rig_queue(void);

/* rig_slices.c: indexes the recorded slices by key, and serves them to a runner. */
fc_status fc_rig_index_slices(fc_rig *rig, fc_error *err);
bool fc_rig_find_slices(void *context, int64_t exchange, fc_slice_source *source);

#endif

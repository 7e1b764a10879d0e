/* What a stage is, and all that it may ask of the runner. A stage decides; the runner does the I/O.
 * A stage has a state for each run, which is only a cache: it may be stopped at any point. */
#ifndef FC_RUNNER_STAGE_H
#define FC_RUNNER_STAGE_H

#include "base/pieces.h"
#include "base/random.h"
#include "db/received_slices.h"
#include "db/server_db.h"
#include "db/slice_store.h"
#include "job/program.h"
#include "messages/exchange.h"
#include "queue/topic.h"
#include "table/overlay.h"

typedef enum fc_stage_kind {
    FC_STAGE_CONTEXT,
    FC_STAGE_FANOUT,
    FC_STAGE_SELECT,
    FC_STAGE_MAP,
    FC_STAGE_COLLECT,
    FC_STAGE_COUNT,
} fc_stage_kind;

/* One stage's view of one run. */
typedef struct fc_scope {
    const char *run;
    const fc_run_record *record;
    bool is_resumed; /* Started from the checkpoint, not by a message: some may have been missed. */
    /* How long to wait for another worker before asking again; 0 if there is no other. */
    int64_t patience_ms;
    int64_t retries;    /* How many users have asked for. */
    int64_t last_round; /* Up to which they have asked to extend the run, or 0. */
    /* A stage that follows runs may keep its round here. Its faults then concern only that round.
     */
    int64_t round;
} fc_scope;

#define FC_ACCEPTS(kind) (1u << (kind))

/* Any message may come twice, late, or out of order. After a failure the runner stops the state;
 * it then tries again if the failure is one that passes, has the work passed on if it is this
 * worker's (FC_ERR_UNEQUIPPED, FC_ERR_EXHAUSTED), and otherwise fails the run with that cause. */
typedef struct fc_stage {
    const char *name;
    fc_topic input;
    unsigned accepts;
    bool is_transactional;   /* What it emits counts only once it calls fc_scope_commit. */
    bool is_asked_by_fanout; /* Which the runner tells of work that takes long. */

    /* `stop` is called even if `start` fails. */
    size_t state_size;
    fc_status (*start)(void *state, fc_scope *scope, fc_error *err);
    fc_status (*step)(void *state, const fc_message *message, fc_error *err);
    void (*stop)(void *state);

    /* A stage with a tick follows runs: it is started for every live run of its partitions, and
     * ticks several times a second. */
    fc_status (*tick)(void *state, fc_error *err);

    /* Leaves `work` to another worker. A stage has this if it runs users' code. `state` is as the
     * failure left it, or NULL if the stage does not follow runs; `work` is NULL only if it does.
     */
    fc_status (*pass_on)(void *state, fc_scope *scope, const fc_message *work,
                         const fc_refusal *refusal, const char *cause, fc_error *err);
} fc_stage;

int64_t fc_scope_now_ms(const fc_scope *scope);
void fc_scope_log_failure(const fc_scope *scope, int64_t exchange, fc_bytes id, const char *cause);
size_t fc_scope_key_memory(const fc_scope *scope); /* For fc_aggregator_limit_keys. */

/* For a stage that follows runs: the latest known or, for one that commits them, the one that it
 * took over. Borrowed until the next call that takes the scope. */
const fc_message *fc_scope_checkpoint(const fc_scope *scope);

/* The job and its computations, ready for calls in that exchange. Borrowed for as long as the
 * scope. */
fc_status fc_scope_program(fc_scope *scope, int64_t exchange, fc_program **program, fc_error *err);

/* Replaces `members` by the int64_t positions of a round's cohort, in a run that is sampled. */
fc_status fc_scope_read_cohort(fc_scope *scope, int64_t round, fc_buffer *members, fc_error *err);

/* Appends the clients of the program's step from `position` on: at least one, at most `count`. */
fc_status fc_scope_read_clients(fc_scope *scope, int64_t position, size_t count, fc_column *ids,
                                fc_column *data, fc_error *err);

/* For one step. FC_ERR_UNEQUIPPED: this worker has none, or not the run's. */
fc_status fc_scope_database(fc_scope *scope, fc_server_db **db, fc_error *err);
fc_slice_store *fc_scope_slice_store(fc_scope *scope);

/* Whether the run lives and dies with this process, so that nobody will record its slices. */
bool fc_scope_is_unrecorded(const fc_scope *scope);

/* Those of the program's step. Borrowed for as long as the scope. */
fc_received_slices *fc_scope_received_slices(fc_scope *scope);

/* In a replay, gives what stands in for the exchange's database or select_fn. */
bool fc_scope_recorded_slices(const fc_scope *scope, int64_t exchange, fc_slice_source *source);

/* The changed rows as of `head`, until the next call. *overlay is NULL if this worker has gone on
 * to a later head, so that the work that named this one is long done. */
fc_status fc_scope_overlay(fc_scope *scope, const fc_payload *head, fc_overlay **overlay,
                           fc_error *err);

/* As in store/payload.h. Loaded bytes are borrowed until the next load. */
fc_status fc_scope_store(fc_scope *scope, int64_t round, fc_bytes bytes, size_t inline_limit,
                         fc_payload *payload, fc_error *err);
fc_status fc_scope_store_pieces(fc_scope *scope, int64_t round, fc_pieces *pieces,
                                size_t inline_limit, fc_payload *payload, fc_error *err);
fc_status fc_scope_load(fc_scope *scope, const fc_payload *payload, fc_bytes *bytes, fc_error *err);

void fc_scope_drop_loaded(
    fc_scope *scope); /* Ends that loan, and frees the bytes if they are many. */

fc_blobs fc_scope_blobs(fc_scope *scope); /* Storing and loading, for the log of changed rows. */

/* Contexts and states are held once for the whole process, until their exchange is over. These two
 * give such a value, borrowed until the step ends or calls fc_scope_forget_values.
 *
 * The first gives the payload's one row, and fetches it only if the process does not hold it. */
fc_status fc_scope_load_value(fc_scope *scope, int64_t exchange, const fc_payload *payload,
                              const fc_type *type, fc_argument *value, fc_error *err);

/* Takes the one row of `made` as fc_shared_value_take_row does. Whoever loads its encoding later
 * need not fetch it. `encoded` is replaced by that encoding, which borrows from the value. */
fc_status fc_scope_keep_value(fc_scope *scope, int64_t exchange, fc_column *made,
                              const fc_type *type, fc_argument *value, fc_pieces *encoded,
                              fc_error *err);

/* Frees the run's values up to `exchange`, except those with the digest `kept`. */
void fc_scope_forget_values(fc_scope *scope, int64_t exchange, uint64_t kept);

/* How many partitions of `topic` the run may use. */
int32_t fc_scope_lanes(const fc_scope *scope, fc_topic topic);

/* Emits to the run's lane 0, or to any lane (which wraps around). It is sent when the step ends. */
void fc_scope_emit(fc_scope *scope, fc_topic topic, const fc_message *message);
void fc_scope_emit_to(fc_scope *scope, fc_topic topic, int64_t lane, const fc_message *message);
void fc_scope_reply(fc_scope *scope, int32_t partition, const fc_message *slices);
fc_status fc_scope_flush(fc_scope *scope, fc_error *err); /* Sends now. */

/* `at_stake`: the shards that a crash would lose if the next exchange began during the commit. */
fc_status fc_scope_commit(fc_scope *scope, int64_t at_stake, fc_error *err);

/* Notes what fc_scope_release is to free: a payload, or a message and all its repeats. */
void fc_scope_spend_payload(fc_scope *scope, const fc_payload *payload);
void fc_scope_spend_message(fc_scope *scope, fc_topic topic, const fc_message *message);

/* Frees the rounds up to `round`: those of the exchanges, or else those of the changed rows. */
fc_status fc_scope_release(fc_scope *scope, int64_t round, fc_error *err);

/* A place in the topic slices, after which a reply is awaited. */
typedef struct fc_inbox {
    int32_t partition;
    int64_t offset;
} fc_inbox;

fc_status fc_scope_open_inbox(fc_scope *scope, int64_t lane, fc_inbox *inbox, fc_error *err);

/* Waits a moment for the next Slices of this run, and leaves *reply empty if none comes. The
 * step is then parked: other runs go ahead until a reply comes.
 * FC_ERR_STOPPED: the step's work is no longer wanted. */
fc_status fc_scope_receive(fc_scope *scope, fc_inbox *inbox, fc_message *reply, fc_error *err);

#endif

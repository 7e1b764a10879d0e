/* The records on fedcast's topics. schemas/ defines each and explains its fields; on the wire it
 * is Avro's single-object encoding, whose schema fingerprint serves as kind and version. */
#ifndef FC_MESSAGES_MESSAGE_H
#define FC_MESSAGES_MESSAGE_H

#include "base/buffer.h"
#include "base/memory.h"

#define FC_MAX_RUN_ID_BYTES 64
#define FC_MAX_SHARD_SIZE 65536
#define FC_MAX_WINDOW 65536
#define FC_MAX_CLIENTS (INT64_C(1) << 36)
#define FC_MAX_ROUNDS (INT64_C(1) << 24)

/* Leaves room in a record for the fields around it. */
#define FC_CHUNK_BYTES (832 * FC_KIB)

/* What may ride inside the many small messages: checkpoints, rounds, contexts and tasks. */
#define FC_SMALL_PAYLOAD_BYTES (4 * FC_KIB)

typedef struct fc_payload {
    int64_t size;
    uint64_t digest;
    bool is_stored;
    fc_bytes bytes; /* Unless stored. */
    int64_t partition, offset, round;
    uint64_t nonce;
} fc_payload;

typedef struct fc_client_failure {
    int64_t round;
    fc_bytes client_id, cause;
} fc_client_failure;

/* How many failures a Partial or a Checkpoint lists. The output topic has them all. */
#define FC_LISTED_FAILURES 20

typedef struct fc_step_record {
    fc_bytes name;
    int64_t every, shard_size, max_key;
    fc_bytes data_type;
    fc_payload index;
    int64_t population;
    fc_bytes data_name;
    uint64_t data_nonce;
} fc_step_record;

typedef struct fc_changed_page {
    int64_t table;
    bool is_original;
    int64_t count;
    fc_payload keys, rows;
} fc_changed_page;

typedef struct fc_changes {
    int64_t serial, oldest;
    fc_payload previous;
    const fc_changed_page *pages;
    size_t page_count;
} fc_changes;

typedef struct fc_saved_state {
    fc_payload state, previous;
    fc_bytes ledger;
} fc_saved_state;

typedef struct fc_shard_list {
    fc_payload previous;
    const fc_payload *accumulators;
    size_t accumulator_count;
} fc_shard_list;

/* messages/exchange.h says what follows from it for each round and step. */
typedef struct fc_run_record {
    int64_t created_ms;
    uint64_t fingerprint;
    bool is_private;
    int64_t home, output_offset;
    bool has_fold;
    int64_t rounds, population, cohort, shard_size, window;
    uint64_t seed;
    bool skips_failures, keeps_rounds;
    int64_t client_timeout_ms;
    uint64_t db_digest;
    int64_t max_key;
    fc_payload job, index, key;
    uint64_t key_id;
    bool has_seed;
    fc_bytes versions;
    int64_t server_timeout_ms, client_memory_bytes, client_disk_bytes;
    fc_bytes data_name, data_type;
    uint64_t data_nonce;
    fc_bytes out_topic;
    int64_t rounds_before;
    const fc_step_record *steps;
    size_t step_count;
    uint64_t sample_rate;
    fc_payload cohorts;
    int64_t cohort_lines, save_every;
    fc_payload changes;
    uint64_t before_steps;
    uint64_t noised_steps;
    fc_bytes ledger;
} fc_run_record;

/* A run of version 1 has none. It draws from its seed and ends by the rules of its day, so that its
 * recordings replay. */
static inline bool fc_run_has_key(const fc_run_record *run) {
    return run->key.size > 0;
}

typedef struct fc_data_set_record {
    fc_bytes name;
    bool is_removed;
    int64_t created_ms;
    fc_bytes type;
    int64_t population;
    bool is_sampled;
    uint64_t digest, sampled_digest;
    int64_t size, sampled_size;
    fc_payload index;
} fc_data_set_record;

/* A DataSet's key is '@', its name, and this. */
#define FC_DATA_SET_KEY_END "/0/DataSet"

/* Until gc has freed its run, a checkpoint is never FC_RUN_CANCELLED: a Mark says that. */
typedef enum fc_run_state {
    FC_RUN_PENDING,
    FC_RUN_RUNNING,
    FC_RUN_SUCCEEDED,
    FC_RUN_FAILED,
    FC_RUN_CANCELLED,
} fc_run_state;

typedef struct fc_checkpoint {
    int64_t serial, epoch;
    fc_run_state state;
    int64_t next_shard;
    const int64_t *held;
    size_t held_count;
    fc_payload server_state, accumulator;
    int64_t outputs, clients_done, clients_failed, slice_bytes, started_ms, updated_ms;
    fc_bytes error;
    const fc_client_failure *failures;
    size_t failure_count;
    fc_bytes latest_output;
    bool is_freed;
    int64_t retries, collector_lane;
    int64_t cohort, last_round;
    bool is_stopped;
    fc_payload changes, pending_changes, step_outputs;
    uint64_t steps_with_output, latest_absent;
    fc_payload saved_states, handed_on;
    fc_bytes ledger;
    double epsilon;
    bool is_spent;
} fc_checkpoint;

/* The job's key that has stopped the run. */
static inline const char *fc_checkpoint_stopper(const fc_checkpoint *checkpoint) {
    return checkpoint->is_spent ? "max_epsilon" : "stop";
}

typedef enum fc_action {
    FC_MARK_CANCELLED,
    FC_MARK_FREED,
    FC_MARK_RETRIED,
    FC_MARK_FORGOTTEN,
    FC_MARK_DELIVERY,
} fc_action;

typedef struct fc_mark {
    fc_action action;
    int64_t retries;
    bool is_complete;
    fc_bytes cause;
    int64_t last_round;
} fc_mark;

/* A Round has only server_state, and a Context has no shard or members. */
typedef struct fc_task {
    fc_payload context, server_state;
    int64_t max_key;
    const int64_t *members;
    size_t member_count;
    bool is_last_chance;
    int64_t cohort;
    fc_payload changes;
    fc_bytes ledger;
} fc_task;

typedef struct fc_claim {
    bool is_of_context;
    const int64_t *waiting_shards, *lanes;
    size_t waiting_shard_count, lane_count;
} fc_claim;

typedef struct fc_refusal {
    bool is_shortage;
    const int64_t *lanes;
    size_t lane_count;
} fc_refusal;

typedef struct fc_request {
    int64_t batch, attempt, reply_partition;
    fc_payload server_state, keys, changes;
    bool is_for_states;
} fc_request;

/* Among the answers about clients, the cause of one that has no row. Any other was skipped. */
#define FC_NO_ROW "unchanged"

typedef struct fc_slices {
    int64_t batch, attempt;
    uint64_t keys_digest;
    fc_bytes refusal;
    fc_payload slices;
} fc_slices;

typedef struct fc_partial {
    int64_t clients_done, clients_failed, slice_bytes;
    const fc_client_failure *failures;
    size_t failure_count;
    const fc_payload *parts;
    size_t part_count;
    fc_payload accumulator;
    const fc_payload *spent;
    size_t spent_count;
    int64_t cohort;
    const fc_changed_page *changed_pages;
    size_t changed_page_count;
} fc_partial;

typedef struct fc_output {
    int64_t sequence;
    bool is_last;
    int64_t chunk, chunks;
    uint64_t digest;
    fc_bytes data;
    uint64_t absent;
    double epsilon;
} fc_output;

typedef struct fc_lack {
    fc_bytes run, cause;
} fc_lack;

typedef struct fc_heartbeat {
    fc_bytes worker, stage, host;
    int64_t pid;
    bool is_private, has_left;
    int64_t time_ms;
    const fc_lack *lacks;
    size_t lack_count;
    const fc_lack *delays;
    size_t delay_count;
    fc_bytes engines, libraries, database, versions;
} fc_heartbeat;

typedef struct fc_rejection {
    fc_bytes topic;
    int64_t partition, offset;
    fc_bytes cause;
    int64_t time_ms;
} fc_rejection;

typedef struct fc_slow_call {
    int64_t round;
    fc_bytes part, client_id;
    int64_t duration_us;
    bool is_first;
} fc_slow_call;

typedef struct fc_timing {
    fc_bytes worker;
    int64_t serial;
    fc_bytes stage;
    int64_t code_us, loading_us, waiting_us, other_us;
    const fc_slow_call *slow_calls;
    size_t slow_call_count;
} fc_timing;

typedef enum fc_message_kind {
    FC_MESSAGE_NONE,
    FC_MESSAGE_CHUNK,
    FC_MESSAGE_RUN,
    FC_MESSAGE_CHECKPOINT,
    FC_MESSAGE_MARK,
    FC_MESSAGE_ROUND,
    FC_MESSAGE_CONTEXT,
    FC_MESSAGE_TASK,
    FC_MESSAGE_REQUEST,
    FC_MESSAGE_SLICES,
    FC_MESSAGE_PARTIAL,
    FC_MESSAGE_NOTICE,
    FC_MESSAGE_OUTPUT,
    FC_MESSAGE_HEARTBEAT,
    FC_MESSAGE_REJECTION,
    FC_MESSAGE_CLAIM,
    FC_MESSAGE_REFUSAL,
    FC_MESSAGE_DATASET,
    FC_MESSAGE_CHANGES,
    FC_MESSAGE_SAVEDSTATE,
    FC_MESSAGE_SHARDLIST,
    FC_MESSAGE_TIMING,
    FC_MESSAGE_KIND_COUNT,
} fc_message_kind;

#define FC_NO_SHARD INT64_C(-1)

/* Starts as {0}. One that is filled in by hand borrows all that it points to. */
typedef struct fc_message {
    fc_message_kind kind;

    /* Its identity, as far as the kind has one. */
    char run[FC_MAX_RUN_ID_BYTES + 1];
    uint64_t nonce;       /* Of the run or data set, whose name may have been another's before. */
    int64_t round, shard; /* Mostly `round` is the number of an exchange: see exchange.h. */

    union {
        fc_bytes chunk;
        fc_run_record record;
        fc_checkpoint checkpoint;
        fc_mark mark;
        fc_task task; /* Also a Round or a Context. */
        fc_request request;
        fc_slices slices;
        fc_partial partial;
        fc_bytes fault; /* A Notice. */
        fc_output output;
        fc_heartbeat heartbeat;
        fc_rejection rejection;
        fc_timing timing;
        fc_claim claim;
        fc_refusal refusal;
        fc_changes changes;
        fc_saved_state saved_state;
        fc_shard_list shard_list;
        fc_data_set_record data_set;
    };

    fc_buffer arrays, encoding; /* What decoding or copying allocated. */
} fc_message;

/* Ids become parts of keys and file names: letters, digits, '.', '_' and '-', not first '.'. */
bool fc_run_id_is_valid(fc_bytes id);

/* An empty message of a run, to be filled in. */
fc_message fc_message_of(fc_message_kind kind, const char *run, int64_t round, int64_t shard);

const char *fc_message_name(fc_message_kind kind); /* As in schemas/: "Task". */

void fc_message_encode(const fc_message *message, fc_buffer *out);

/* Appends the record's key. A message and its repeats have the same one. Not for a Chunk. */
void fc_message_key(const fc_message *message, fc_buffer *out);

/* Replaces *message by one that borrows from `bytes`. FC_ERR_CORRUPT: they are not a message. */
fc_status fc_message_decode(fc_bytes bytes, fc_message *message, fc_error *err);

/* Whether the bytes have Avro's header, but the schema of no message that this release knows. */
bool fc_message_has_unknown_schema(fc_bytes bytes);

/* Replaces *copy by a message that borrows nothing. `message` may point into it. */
void fc_message_copy(const fc_message *message, fc_message *copy);
void fc_message_free(fc_message *message); /* Leaves it as {0}. */

/* Appends one line of JSON, with the schema's field names and the size in place of any bytes.
 * Secret fields are left out. */
void fc_message_describe(const fc_message *message, fc_buffer *out);

const char *fc_run_form_name(const fc_run_record *run); /* For people. */

/* At least 1: a round without clients has one empty shard. */
int64_t fc_run_shard_count(const fc_run_record *run);

/* How far fan-out goes beyond the counted shards. After a crash these may be issued again, while
 * the tasks that dead map workers had in hand also come again; the rest of the window is for those.
 */
int64_t fc_run_lead(const fc_run_record *run);

/* Whether the work on a shard, or with FC_NO_SHARD on a round, has reached the collector. */
bool fc_checkpoint_covers(const fc_message *checkpoint, int64_t round, int64_t shard);

/* Whether a failed run's checkpoint lacks the sum of the shards that it counts. A retry must then
 * take the round from its beginning. */
bool fc_checkpoint_lost_its_round(const fc_message *checkpoint, const fc_run_record *run);

bool fc_lanes_have(const int64_t *lanes, size_t count, int64_t lane);

#endif

/* Gathers a shard's results and failures, in client order, into a Partial. */
#ifndef FC_STAGES_MAP_SHARD_OUTCOME_H
#define FC_STAGES_MAP_SHARD_OUTCOME_H

#include "aggregate/aggregator.h"
#include "stages/map/slice_request.h"

/* Results are passed on in parts of about this size, however large the shard's are in all. */
#define FC_PART_BYTES (4 * FC_MIB)

typedef struct fc_shard_outcome {
    fc_scope *scope;
    const fc_step *step;
    bool skips_failures;
    fc_aggregator *aggregator; /* NULL in a BroadcastForm. */
    fc_message partial;
    fc_results part;
    fc_column *updates; /* A MapReduceForm's results, on their way to the aggregator. */
    bool has_states;    /* Each of those is an update, and a state or kept value. */
    bool is_before;
    fc_change_writer states;
    fc_failures refused;
    fc_column *listed_ids, *listed_causes;
    fc_buffer parts, spent; /* fc_payload */
    fc_buffer encoded_part;
    fc_pieces encoded_accumulator;
} fc_shard_outcome;

fc_shard_outcome fc_shard_outcome_new(fc_scope *scope, fc_program *program);
void fc_shard_outcome_free(fc_shard_outcome *outcome); /* Accepts {0}. */

fc_status fc_shard_outcome_begin(fc_shard_outcome *outcome, const fc_message *task, fc_error *err);

/* True once a client has failed in a run that does not skip: the rest need no computing. */
bool fc_shard_outcome_is_final(const fc_shard_outcome *outcome);

/* Where the client computation is to add its results. */
fc_column *fc_shard_outcome_results(fc_shard_outcome *outcome);

/* Accounts for `count` clients from ids[first] on, whose results have just been added. `part_name`
 * is put before the causes of their failures. */
fc_status fc_shard_outcome_add(fc_shard_outcome *outcome, const fc_column *ids, size_t first,
                               size_t count, const fc_failures *failures, const char *part_name,
                               fc_error *err);

/* Accounts for a client that failed before its computation. */
void fc_shard_outcome_fail(fc_shard_outcome *outcome, fc_bytes id, const char *cause);

/* Notes a payload that is not needed once the round has ended. */
void fc_shard_outcome_spend(fc_shard_outcome *outcome, const fc_payload *payload);

void fc_shard_outcome_add_request(fc_shard_outcome *outcome, const fc_slice_request *answered);

fc_status fc_shard_outcome_emit(fc_shard_outcome *outcome, fc_error *err);

#endif

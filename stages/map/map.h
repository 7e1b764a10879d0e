/* What the files of the map stage share. */
#ifndef FC_STAGES_MAP_MAP_H
#define FC_STAGES_MAP_MAP_H

#include "stages/map/key_codes.h"
#include "stages/map/shard_outcome.h"
#include "stages/map/slice_request.h"
#include "stages/map/slice_table.h"

/* Consecutive clients of a shard: few enough that memory does not follow the shard's size. */
typedef struct fc_batch {
    fc_column *ids, *data;
    fc_buffer seeds; /* uint64_t */

    /* With select. */
    fc_column *keys; /* A row for each client that is not among `keyless`. */
    fc_buffer codes; /* int32_t for each element of `keys`. */
    fc_failures keyless;
    fc_slice_request request;

    /* With the clients' state, or after another step. */
    fc_failures left_out; /* Skipped in an earlier step, or without a state. */
    fc_column *states;    /* NULL, or the step's own_type for each of the others. */
    bool has_states;      /* Both are of these clients. */
    fc_slice_request state_request;
} fc_batch;

typedef struct fc_map {
    fc_scope *scope;
    fc_program *program;
    const fc_step *step; /* For which all that follows was made; NULL at first. */
    fc_shard_outcome outcome;
    fc_failures failures;
    fc_batch batches[2]; /* One is computed while the other's slices are on their way. */

    const fc_message *task;
    fc_argument context;
    size_t clients, next_client; /* In the shard. */
    int64_t shard_size;

    /* With select. */
    fc_key_codes codes;
    fc_slice_table table;
    fc_column *wanted_keys;
    fc_results answer;
    fc_column *selected; /* Of V*, for the clients about to be computed. */
    fc_buffer rows;      /* size_t */

    /* With the clients' state, or after another step. */
    fc_column *first_state; /* NULL if a client without a row has no value. */
    fc_results changed_states;
    size_t state_bytes; /* About what one takes. */
} fc_map;

/* Replaces the batch by the shard's next clients: at most `most`, and none at the shard's end. */
fc_status fc_map_read(fc_map *map, fc_batch *batch, size_t most, fc_error *err);

/* Calls of a client computation from the batch's client `first` on, none of which is left out.
 * `selected` is NULL, or the first one's slices. */
fc_calls fc_map_calls(const fc_map *map, fc_part part, const fc_batch *batch, size_t first,
                      size_t count, const fc_argument *selected);

/* Computes `count` clients from `first` on. `selected` is NULL, or has a row for each of them. */
fc_status fc_map_compute(fc_map *map, const fc_batch *batch, size_t first, size_t count,
                         const fc_column *selected, fc_error *err);

/* select.c */
fc_status fc_map_start_select(fc_map *map, fc_error *err);
fc_status fc_map_shard_with_select(fc_map *map, fc_error *err); /* Whenever it asks that stage. */

/* What one batch may ask for, as far as that can be told beforehand. */
#define FC_REQUEST_BYTES (4 * FC_MIB)

/* client_state.c. Asking does not wait, and receiving fills the batch's `left_out` and `states`. */
fc_status fc_map_start_states(fc_map *map, fc_error *err);
fc_status fc_map_ask_for_states(fc_map *map, fc_batch *batch, int64_t number, fc_error *err);
fc_status fc_map_receive_states(fc_map *map, fc_batch *batch, fc_error *err);

/* How many of the batch's clients before `index` are left out. */
size_t fc_batch_left_out_before(const fc_batch *batch, size_t index);

/* The first that is left out from `index` on, or else the number of clients. */
size_t fc_batch_next_left_out(const fc_batch *batch, size_t index);

#endif

/* What the two files of the collect stage share. */
#ifndef FC_STAGES_COLLECT_H
#define FC_STAGES_COLLECT_H

#include "aggregate/aggregator.h"
#include "runner/stage.h"

typedef struct fc_collector {
    fc_scope *scope;
    fc_message saved; /* The last checkpoint committed. */

    /* The next checkpoint. It borrows from `saved` and from the buffers below. */
    fc_message next;
    bool has_news;
    int64_t spent_bytes; /* Since the last release. */
    fc_buffer listed;    /* fc_client_failure */

    /* By shard, modulo the window. Counted partials stay until their output is committed. */
    fc_message *partials;

    /* In a MapReduceForm. */
    fc_aggregator *aggregator;
    bool is_restored; /* The aggregator holds the counted shards of this round. */
    fc_loaded_value state;
    fc_buffer encoded_state, encoded_accumulator, encoded_output, latest_output;
} fc_collector;

/* collect_rounds.c: the server's part of a MapReduceForm. */
fc_status fc_collector_merge(fc_collector *collector, const fc_payload *accumulator, fc_error *err);

/* Sets next's accumulator. */
fc_status fc_collector_save_accumulator(fc_collector *collector, fc_error *err);

/* Runs `update`, and sets next's server state and latest output. *results is the round's output. */
fc_status fc_collector_update(fc_collector *collector, fc_bytes *results, fc_error *err);

#endif

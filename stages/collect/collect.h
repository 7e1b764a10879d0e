/* What the files of the collect stage share. */
#ifndef FC_STAGES_COLLECT_COLLECT_H
#define FC_STAGES_COLLECT_COLLECT_H

#include "aggregate/aggregator.h"
#include "privacy/accountant.h"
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
    size_t aggregators_step;
    bool is_restored;     /* The aggregator holds the counted shards of this exchange. */
    bool may_list_shards; /* A ShardList may stand for it. Counted partials then keep theirs. */
    bool is_listed;       /* One does in `saved`. */
    size_t merged_bytes;  /* Since it was last saved whole. */
    fc_pieces encoded_state, encoded_accumulator;
    fc_buffer encoded_output, latest_output, step_outputs;

    /* With privacy. */
    fc_accountant *accountant;
    fc_buffer ledger;

    /* The changed rows that no commit has yet linked, and the `oldest` that is to go with them. */
    fc_change_writer changes;
    int64_t oldest_link;
    bool has_freed_earlier; /* Than the exchange in which it took the run over. */
} fc_collector;

static inline fc_message *fc_collector_partial(const fc_collector *collector, int64_t shard) {
    return &collector->partials[shard % collector->scope->record->window];
}

static inline bool fc_collector_is_live(const fc_collector *collector) {
    return collector->next.checkpoint.state <= FC_RUN_RUNNING;
}

/* The run as the exchange under way sees it. */
static inline fc_run_record fc_collector_exchange(const fc_collector *collector) {
    return fc_run_in_exchange(collector->scope->record, collector->saved.round,
                              collector->next.checkpoint.cohort);
}

static inline int64_t fc_collector_shard_count(const fc_collector *collector) {
    const fc_run_record exchange = fc_collector_exchange(collector);
    return fc_run_shard_count(&exchange);
}

static inline int64_t fc_collector_round(const fc_collector *collector) {
    return fc_exchange_round(collector->scope->record, collector->saved.round);
}

static inline int64_t fc_collector_next_exchange(const fc_collector *collector) {
    return fc_exchange_after(collector->scope->record, collector->saved.round);
}

/* In a plain BroadcastForm it only passes results on, and never loads the job. */
static inline bool fc_collector_calls_job(const fc_run_record *run) {
    return run->has_fold || run->step_count > 0;
}

static inline bool fc_collector_has_fold(const fc_collector *collector) {
    return fc_exchange_has_fold(collector->scope->record, collector->saved.round);
}

static inline bool fc_collector_is_before(const fc_collector *collector) {
    return fc_exchange_is_before(collector->scope->record, collector->saved.round);
}

static inline bool fc_collector_follows(const fc_collector *collector) {
    return fc_exchange_follows(collector->scope->record, collector->saved.round);
}

/* Whether the exchange under way is the last of its round. */
static inline bool fc_collector_ends_round(const fc_collector *collector) {
    return fc_exchange_round(collector->scope->record, fc_collector_next_exchange(collector)) >
           fc_collector_round(collector);
}

static inline int64_t fc_collector_rounds_left(const fc_collector *collector) {
    return fc_run_last_round(collector->scope->record, &collector->saved.checkpoint) -
           fc_collector_round(collector);
}

/* commit.c. Makes `checkpoint` both `saved` and `next`. */
void fc_collector_adopt(fc_collector *collector, const fc_message *checkpoint);

fc_status fc_collector_write_results(fc_collector *collector, fc_bytes results, uint64_t absent,
                                     bool is_last, fc_error *err);

/* With `ends_output`, the last of their results is marked as the run's last. */
fc_status fc_collector_write_counted(fc_collector *collector, int64_t end_shard, bool ends_output,
                                     fc_error *err);

/* Commits `next`, and the output that was written since the last commit. */
fc_status fc_collector_commit(fc_collector *collector, int64_t counted_end, fc_error *err);

/* The same within a round, having first written what the shards counted since then gave. */
fc_status fc_collector_commit_progress(fc_collector *collector, fc_error *err);

/* Nothing of the last round is freed, so a run of one round can always be recorded. */
bool fc_collector_frees_round(const fc_collector *collector);
void fc_collector_spend(fc_collector *collector, const fc_payload *payloads, size_t count);
fc_status fc_collector_release(fc_collector *collector, int64_t exchange, fc_error *err);

/* takeover.c: the stage's start and pass_on. */
fc_status fc_collector_start(void *state, fc_scope *scope, fc_error *err);
fc_status fc_collector_pass_on(void *state, fc_scope *scope, const fc_message *work,
                               const fc_refusal *refusal, const char *cause, fc_error *err);

/* accumulator.c. Makes the aggregator hold the counted shards. */
fc_status fc_collector_restore(fc_collector *collector, fc_error *err);
fc_status fc_collector_merge(fc_collector *collector, const fc_payload *accumulator, fc_error *err);

/* Sets next's accumulator; to none if a merge has failed halfway. */
fc_status fc_collector_save_accumulator(fc_collector *collector, fc_error *err);

/* rounds.c. Runs `update`, and at the end of a round `stop`, and sets what follows from them in
 * `next`. Then *results is the round's output, and otherwise empty. */
fc_status fc_collector_update(fc_collector *collector, fc_bytes *results, fc_error *err);

/* At the end of a BroadcastForm that has a server_result: sets *results to it. */
fc_status fc_collector_server_result(fc_collector *collector, fc_bytes *results, fc_error *err);

/* round_output.c. Adds the output of the program's step, one row or NULL, to those of its round. */
fc_status fc_collector_add_output(fc_collector *collector, const fc_program *program,
                                  const fc_column *output, fc_bytes *results, fc_error *err);

/* privacy.c. Sets the aggregator's terms, if the program's step is private. */
fc_status fc_collector_set_terms(fc_collector *collector, const fc_program *program, fc_error *err);

/* After an update: keeps the step's new clip and, at the end of a round, adds what that has spent,
 * and stops the run if the next would pass max_epsilon. */
fc_status fc_collector_account(fc_collector *collector, const fc_program *program, fc_error *err);

/* tables.c. Applies each key's total, of the one row of `totals`, to its row. */
fc_status fc_collector_write_back(fc_collector *collector, fc_program *program,
                                  const fc_column *totals, fc_error *err);

/* Adds the rows that have changed since the last commit to next's pending changes. */
fc_status fc_collector_link_changes(fc_collector *collector, fc_error *err);

/* At the start of an exchange: frees the part of the log that is no longer needed, and begins to
 * make more of it so. */
fc_status fc_collector_compact_changes(fc_collector *collector, fc_error *err);

/* Does what a predecessor may have left undone between two exchanges. One that ended the run did
 * none of it, so a run that is extended round by round depends on this. */
fc_status fc_collector_free_earlier(fc_collector *collector, fc_error *err);

#endif

/* A run's exchanges. An exchange is one step in one round: a context goes out to a cohort, and
 * their results come back. They are numbered from 1, as if every step ran in every round from round
 * 1 on, so in a job of one step an exchange has its round's number.
 *
 * The stages' messages and the checkpoint have that number as their `round`. Only an Output, a
 * ClientFailure and a SavedState have the round that users see. */
#ifndef FC_MESSAGES_EXCHANGE_H
#define FC_MESSAGES_EXCHANGE_H

#include "messages/message.h"

static inline int64_t fc_run_step_count(const fc_run_record *run) {
    return run->step_count ? (int64_t)run->step_count : 1;
}

/* Exchange 0, in which `initialize` runs, is in round 0 and the first step. */
static inline int64_t fc_exchange_round(const fc_run_record *run, int64_t exchange) {
    return exchange > 0 ? (exchange - 1) / fc_run_step_count(run) + 1 : 0;
}

static inline size_t fc_exchange_step(const fc_run_record *run, int64_t exchange) {
    return exchange > 0 ? (size_t)((exchange - 1) % fc_run_step_count(run)) : 0;
}

static inline int64_t fc_exchange_of(const fc_run_record *run, int64_t round, size_t step) {
    return (round - 1) * fc_run_step_count(run) + (int64_t)step + 1;
}

/* Whether its step is in a `before`: it hands a value on to the next exchange, and has no output.
 */
static inline bool fc_exchange_is_before(const fc_run_record *run, int64_t exchange) {
    const size_t step = fc_exchange_step(run, exchange);
    return exchange > 0 && step + 1 < FC_MIN(run->step_count, 64) && run->before_steps >> step & 1;
}

/* Whether it takes such a value in place of the state. */
static inline bool fc_exchange_follows(const fc_run_record *run, int64_t exchange) {
    return fc_exchange_is_before(run, exchange - 1);
}

static inline bool fc_exchange_has_fold(const fc_run_record *run, int64_t exchange) {
    return run->has_fold || fc_exchange_is_before(run, exchange);
}

/* The exchange of the step whose `before` has this one; or else this one. */
static inline int64_t fc_exchange_of_owner(const fc_run_record *run, int64_t exchange) {
    while (fc_exchange_is_before(run, exchange))
        exchange++;
    return exchange;
}

/* The server's value with which the checkpoint's exchange begins. It is empty if a step before it
 * had no aggregate, and then no client takes part. */
static inline const fc_payload *fc_checkpoint_input(const fc_message *checkpoint,
                                                    const fc_run_record *run) {
    return fc_exchange_follows(run, checkpoint->round) ? &checkpoint->checkpoint.handed_on
                                                       : &checkpoint->checkpoint.server_state;
}

/* How often a step runs in the exchanges from `first` up to, but without, `end`. */
int64_t fc_exchanges_of_step(const fc_run_record *run, size_t step, int64_t first, int64_t end);

/* The next one whose step runs in its round. */
int64_t fc_exchange_after(const fc_run_record *run, int64_t exchange);
int64_t fc_run_first_exchange(const fc_run_record *run);

/* As far as the checkpoint knows of extensions. `stop` may end the run before it. */
int64_t fc_run_last_round(const fc_run_record *run, const fc_checkpoint *checkpoint);

/* Whether all that a recording needs is still there when the run has reached `exchange`. */
bool fc_run_is_recordable(const fc_run_record *run, int64_t last_round, int64_t exchange);

/* The last round that a job of so many steps may reach. */
static inline int64_t fc_most_rounds(int64_t steps) {
    return steps > 1 ? FC_MAX_ROUNDS / steps - 1 : FC_MAX_ROUNDS;
}

static inline double fc_run_sample_rate(const fc_run_record *run) {
    double rate;
    memcpy(&rate, &run->sample_rate, sizeof rate);
    return rate;
}

/* Whether the size of the cohort differs from round to round. `cohort` is then only a typical one.
 */
static inline bool fc_run_cohort_varies(const fc_run_record *run) {
    return run->sample_rate != 0 || run->cohorts.size > 0;
}

/* Whether tasks list their clients. */
static inline bool fc_run_is_sampled(const fc_run_record *run) {
    return run->cohort < run->population || fc_run_cohort_varies(run);
}

/* Whether its step has `privacy`. Its clients that fail count as zero, and no output lists them. */
static inline bool fc_exchange_is_noised(const fc_run_record *run, int64_t exchange) {
    return run->noised_steps >> fc_exchange_step(run, exchange) % 64 & 1;
}

/* The steps whose clients are drawn by --sample-rate, a bit for each. */
uint64_t fc_run_steps_at_sample_rate(const fc_run_record *run);

/* What has been spent, given the `ledger` of a checkpoint or a task. */
static inline fc_bytes fc_run_ledger(const fc_run_record *run, fc_bytes later) {
    return later.size ? later : run->ledger;
}

/* The run as one exchange sees it: with its step's clients, shards and way with failures, and with
 * `cohort` as the size of its cohort if that varies. It borrows from `run`. */
fc_run_record fc_run_in_exchange(const fc_run_record *run, int64_t exchange, int64_t cohort);

/* The shards of the exchange that a checkpoint is in. While the size of its cohort is unknown, none
 * has been counted, and this is 1. */
int64_t fc_checkpoint_shard_count(const fc_message *checkpoint, const fc_run_record *run);

/* The stored lines of --cohorts, as if they were clients of the type int64[?]. */
fc_run_record fc_run_cohort_lines(const fc_run_record *run);

#endif

#include "messages/exchange.h"

/* The search ends within a round or two, unless the record lacks a step that always runs. */
int64_t fc_exchange_after(const fc_run_record *run, int64_t exchange) {
    for (size_t left = run->step_count; left > 0; left--, exchange++) {
        const int64_t every = run->steps[fc_exchange_step(run, exchange + 1)].every;
        if (fc_exchange_round(run, exchange + 1) % every == 0) break;
    }
    return exchange + 1;
}

static int64_t runs_before(const fc_run_record *run, size_t step, int64_t exchange) {
    const int64_t rounds =
        fc_exchange_round(run, exchange) - (step >= fc_exchange_step(run, exchange));
    return rounds / (run->step_count ? run->steps[step].every : 1);
}

int64_t fc_exchanges_of_step(const fc_run_record *run, size_t step, int64_t first, int64_t end) {
    return FC_MAX(0, runs_before(run, step, end) - runs_before(run, step, first));
}

int64_t fc_run_first_exchange(const fc_run_record *run) {
    return fc_exchange_after(run, run->rounds_before * fc_run_step_count(run));
}

int64_t fc_run_last_round(const fc_run_record *run, const fc_checkpoint *checkpoint) {
    return FC_MAX(run->rounds_before + run->rounds, checkpoint->last_round);
}

bool fc_run_is_recordable(const fc_run_record *run, int64_t last_round, int64_t exchange) {
    return run->keeps_rounds || last_round - run->rounds_before <= 1 ||
           exchange <= fc_run_first_exchange(run);
}

/* A private step always does. Its skipped clients pass to and from the others of its `before`. */
static bool skips_failures(const fc_run_record *run, int64_t exchange) {
    int64_t each = fc_exchange_of_owner(run, exchange);
    while (!fc_exchange_is_noised(run, each) && fc_exchange_follows(run, each))
        each--;
    return run->skips_failures || fc_exchange_is_noised(run, each);
}

fc_run_record fc_run_in_exchange(const fc_run_record *run, int64_t exchange, int64_t cohort) {
    fc_run_record view = *run;
    view.skips_failures = skips_failures(run, exchange);
    if (fc_run_cohort_varies(run)) view.cohort = FC_MIN(cohort, run->population);
    if (run->step_count == 0) return view;
    const fc_step_record *step = &run->steps[fc_exchange_step(run, exchange)];
    view.shard_size = step->shard_size;
    view.max_key = step->max_key;
    view.data_type = step->data_type;
    if (step->index.size == 0) return view;
    view.population = view.cohort = step->population;
    view.index = step->index;
    view.data_name = step->data_name;
    view.data_nonce = step->data_nonce;
    view.sample_rate = 0;
    view.cohorts = (fc_payload){0};
    return view;
}

int64_t fc_checkpoint_shard_count(const fc_message *checkpoint, const fc_run_record *run) {
    const fc_run_record view =
        fc_run_in_exchange(run, checkpoint->round, checkpoint->checkpoint.cohort);
    return fc_run_shard_count(&view);
}

fc_run_record fc_run_cohort_lines(const fc_run_record *run) {
    return (fc_run_record){
        .population = run->cohort_lines, .cohort = run->cohort_lines, .index = run->cohorts};
}

uint64_t fc_run_steps_at_sample_rate(const fc_run_record *run) {
    uint64_t steps = 0;
    for (size_t step = 0; step < FC_MIN((size_t)fc_run_step_count(run), 64); step++) {
        if (fc_run_in_exchange(run, fc_exchange_of(run, 1, step), 0).sample_rate)
            steps |= UINT64_C(1) << step;
    }
    return steps;
}

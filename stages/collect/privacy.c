/* The collector's part in private steps: the terms of their noise, and the account of it. */
#include "stages/collect/collect.h"

#include "job/privacy.h"

#include <float.h>
#include <math.h>

static fc_status load_ledger(const fc_collector *collector, fc_ledger *ledger, fc_error *err) {
    const fc_bytes text =
        fc_run_ledger(collector->scope->record, collector->saved.checkpoint.ledger);
    return fc_ledger_parse(text, ledger, err) == FC_OK ? FC_OK : FC_ERR_CORRUPT;
}

/* It must not depend on who took part. */
static double expected_clients(const fc_collector *collector, const fc_privacy_spec *privacy) {
    if (privacy->expected_clients > 0) return privacy->expected_clients;
    const fc_run_record *record = collector->scope->record;
    const fc_run_record run = fc_run_in_exchange(record, collector->saved.round, record->cohort);
    const double clients =
        run.sample_rate ? fc_run_sample_rate(&run) * (double)run.population : (double)run.cohort;
    return clients > 0 ? clients : 1;
}

fc_status fc_collector_set_terms(fc_collector *collector, const fc_program *program,
                                 fc_error *err) {
    const fc_step *step = fc_program_step(program);
    if (!fc_step_privacy(step)) return FC_OK;
    fc_ledger ledger;
    const fc_status status = load_ledger(collector, &ledger, err);
    *fc_aggregator_terms(collector->aggregator) = (fc_privacy_terms){
        .clip = fc_step_clip(step, &ledger),
        .expected_clients = expected_clients(collector, step->fold->privacy),
        .selection_delta = fc_step_selection_delta(step, program->round, &ledger)};
    fc_ledger_free(&ledger);
    return status;
}

static double spend_round(fc_collector *collector, const fc_job *job, int64_t round,
                          fc_ledger *ledger) {
    const fc_run_record *run = collector->scope->record;
    if (!collector->accountant) collector->accountant = fc_accountant_new();
    fc_job_spend_round(job,
                       (fc_sampling){fc_run_steps_at_sample_rate(run), fc_run_sample_rate(run)},
                       round, ledger);
    return fmin(fc_ledger_epsilon(ledger, collector->accountant, fc_job_delta(job)), DBL_MAX);
}

fc_status fc_collector_account(fc_collector *collector, const fc_program *program, fc_error *err) {
    const fc_step *step = fc_program_step(program);
    if (!fc_job_private_steps(program->job)) return FC_OK;
    fc_checkpoint *next = &collector->next.checkpoint;
    fc_ledger ledger;
    const fc_status status = load_ledger(collector, &ledger, err);
    if (status != FC_OK) goto done;

    if (fc_step_privacy(step) && step->fold->privacy->is_adaptive)
        fc_step_set_clip(step, fc_aggregator_terms(collector->aggregator)->next_clip, &ledger);
    const bool ends_round = fc_collector_ends_round(collector);
    if (ends_round)
        next->epsilon =
            fmax(next->epsilon, spend_round(collector, program->job, program->round, &ledger));
    collector->ledger.size = 0;
    fc_ledger_write(&ledger, &collector->ledger);
    next->ledger = fc_buffer_bytes(&collector->ledger);

    const double most = fc_job_max_epsilon(program->job);
    if (ends_round && !next->is_stopped && isfinite(most))
        next->is_stopped = next->is_spent =
            spend_round(collector, program->job, program->round + 1, &ledger) > most;
done:
    fc_ledger_free(&ledger);
    return status;
}

#include "client/privacy.h"

#include "formats/ledger_file.h"
#include "formats/value_file.h"
#include "job/privacy.h"
#include "messages/exchange.h"

#include <inttypes.h>
#include <math.h>

static fc_sampling sampling_of(const fc_run_record *run) {
    return (fc_sampling){fc_run_steps_at_sample_rate(run), fc_run_sample_rate(run)};
}

/* A state that tells its round and no privacy was saved by a job without any. */
static fc_status find_spent_on_state(const fc_submission *submission, const fc_run_record *run,
                                     fc_ledger *ledger, fc_error *err) {
    const char *path = submission->server ? NULL : submission->server_path;
    fc_state_place place = {0};
    if (!path && submission->ledger) fc_buffer_append_text(&place.ledger, submission->ledger);
    fc_status status = path ? fc_value_file_read_place(path, &place, err) : FC_OK;
    if (status == FC_OK)
        status = fc_wrap(err, fc_ledger_parse(fc_buffer_bytes(&place.ledger), ledger, err), "%s",
                         path ? path : "the ledger");
    const bool is_told = place.is_known || place.ledger.size > 0;
    fc_buffer_free(&place.ledger);
    if (status != FC_OK || is_told || !run->noised_steps) return status;
    if (run->rounds_before == 0) {
        if (path)
            fc_remark(submission->remarks,
                      "%s brings no record of spent privacy, so it counts as public", path);
        return FC_OK;
    }
    const fc_sampling sampling = sampling_of(run);
    for (int64_t round = 1; round <= run->rounds_before; round++)
        fc_job_spend_round(submission->job, sampling, round, ledger);
    fc_remark(submission->remarks,
              "the epsilon counts the %" PRId64 " rounds before --first-round as if this job had "
              "run them, at this --sample-rate",
              run->rounds_before);
    return FC_OK;
}

static fc_status include_spent_on_db(const char *path, fc_ledger *ledger, fc_error *err) {
    fc_buffer text = {0};
    fc_ledger spent = {0};
    fc_status status = fc_ledger_file_read(path, &text, err);
    if (status == FC_OK)
        status = fc_wrap(err, fc_ledger_parse(fc_buffer_bytes(&text), &spent, err), "%s", path);
    if (status == FC_OK) fc_ledger_include(ledger, &spent);
    fc_ledger_free(&spent);
    fc_buffer_free(&text);
    return status;
}

static fc_status check_first_round(const fc_submission *submission, const fc_run_record *run,
                                   fc_ledger *ledger, fc_error *err) {
    const fc_job *job = submission->job;
    fc_accountant *accountant = fc_accountant_new();
    const double delta = fc_job_delta(job), spent = fc_ledger_epsilon(ledger, accountant, delta);
    const bool leaves_delta = ledger->selection_delta <= delta / 2;
    fc_job_spend_round(job, sampling_of(run), run->rounds_before + 1, ledger);
    const double first = fc_ledger_epsilon(ledger, accountant, delta);
    fc_accountant_free(accountant);
    if (!leaves_delta)
        return fc_fail(err, FC_ERR_INPUT,
                       "privacy: the keys of earlier runs were selected under a larger delta than "
                       "%g; go on with theirs",
                       delta);
    if (first > fc_job_max_epsilon(job))
        return fc_fail(err, FC_ERR_INPUT,
                       "privacy: the first round would take epsilon from %g to %g, and "
                       "max_epsilon is %g; `fedcast epsilon` finds the noise for a target",
                       spent, first, fc_job_max_epsilon(job));
    if (spent > 0) fc_remark(submission->remarks, "epsilon goes on from %g", spent);
    return FC_OK;
}

static bool shares_sample_with_plain_step(const fc_run_record *run) {
    const uint64_t sampled = fc_run_steps_at_sample_rate(run);
    return sampled & run->noised_steps && sampled & ~run->noised_steps;
}

static void remark_on_cover(const fc_submission *submission, const fc_run_record *run) {
    if (submission->cohort > 0 || submission->cohorts_path)
        fc_remark(submission->remarks,
                  "%s is not secret, so the epsilon is that of every client in every round; only "
                  "--sample-rate lowers it, or hides who is among the clients",
                  submission->cohorts_path ? "--cohorts" : "--cohort");
    fc_buffer uncovered = {0};
    fc_job_describe_uncovered(submission->job, &uncovered);
    if (shares_sample_with_plain_step(run))
        fc_buffer_append_text(&uncovered,
                              ". A plain step also shows who is in the sample, so the epsilon does "
                              "not hold for its readers: give it --clients-of");
    if (uncovered.size) fc_remark(submission->remarks, "%s", fc_buffer_text(&uncovered));
    fc_buffer_free(&uncovered);
}

fc_status fc_privacy_begin(const fc_submission *submission, fc_run_record *run, fc_buffer *text,
                           fc_error *err) {
    run->noised_steps = fc_job_private_steps(submission->job);
    if (!run->has_fold) return FC_OK;
    fc_ledger ledger = {0};
    fc_status status = find_spent_on_state(submission, run, &ledger, err);
    if (status == FC_OK && submission->db_path)
        status = include_spent_on_db(submission->db_path, &ledger, err);
    if (status != FC_OK) goto done;
    if (ledger.event_count > 0) fc_ledger_write(&ledger, text);
    run->ledger = fc_buffer_bytes(text);
    if (!run->noised_steps) goto done;
    status = check_first_round(submission, run, &ledger, err);
    if (status == FC_OK) remark_on_cover(submission, run);
done:
    fc_ledger_free(&ledger);
    return status;
}

fc_status fc_privacy_write_spent(const fc_run_entry *entry, const fc_job *job, fc_buffer *out,
                                 fc_error *err) {
    const fc_run_record *run = &entry->run.record;
    if (!run->noised_steps) {
        fc_buffer_append(out, run->ledger.data, run->ledger.size);
        return FC_OK;
    }
    const int64_t exchange = entry->checkpoint.round, round = fc_exchange_round(run, exchange);
    fc_ledger ledger;
    const fc_status status =
        fc_ledger_parse(fc_run_ledger(run, entry->checkpoint.checkpoint.ledger), &ledger, err);
    const bool has_failed =
        fc_run_entry_state(entry) == FC_RUN_FAILED && fc_exchange_is_noised(run, exchange);
    if (has_failed || exchange > fc_exchange_after(run, (round - 1) * fc_run_step_count(run)))
        fc_job_spend_round(job, sampling_of(run), round, &ledger);
    if (status == FC_OK) fc_ledger_write(&ledger, out);
    fc_ledger_free(&ledger);
    return status;
}

void fc_privacy_remark_on_end(const fc_run_entry *entry, fc_remarks remarks) {
    const fc_run_record *run = &entry->run.record;
    const fc_checkpoint *end = &entry->checkpoint.checkpoint;
    if (!run->noised_steps) return;
    if (end->is_spent)
        fc_remark(remarks,
                  "epsilon is %g after round %" PRId64 ", and another would pass max_epsilon",
                  end->epsilon, run->rounds_before + fc_run_entry_rounds_done(entry));
    if (end->failure_count > 0)
        fc_remark(
            remarks,
            "clients failed, and counted as zero if their step is private; the first cause: %.*s",
            (int)end->failures[0].cause.size, (const char *)end->failures[0].cause.data);
}

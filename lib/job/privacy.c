#include "job/privacy.h"

#include <math.h>

uint64_t fc_job_private_steps(const fc_job *job) {
    uint64_t steps = 0;
    for (size_t i = 0; i < job->step_count; i++)
        steps |= (uint64_t)(fc_step_privacy(&job->steps[i]) != NULL) << i;
    return steps;
}

double fc_job_delta(const fc_job *job) {
    return fc_step_privacy(&job->steps[__builtin_ctzll(fc_job_private_steps(job))])->delta;
}

double fc_job_max_epsilon(const fc_job *job) {
    double least = INFINITY;
    for (size_t i = 0; i < job->step_count; i++) {
        const fc_privacy_spec *privacy = fc_step_privacy(&job->steps[i]);
        if (privacy && privacy->max_epsilon > 0) least = fmin(least, privacy->max_epsilon);
    }
    return least;
}

double fc_step_clip(const fc_step *step, const fc_ledger *ledger) {
    const fc_privacy_spec *privacy = fc_step_privacy(step);
    if (!privacy->is_adaptive) return privacy->clip;
    return fc_ledger_clip(ledger, step->part_names[FC_PART_CLIENT], privacy->clip);
}

void fc_step_set_clip(const fc_step *step, double clip, fc_ledger *ledger) {
    fc_ledger_set_clip(ledger, step->part_names[FC_PART_CLIENT], clip);
}

static const fc_privacy_spec *privacy_in_round(const fc_step *step, int64_t round) {
    return round % step->every == 0 ? fc_step_privacy(step) : NULL;
}

/* Two Gaussian releases from the same clients are as private as one with this multiplier. */
static double join(double a, double b) {
    if (a == 0) return b;
    const double less = fmin(a, b), ratio = less / fmax(a, b);
    return less / sqrt(1 + ratio * ratio);
}

/* Steps that share a sample are one release from it: a client is in all of them or in none. */
void fc_job_spend_round(const fc_job *job, fc_sampling sampling, int64_t round, fc_ledger *ledger) {
    double sampled = 0, unsampled = 0;
    for (size_t i = 0; i < job->step_count; i++) {
        const fc_privacy_spec *privacy = privacy_in_round(&job->steps[i], round);
        if (!privacy) continue;
        double *multiplier = sampling.steps >> i & 1 ? &sampled : &unsampled;
        *multiplier = join(*multiplier, privacy->noise_multiplier);
        if (!privacy->max_keys) continue;
        *multiplier = join(*multiplier, privacy->noise_multiplier); /* The keys' counts. */
        fc_ledger_select(ledger, privacy->delta);
    }
    if (sampled > 0) fc_ledger_spend(ledger, sampled, sampling.rate);
    if (unsampled > 0) fc_ledger_spend(ledger, unsampled, 1);
}

double fc_step_selection_delta(const fc_step *step, int64_t round, const fc_ledger *ledger) {
    fc_ledger trial = {.selections = ledger->selections};
    for (const fc_step *earlier = step->job->steps; earlier < step; earlier++) {
        const fc_privacy_spec *privacy = privacy_in_round(earlier, round);
        trial.selections += privacy && privacy->max_keys;
    }
    return fc_ledger_select(&trial, fc_step_privacy(step)->delta);
}

void fc_job_describe_uncovered(const fc_job *job, fc_buffer *out) {
    size_t count = 0;
    for (const fc_step *step = job->steps; step < job->steps + job->step_count; step++) {
        if (fc_step_privacy(step) || !step->parts[FC_PART_CLIENT]) continue;
        fc_buffer_append_text(out, count++ ? ", " : "the epsilon does not cover the output of ");
        fc_buffer_append_text(out, step->name ? step->name : step->part_names[FC_PART_CLIENT]);
    }
    if (count == 0) return;
    fc_buffer_printf(out,
                     ", which %s no \"privacy\"; nor the state and all later outputs, if %s "
                     "anything of its clients there",
                     count == 1 ? "has" : "have",
                     count == 1 ? "that step puts" : "one of them puts");
}

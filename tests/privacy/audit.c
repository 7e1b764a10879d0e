/* Audits the private mechanism from outside: runs a job with and without one client, the canary,
 * and tries to tell the two apart better than the job's own epsilon allows.
 *
 * The canary's update is far beyond the clip, and changes its sign in every round. A trial is two
 * rounds, so that noise which repeats would cancel. The jobs have a large delta, because a thousand
 * trials say nothing about rare events. */
#include "base/memory.h"

#include <fedcast/run.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { THRESHOLDS = 9, GUESSES = THRESHOLDS + 2 };

static const double DELTA = 0.1; /* The jobs'. */
static const double RISK = 1e-5; /* That one bound on a probability is wrong. */

typedef struct audit {
    const char *name, *job;
    int others; /* The clients beside the canary, whose updates are zero. */
    double sample_rate;
    int trials;
} audit;

static const audit audits[] = {
    {"sum", FC_AUDIT_FOLDER "/sum.json", 1, 0, 1000},
    {"sampled", FC_AUDIT_FOLDER "/sum.json", 1, 0.24, 1000},
    {"keys", FC_AUDIT_FOLDER "/keys.json", 40, 0, 200},
};

typedef struct tally {
    double claimed;    /* The epsilon of the first trial. */
    double odd_round;  /* The last one's total, along the canary's update. */
    int hits[GUESSES]; /* The trials in which each way of guessing said that the canary is there. */
    int64_t rounds;
} tally;

static double number(const fc_value *output, size_t field) {
    return *(const double *)fc_tensor_data(fc_value_tensor(fc_value_child(output, field)));
}

static bool guess(const fc_outcome *outcome, void *context) {
    tally *seen = context;
    const double along = number(outcome->value, 0);
    if (++seen->rounds == 2) seen->claimed = *outcome->epsilon;
    if (seen->rounds % 2 == 1) {
        seen->odd_round = along;
        return true;
    }
    /* The difference is the likelihood ratio's statistic. */
    const double difference = seen->odd_round - along;
    for (int i = 0; i < THRESHOLDS; i++)
        seen->hits[i] += difference > i - 2;
    seen->hits[THRESHOLDS] += fabs(difference) > 1e-3;
    seen->hits[THRESHOLDS + 1] += number(outcome->value, 1) > 0;
    return true;
}

static fc_status add_client(fc_run *run, const char *id, double size, fc_error *err) {
    fc_tensor *tensor = NULL;
    fc_value *data = NULL;
    fc_status status = fc_tensor_new(FC_FLOAT64, NULL, 0, &tensor, err);
    if (status != FC_OK) return status;
    *(double *)fc_tensor_mutable_data(tensor) = size;
    status = fc_value_take_tensor(&tensor, &data, err);
    if (status == FC_OK) status = fc_run_add_client(run, id, data, err);
    fc_value_free(data);
    return status;
}

static fc_status observe(const audit *plan, bool has_canary, tally *seen, fc_error *err) {
    fc_job *job = NULL;
    fc_status status = fc_job_load(plan->job, &job, err);
    if (status != FC_OK) return status;
    fc_run *run = fc_run_new(job);
    fc_run_set_key_file(run, FC_AUDIT_FOLDER "/key");
    fc_run_set_rounds(run, 2 * (int64_t)plan->trials);
    fc_run_set_sample_rate(run, plan->sample_rate);
    fc_run_set_workers(run, 1);
    for (int i = 0; status == FC_OK && i < plan->others + has_canary; i++) {
        char id[16];
        snprintf(id, sizeof id, "%d", i);
        status = add_client(run, id, i == plan->others ? 1000 : 0, err);
    }
    if (status == FC_OK) status = fc_run_execute(run, guess, seen, err);
    fc_run_free(run);
    fc_job_free(job);
    return status;
}

/* The probability, between the share of hits and `far`, past which Chernoff's bound rules it out.
 */
static double confidence_bound(int hits, int trials, double far) {
    const double share = (double)hits / trials;
    double near = share;
    for (int i = 0; i < 40 && share != far; i++) {
        const double p = (near + far) / 2;
        const double divergence = (hits > 0 ? share * log(share / p) : 0) +
                                  (hits < trials ? (1 - share) * log((1 - share) / (1 - p)) : 0);
        *(trials * divergence > -log(RISK) ? &far : &near) = p;
    }
    return far;
}

/* Privacy promises that P[event] <= exp(epsilon) P'[event] + delta. */
static double least_epsilon(int hits, int neighbours_hits, int trials) {
    const double ratio =
        (confidence_bound(hits, trials, 0) - DELTA) / confidence_bound(neighbours_hits, trials, 1);
    return log(fmax(ratio, 1));
}

static int run_audit(const audit *plan) {
    tally with = {0}, without = {0};
    fc_error err;
    if (observe(plan, true, &with, &err) != FC_OK ||
        observe(plan, false, &without, &err) != FC_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 2;
    }
    if (with.rounds + without.rounds != 4 * (int64_t)plan->trials) return 2;
    const int trials = plan->trials;
    double found = 0;
    for (int i = 0; i < GUESSES; i++) {
        found = fmax(found, least_epsilon(with.hits[i], without.hits[i], trials));
        found = fmax(found, least_epsilon(trials - without.hits[i], trials - with.hits[i], trials));
    }
    printf("%s %s: epsilon is at least %.3f, and is claimed to be at most %.3f\n", plan->name,
           found > with.claimed ? "LEAKS" : "holds", found, with.claimed);
    return found > with.claimed;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 2 && i < FC_COUNT_OF(audits); i++) {
        if (strcmp(argv[1], audits[i].name) == 0) return run_audit(&audits[i]);
    }
    fputs("usage: privacy_audit sum|sampled|keys\n", stderr);
    return 2;
}

/* The `privacy` of a job's steps, and what a round of them spends. */
#ifndef FC_JOB_PRIVACY_H
#define FC_JOB_PRIVACY_H

#include "job/job.h"
#include "privacy/ledger.h"

/* The members are those of the job file; one that is left out is 0. */
struct fc_privacy_spec {
    double clip, noise_multiplier, delta, max_epsilon, expected_clients;
    int64_t max_keys;
    bool is_adaptive;
    double quantile, learning_rate;
};

static inline const fc_privacy_spec *fc_step_privacy(const fc_step *step) {
    return step->fold ? step->fold->privacy : NULL;
}

/* A bit for each private step, from the lowest. */
uint64_t fc_job_private_steps(const fc_job *job);

/* For a job with private steps: their one delta, and the least of their max_epsilon or infinity. */
double fc_job_delta(const fc_job *job);
double fc_job_max_epsilon(const fc_job *job);

/* The clip with which a private step is to run next, and where a ledger keeps that. */
double fc_step_clip(const fc_step *step, const fc_ledger *ledger);
void fc_step_set_clip(const fc_step *step, double clip, fc_ledger *ledger);

/* The steps that share each round's secret sample, a bit for each, and a client's chance in it. */
typedef struct fc_sampling {
    uint64_t steps;
    double rate;
} fc_sampling;

/* Adds the noisy releases of a round's private steps, and their selections of keys. */
void fc_job_spend_round(const fc_job *job, fc_sampling sampling, int64_t round, fc_ledger *ledger);

/* What one step's selection of keys may take of delta, in the round that follows `ledger`. */
double fc_step_selection_delta(const fc_step *step, int64_t round, const fc_ledger *ledger);

/* Appends, for people, what the epsilon of a job with private steps does not cover, if anything. */
void fc_job_describe_uncovered(const fc_job *job, fc_buffer *out);

/* For this layer. `object` is the member "privacy" of a step whose aggregate has been read. */
struct json_t;
fc_status fc_privacy_from_json(struct json_t *object, fc_fold_spec *fold, fc_error *err);
struct json_t *fc_privacy_to_json(const fc_privacy_spec *privacy);
fc_status fc_job_check_privacy(const fc_job *job, fc_error *err); /* Once it has its types. */

#endif

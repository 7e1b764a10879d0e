/* Reads, writes and checks the member "privacy" of a step. */
#include "job/privacy.h"

#include "job/check.h"
#include "job/members.h"
#include "types/brief.h"
#include "types/dtype.h"

#include <math.h>

#define MOST_NOISE_MULTIPLIER 1000.0
#define MOST_KEYS (1 << 20)

/* As in TFF. */
#define USUAL_QUANTILE 0.5
#define USUAL_LEARNING_RATE 0.2

typedef struct number_rule {
    const char *key;
    double *value;
    bool is_required;
    double least, most;
    const char *range;
} number_rule;

static fc_status read_numbers(json_t *object, const number_rule *rules, size_t count,
                              fc_error *err) {
    for (const number_rule *rule = rules; rule < rules + count; rule++) {
        const json_t *member = json_object_get(object, rule->key);
        if (!member && rule->is_required)
            return fc_fail(err, FC_ERR_INPUT, "\"%s\" is missing", rule->key);
        if (!member) continue;
        *rule->value = json_number_value(member);
        if (!json_is_number(member) || *rule->value < rule->least || *rule->value > rule->most)
            return fc_fail(err, FC_ERR_INPUT, "\"%s\" must be a number %s", rule->key, rule->range);
    }
    return FC_OK;
}

static fc_status read_adaptive_clip(json_t *object, fc_privacy_spec *privacy, fc_error *err) {
    static const char *const keys[] = {"quantile", "learning_rate"};
    if (!object || json_is_false(object)) return FC_OK;
    privacy->is_adaptive = true;
    privacy->quantile = USUAL_QUANTILE;
    privacy->learning_rate = USUAL_LEARNING_RATE;
    if (json_is_true(object)) return FC_OK;
    const number_rule rules[] = {
        {"quantile", &privacy->quantile, false, 0, 1, "from 0 to 1"},
        {"learning_rate", &privacy->learning_rate, false, 1e-9, 10, "above 0, and at most 10"}};
    const fc_status status = fc_members_check(object, keys, FC_COUNT_OF(keys), err);
    return status == FC_OK ? read_numbers(object, rules, FC_COUNT_OF(rules), err) : status;
}

static fc_status read_max_keys(const json_t *member, fc_fold_spec *fold, fc_error *err) {
    if (fold->aggregate != FC_AGGREGATE_SUM_BY_KEY)
        return member ? fc_fail(err, FC_ERR_INPUT, "only sum_by_key has \"max_keys\"") : FC_OK;
    if (!member)
        return fc_fail(err, FC_ERR_INPUT,
                       "\"max_keys\" is missing: sum_by_key needs the most keys that one client "
                       "may touch");
    fold->privacy->max_keys = json_integer_value(member);
    if (fold->privacy->max_keys >= 1 && fold->privacy->max_keys <= MOST_KEYS) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "\"max_keys\" must be an integer from 1 to %d", MOST_KEYS);
}

static fc_status check_aggregate(const fc_fold_spec *fold, fc_error *err) {
    if (fold->aggregate != FC_AGGREGATE_SUM && fold->aggregate != FC_AGGREGATE_MEAN &&
        fold->aggregate != FC_AGGREGATE_SUM_BY_KEY)
        return fc_fail(err, FC_ERR_INPUT, "it needs the aggregate sum, mean or sum_by_key");
    if (fold->is_unchecked)
        return fc_fail(err, FC_ERR_INPUT, "it does not go with an unchecked sum");
    if (!fold->has_secure_sums) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "it does not go with secure sums, which would be exact");
}

fc_status fc_privacy_from_json(json_t *object, fc_fold_spec *fold, fc_error *err) {
    static const char *const keys[] = {"clip",         "noise_multiplier", "delta",
                                       "max_epsilon",  "max_keys",         "expected_clients",
                                       "adaptive_clip"};
    fc_privacy_spec *privacy = fold->privacy = fc_alloc(1, sizeof *privacy);
    const number_rule rules[] = {
        {"clip", &privacy->clip, true, FC_LEAST_CLIP, FC_MOST_CLIP, "from 1e-30 to 1e30"},
        {"noise_multiplier", &privacy->noise_multiplier, true, 1e-30, MOST_NOISE_MULTIPLIER,
         "above 0, and at most 1000"},
        {"delta", &privacy->delta, true, 1e-100, nextafter(1, 0), "between 0 and 1, such as 1e-6"},
        {"max_epsilon", &privacy->max_epsilon, false, 1e-30, INFINITY, "above 0"},
        {"expected_clients", &privacy->expected_clients, false, 1e-9, 1e18, "above 0"}};
    fc_status status = fc_members_check(object, keys, FC_COUNT_OF(keys), err);
    if (status == FC_OK) status = check_aggregate(fold, err);
    if (status == FC_OK) status = read_numbers(object, rules, FC_COUNT_OF(rules), err);
    if (status == FC_OK) status = read_max_keys(json_object_get(object, "max_keys"), fold, err);
    if (status != FC_OK) return status;
    return fc_wrap(err, read_adaptive_clip(json_object_get(object, "adaptive_clip"), privacy, err),
                   "adaptive_clip");
}

json_t *fc_privacy_to_json(const fc_privacy_spec *privacy) {
    json_t *adaptive = privacy->is_adaptive ? json_pack("{sf sf}", "quantile", privacy->quantile,
                                                        "learning_rate", privacy->learning_rate)
                                            : NULL;
    return json_pack("{sf sf sf so* so* so* so*}", "clip", privacy->clip, "noise_multiplier",
                     privacy->noise_multiplier, "delta", privacy->delta, "max_epsilon",
                     privacy->max_epsilon > 0 ? json_real(privacy->max_epsilon) : NULL, "max_keys",
                     privacy->max_keys ? json_integer(privacy->max_keys) : NULL, "expected_clients",
                     privacy->expected_clients > 0 ? json_real(privacy->expected_clients) : NULL,
                     "adaptive_clip", adaptive);
}

static bool has_fixed_shape(const fc_type *tensor) {
    if (fc_type_rank(tensor) == FC_UNKNOWN_RANK) return false;
    for (size_t i = 0; i < fc_type_rank(tensor); i++) {
        if (fc_type_dims(tensor)[i] < 0) return false;
    }
    return true;
}

static fc_status check_tensors(const fc_type *type, const char *owner, fc_error *err) {
    if (fc_type_kind_of(type) != FC_TYPE_TENSOR) {
        fc_status status = FC_OK;
        for (size_t i = 0; status == FC_OK && i < fc_type_child_count(type); i++)
            status = check_tensors(fc_type_child(type, i), owner, err);
        return status;
    }
    if (fc_dtype_class_of(fc_type_dtype(type)) == FC_CLASS_COMPLEX)
        return fc_fail(err, FC_ERR_INPUT, "privacy: %s gives %s, but only real numbers get noise",
                       owner, fc_type_brief(type).text);
    if (has_fixed_shape(type)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "privacy: %s gives %s, whose shape would show in the total; state its size",
                   owner, fc_type_brief(type).text);
}

fc_status fc_job_check_privacy(const fc_job *job, fc_error *err) {
    for (const fc_step *step = job->steps; step < job->steps + job->step_count; step++) {
        const fc_privacy_spec *privacy = fc_step_privacy(step);
        if (!privacy) continue;
        if (!fc_job_has_rounds(job))
            return fc_fail(err, FC_ERR_INPUT,
                           "privacy: a broadcast job shows each client's own result");
        if (privacy->delta != fc_job_delta(job))
            return fc_fail(err, FC_ERR_INPUT,
                           "privacy: a job has one epsilon, so its steps need one delta, not %g "
                           "and %g",
                           fc_job_delta(job), privacy->delta);
        const fc_status status =
            check_tensors(step->result_type, step->part_names[FC_PART_CLIENT], err);
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

#include "model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static fc_in member(fc_in state, const char *name) {
    return fc_in_field(fc_in_field(state, "model"), name);
}

static double number(fc_in in) {
    return fc_in_float64(in).data[0];
}

static void set_number(fc_out out, const char *field, double value) {
    fc_out_float64(fc_out_field(out, field)).data[0] = value;
}

static float *write_model(fc_out state, float rate, double target, double accuracy) {
    const fc_out model = fc_out_field(state, "model");
    fc_out_float32(fc_out_field(model, "rate")).data[0] = rate;
    set_number(model, "target", target);
    set_number(model, "accuracy", accuracy);
    return fc_out_float32(fc_out_field(model, "weights")).data;
}

double model_setting(fc_call *call, const char *name, double otherwise) {
    const char *text = getenv(name);
    if (!text || !*text) return otherwise;
    char *rest;
    const double value = strtod(text, &rest);
    if (*rest || !isfinite(value) || value <= 0)
        fc_call_fail(call, "%s must be a positive number", name);
    return value;
}

void model_initialize(fc_out state) {
    const double rate = model_setting(state.call, "FEDAVG_RATE", 0.1);
    const double target = model_setting(state.call, "FEDAVG_TARGET", 1);
    if (target > 1) fc_call_fail(state.call, "FEDAVG_TARGET must be at most 1, as in 0.97");
    network_initialize(fc_call_seed(state.call), write_model(state, (float)rate, target, 0));
}

const float *model_weights(fc_in state) {
    return fc_in_float32(member(state, "weights")).data;
}

float model_rate(fc_in state) {
    return fc_in_float32(member(state, "rate")).data[0];
}

float *model_renew(fc_in state, fc_out next) {
    return write_model(next, model_rate(state), number(member(state, "target")),
                       number(member(state, "accuracy")));
}

double model_train(fc_in state, image_set set, const float *correction, float *weights) {
    size_t *order = fc_call_scratch(state.call, set.count, sizeof *order);
    memcpy(weights, model_weights(state), NETWORK_WEIGHTS * sizeof *weights);
    const uint64_t seed = fc_call_seed(state.call);
    return network_train(set, model_rate(state), correction, seed, order, weights).loss;
}

/* Counts, not means, so that the accuracy is held against the target exactly. */
FC_EXPORT(score);
void score(fc_in in, fc_out out) {
    const image_set set = client_images(fc_in_field_at(in, 0));
    const network_score means = network_evaluate(model_weights(fc_in_field_at(in, 1)), set);
    set_number(out, "images", (double)set.count);
    set_number(out, "loss", means.loss * (double)set.count);
    set_number(out, "correct", round(means.accuracy * (double)set.count));
}

void model_note_scores(fc_in in, fc_out out) {
    const fc_in state = fc_in_field_at(in, 0), sums = fc_in_field_at(in, 1);
    const double images = number(fc_in_field(sums, "images"));
    if (images == 0) fc_call_fail(in.call, "there are no images to evaluate on");
    const double accuracy = number(fc_in_field(sums, "correct")) / images;
    float *weights = write_model(fc_out_field_at(out, 0), model_rate(state),
                                 number(member(state, "target")), accuracy);
    memcpy(weights, model_weights(state), NETWORK_WEIGHTS * sizeof *weights);
    set_number(fc_out_field_at(out, 1), "loss", number(fc_in_field(sums, "loss")) / images);
    set_number(fc_out_field_at(out, 1), "accuracy", accuracy);
}

FC_EXPORT(meets_target);
void meets_target(fc_in in, fc_out out) {
    fc_out_bool(out).data[0] = number(member(in, "accuracy")) >= number(member(in, "target"));
}

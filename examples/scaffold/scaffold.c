/* With ../fedavg/model.c, the computations of job.json: Algorithm 1 of Karimireddy et al. (2020),
 * with its option II and a global step size of 1. */
#include "model.h"

#include <string.h>

static const float *floats_in(fc_in in, const char *field) {
    return fc_in_float32(fc_in_field(in, field)).data;
}

static float *floats_out(fc_out out, const char *field) {
    return fc_out_float32(fc_out_field(out, field)).data;
}

/* Gives the next state's control variate, which starts as a copy. */
static float *carry_control(fc_in state, fc_out next) {
    *floats_out(next, "population") = *floats_in(state, "population");
    return memcpy(floats_out(next, "control"), floats_in(state, "control"),
                  NETWORK_WEIGHTS * sizeof(float));
}

FC_EXPORT(initialize);
void initialize(fc_in in, fc_out out) {
    model_initialize(out);
    floats_out(out, "control"); /* Outputs start as zeros. */
    *floats_out(out, "population") = (float)model_setting(in.call, "FEDAVG_CLIENTS", 100);
}

FC_EXPORT(first_control);
void first_control(fc_in in, fc_out out) {
    (void)in;
    fc_out_float32(out);
}

FC_EXPORT(train);
void train(fc_in in, fc_out out) {
    const image_set set = client_images(fc_in_field_at(in, 0));
    if (set.count == 0) fc_call_fail(in.call, "a client needs at least one image");
    const fc_in state = fc_in_field_at(in, 1);
    const float *control = floats_in(state, "control");
    const float *own = fc_in_float32(fc_in_field_at(in, 2)).data;
    float *correction = fc_call_scratch(in.call, NETWORK_WEIGHTS, sizeof *correction);
    for (size_t i = 0; i < NETWORK_WEIGHTS; i++)
        correction[i] = control[i] - own[i];

    const fc_out sent = fc_out_field_at(out, 0);
    float *weights = floats_out(sent, "weights");
    *floats_out(sent, "loss") = (float)model_train(state, set, correction, weights);
    *floats_out(sent, "clients") = 1;

    /* The new control variate is the mean of the gradients along the way. */
    const size_t steps = (set.count + NETWORK_BATCH - 1) / NETWORK_BATCH;
    const float *first = model_weights(state), distance = (float)steps * model_rate(state);
    float *change = floats_out(sent, "control_change");
    float *kept = fc_out_float32(fc_out_field_at(out, 1)).data;
    for (size_t i = 0; i < NETWORK_WEIGHTS; i++) {
        change[i] = (first[i] - weights[i]) / distance - control[i];
        kept[i] = own[i] + change[i];
    }
}

/* The server's control variate stays the mean of all the clients', not just the cohort's. */
FC_EXPORT(update);
void update(fc_in in, fc_out out) {
    const fc_in state = fc_in_field_at(in, 0), sums = fc_in_field_at(in, 1);
    const fc_out next = fc_out_field_at(out, 0);
    const float clients = *floats_in(sums, "clients"), population = *floats_in(state, "population");
    if (clients == 0) fc_call_fail(in.call, "SCAFFOLD needs a client in every round");
    const float *total = floats_in(sums, "weights"), *change = floats_in(sums, "control_change");
    float *weights = model_renew(state, next), *control = carry_control(state, next);
    for (size_t i = 0; i < NETWORK_WEIGHTS; i++) {
        weights[i] = total[i] / clients;
        control[i] += change[i] / population;
    }
    *floats_out(fc_out_field_at(out, 1), "loss") = *floats_in(sums, "loss") / clients;
}

FC_EXPORT(note_scores);
void note_scores(fc_in in, fc_out out) {
    model_note_scores(in, out);
    carry_control(fc_in_field_at(in, 0), fc_out_field_at(out, 0));
}

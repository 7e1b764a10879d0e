/* The computations of job.json. fedcast's built-in mean does the averaging. */
#include "image_input.h"
#include "network.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static float number_in(fc_in in, const char *field) {
    return fc_in_float32(fc_in_field(in, field)).data[0];
}

static void set_number(fc_out out, const char *field, double number) {
    fc_out_float32(fc_out_field(out, field)).data[0] = (float)number;
}

static float *copy_weights(fc_in in, fc_out out) {
    return memcpy(fc_out_float32(fc_out_field(out, "weights")).data,
                  fc_in_float32(fc_in_field(in, "weights")).data, NETWORK_WEIGHTS * sizeof(float));
}

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

FC_EXPORT(initialize);
void initialize(fc_in in, fc_out out) {
    char *rest;
    const double rate = strtod(setting("FEDAVG_RATE", "0.1"), &rest);
    if (*rest || !isfinite(rate) || rate <= 0)
        fc_call_fail(in.call, "FEDAVG_RATE must be a positive number");
    set_number(out, "rate", rate);
    network_initialize(fc_call_seed(in.call), fc_out_float32(fc_out_field(out, "weights")).data);
}

FC_EXPORT(work);
void work(fc_in in, fc_out out) {
    const image_set set = client_images(fc_in_field_at(in, 0));
    const fc_in state = fc_in_field_at(in, 1);
    const fc_out value = fc_out_field(out, "value");
    size_t *order = fc_call_scratch(in.call, set.count, sizeof *order);
    const network_score score = network_train(set, number_in(state, "rate"), fc_call_seed(in.call),
                                              order, copy_weights(state, value));
    set_number(value, "loss", score.loss);
    set_number(out, "weight", (double)set.count);
}

/* Read once by the process that updates the model, so that it travels with no round's state. */
static image_set test_images(fc_call *call) {
    static image_set set;
    idx_problem problem;
    if (!set.count && !idx_read(setting("FEDAVG_DATA", IDX_DEFAULT_FOLDER), "t10k", &set, &problem))
        fc_call_fail(call, "%s", problem.text);
    return set;
}

FC_EXPORT(update);
void update(fc_in in, fc_out out) {
    const fc_in state = fc_in_field_at(in, 0), mean = fc_in_field_at(in, 1);
    const fc_out next = fc_out_field_at(out, 0), metrics = fc_out_field_at(out, 1);
    const network_score test = network_evaluate(copy_weights(mean, next), test_images(in.call));
    set_number(next, "rate", number_in(state, "rate"));
    set_number(metrics, "train_loss", number_in(mean, "loss"));
    set_number(metrics, "test_loss", test.loss);
    set_number(metrics, "test_accuracy", test.accuracy);
}

/* With model.c, the computations of job.json. fedcast's built-in mean does the averaging. */
#include "model.h"

#include <string.h>

static float *floats_out(fc_out out, const char *field) {
    return fc_out_float32(fc_out_field(out, field)).data;
}

FC_EXPORT(initialize);
void initialize(fc_in in, fc_out out) {
    (void)in;
    model_initialize(out);
}

FC_EXPORT(train);
void train(fc_in in, fc_out out) {
    const image_set set = client_images(fc_in_field_at(in, 0));
    const fc_out value = fc_out_field(out, "value");
    const double loss = model_train(fc_in_field_at(in, 1), set, NULL, floats_out(value, "weights"));
    *floats_out(value, "loss") = (float)loss;
    *floats_out(out, "weight") = (float)set.count;
}

FC_EXPORT(update);
void update(fc_in in, fc_out out) {
    const fc_in mean = fc_in_field_at(in, 1);
    memcpy(model_renew(fc_in_field_at(in, 0), fc_out_field_at(out, 0)),
           fc_in_float32(fc_in_field(mean, "weights")).data, NETWORK_WEIGHTS * sizeof(float));
    *floats_out(fc_out_field_at(out, 1), "loss") = fc_in_float32(fc_in_field(mean, "loss")).data[0];
}

FC_EXPORT(note_scores);
void note_scores(fc_in in, fc_out out) {
    model_note_scores(in, out);
}

/* With FedAvg's model.c, the computations of job.json. Nothing here is about privacy, except that a
 * client gives the change of its weights, which is what should be clipped, and no loss. */
#include "../fedavg/model.h"

FC_EXPORT(initialize);
void initialize(fc_in in, fc_out out) {
    (void)in;
    model_initialize(out);
}

FC_EXPORT(train);
void train(fc_in in, fc_out out) {
    const fc_in state = fc_in_field_at(in, 1);
    const float *before = model_weights(state);
    float *change = fc_out_float32(fc_out_field(out, "value")).data;
    model_train(state, client_images(fc_in_field_at(in, 0)), NULL, change);
    for (size_t i = 0; i < NETWORK_WEIGHTS; i++)
        change[i] -= before[i];
    fc_out_float32(fc_out_field(out, "weight")).data[0] = 1;
}

FC_EXPORT(update);
void update(fc_in in, fc_out out) {
    const fc_in state = fc_in_field_at(in, 0);
    const float *before = model_weights(state), *change = fc_in_float32(fc_in_field_at(in, 1)).data;
    float *weights = model_renew(state, fc_out_field_at(out, 0));
    for (size_t i = 0; i < NETWORK_WEIGHTS; i++)
        weights[i] = before[i] + change[i];
}

FC_EXPORT(note_scores);
void note_scores(fc_in in, fc_out out) {
    model_note_scores(in, out);
}

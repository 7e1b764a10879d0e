/* What FedAvg and SCAFFOLD share: the state's field `model`, and the step that tests it. A model is
 * <weights=float32[199210],rate=float32,target=float64,accuracy=float64>. */
#ifndef EXAMPLES_MODEL_H
#define EXAMPLES_MODEL_H

#include "image_input.h"
#include "network.h"

/* A positive number from the environment. */
double model_setting(fc_call *call, const char *name, double otherwise);

/* These take whole states. */
void model_initialize(fc_out state);
const float *model_weights(fc_in state);
float model_rate(fc_in state);

/* Writes the model of `next`: that of `state` with other weights, which the caller fills in. */
float *model_renew(fc_in state, fc_out next);

/* One epoch of a client, from the state's weights to `weights`. Gives the mean loss. */
double model_train(fc_in state, image_set set, const float *correction, float *weights);

/* The update of the step `evaluate`, but for the state's other fields. */
void model_note_scores(fc_in in, fc_out out);

#endif

/* The 784-200-200-10 network of McMahan et al. (2017): ReLU, softmax and cross-entropy. */
#ifndef EXAMPLES_NETWORK_H
#define EXAMPLES_NETWORK_H

#include "idx.h"

/* For each layer in turn, an (inputs + 1) x outputs matrix whose last row is the bias. */
#define NETWORK_WEIGHTS ((size_t)(785 * 200 + 201 * 200 + 201 * 10))
#define NETWORK_BATCH ((size_t)10)

typedef struct network_score {
    double loss, accuracy; /* Means over the images; 0 if there are none. */
} network_score;

void network_initialize(uint64_t seed, float *weights);

/* One epoch of SGD, in an order drawn from `seed`. `order` is room for set.count numbers. Scores
 * each batch just before it is learnt. `correction`, unless NULL, is added to every gradient. */
network_score network_train(image_set set, float rate, const float *correction, uint64_t seed,
                            size_t *order, float *weights);

network_score network_evaluate(const float *weights, image_set set);

#endif

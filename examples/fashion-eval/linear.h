/* A linear classifier: ridge regression from an image's pixels onto its one-hot label. */
#ifndef EXAMPLES_LINEAR_H
#define EXAMPLES_LINEAR_H

#include "idx.h"

/* Weights are IMAGE_CLASSES x LINEAR_FEATURES. The features are pixel / 255, and then a 1. */
#define LINEAR_FEATURES (IMAGE_PIXELS + 1)
#define LINEAR_RIDGE 10.0

typedef struct linear_score {
    int32_t seen[IMAGE_CLASSES], correct[IMAGE_CLASSES]; /* By true label. */
    double squared_error;
} linear_score;

/* Gives false if memory runs out. */
bool linear_fit(image_set set, double *weights);

linear_score linear_evaluate(const double *weights, image_set set);

#endif

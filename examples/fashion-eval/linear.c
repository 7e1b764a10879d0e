#include "linear.h"

#include <cblas.h>
#include <stdlib.h>

#define BATCH ((size_t)64)

/* LAPACK's Cholesky solver, which OpenBLAS includes without a header. */
void dposv_(const char *triangle, const blasint *size, const blasint *columns, double *matrix,
            const blasint *matrix_stride, double *right, const blasint *right_stride, blasint *info,
            size_t triangle_length);

/* Converts the batch that starts at `first`, and gives its size. */
static size_t load_batch(image_set set, size_t first, double (*restrict x)[LINEAR_FEATURES]) {
    const size_t count = set.count - first < BATCH ? set.count - first : BATCH;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *pixels = set.pixels + (first + i) * IMAGE_PIXELS;
        for (size_t j = 0; j < IMAGE_PIXELS; j++)
            x[i][j] = pixels[j] * (1.0 / 255);
        x[i][IMAGE_PIXELS] = 1;
    }
    return count;
}

/* Solves (X'X + ridge I) W = X'Y. */
bool linear_fit(image_set set, double *weights) {
    const blasint size = LINEAR_FEATURES, classes = IMAGE_CLASSES;
    double *gram = calloc(LINEAR_FEATURES * LINEAR_FEATURES, sizeof *gram);
    if (!gram) return false;
    double x[BATCH][LINEAR_FEATURES];
    for (size_t first = 0; first < set.count; first += BATCH) {
        const size_t count = load_batch(set, first, x);
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, size, (blasint)count, 1, x[0], size, 1,
                    gram, size);
        for (size_t i = 0; i < count; i++)
            cblas_daxpy(size, 1, x[i], 1, weights + set.labels[first + i] * LINEAR_FEATURES, 1);
    }
    for (size_t i = 0; i < LINEAR_FEATURES; i++)
        gram[i * LINEAR_FEATURES + i] += LINEAR_RIDGE;
    blasint info;
    dposv_("L", &size, &classes, gram, &size, weights, &size, &info, 1);
    free(gram);
    return info == 0;
}

static void add_image(linear_score *score, const double *outputs, size_t label) {
    size_t best = 0;
    for (size_t k = 0; k < IMAGE_CLASSES; k++) {
        const double error = outputs[k] - (k == label);
        score->squared_error += error * error;
        if (outputs[k] > outputs[best]) best = k;
    }
    score->seen[label]++;
    score->correct[label] += best == label;
}

linear_score linear_evaluate(const double *weights, image_set set) {
    linear_score score = {0};
    double x[BATCH][LINEAR_FEATURES], outputs[BATCH][IMAGE_CLASSES];
    for (size_t first = 0; first < set.count; first += BATCH) {
        const size_t count = load_batch(set, first, x);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (blasint)count, IMAGE_CLASSES,
                    LINEAR_FEATURES, 1, x[0], LINEAR_FEATURES, weights, LINEAR_FEATURES, 0,
                    outputs[0], IMAGE_CLASSES);
        for (size_t i = 0; i < count; i++)
            add_image(&score, outputs[i], set.labels[first + i]);
    }
    return score;
}

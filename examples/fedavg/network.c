#include "network.h"

#include "thin.h"
#include "wide_vectors.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#define LAYERS 3
#define MAX_ROWS ((size_t)100)
#define MAX_HIDDEN 200

static const struct layer {
    int inputs, outputs;
    size_t offset;
} layers[LAYERS] = {{784, 200, 0}, {200, 200, 785 * 200}, {200, 10, 785 * 200 + 201 * 200}};

/* A row of activations ends in a 1, so a bias is one more row of weights and costs no extra step.
 */
typedef struct batch {
    int rows;
    uint8_t labels[MAX_ROWS];
    float pixels[MAX_ROWS * (IMAGE_PIXELS + 1)];
    float outputs[LAYERS][MAX_ROWS * (MAX_HIDDEN + 1)];
} batch;

/* SplitMix64 (Steele, Lea and Flood, 2014). */
static uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
    return z ^ (z >> 31);
}

/* Glorot's uniform weights, and biases of zero. */
void network_initialize(uint64_t seed, float *weights) {
    for (const struct layer *layer = layers; layer < layers + LAYERS; layer++) {
        const float limit = sqrtf(6.0F / (float)(layer->inputs + layer->outputs));
        for (int i = 0; i < layer->inputs * layer->outputs; i++)
            *weights++ = limit * ((float)(next_random(&seed) >> 40) * 0x1p-23F - 1);
        for (int i = 0; i < layer->outputs; i++)
            *weights++ = 0;
    }
}

WIDE_VECTORS static void add_image(batch *work, image_set set, size_t image) {
    const uint8_t *restrict pixels = set.pixels + image * IMAGE_PIXELS;
    float *restrict row = work->pixels + work->rows * (IMAGE_PIXELS + 1);
    for (size_t i = 0; i < IMAGE_PIXELS; i++)
        row[i] = (float)pixels[i] * (1.0F / 255);
    row[IMAGE_PIXELS] = 1;
    work->labels[work->rows++] = set.labels[image];
}

static const float *inputs_of(const batch *work, int layer) {
    return layer ? work->outputs[layer - 1] : work->pixels;
}

static void rectify(float *values, int rows, int width) {
    for (int row = 0; row < rows; row++, values += width + 1) {
        for (int i = 0; i < width; i++)
            values[i] = values[i] < 0 ? 0 : values[i];
        values[width] = 1;
    }
}

/* Turns logits into the gradient of the loss with respect to them, and adds to the sums. */
static void score_row(float *logits, size_t label, network_score *sums) {
    size_t best = 0;
    for (size_t k = 1; k < IMAGE_CLASSES; k++)
        if (logits[k] > logits[best]) best = k;
    const float top = logits[best], margin = top - logits[label];
    float total = 0;
    for (size_t k = 0; k < IMAGE_CLASSES; k++) {
        logits[k] = expf(logits[k] - top);
        total += logits[k];
    }
    for (size_t k = 0; k < IMAGE_CLASSES; k++) {
        /* Such tiny gradients change nothing, but their products are denormals, which are slow. */
        const float probability = logits[k] < 1e-20F ? 0 : logits[k] / total;
        logits[k] = probability - (float)(k == label);
    }
    sums->loss += logf(total) + margin;
    sums->accuracy += best == label;
}

static void multiply(const float *weights, batch *work, int layer) {
    const int in = layers[layer].inputs + 1, out = layers[layer].outputs;
    const float *inputs = inputs_of(work, layer), *matrix = weights + layers[layer].offset;
    float *outputs = work->outputs[layer];
    if (out == THIN_COLUMNS && work->rows <= (int)NETWORK_BATCH) {
        memset(outputs, 0, sizeof *outputs * work->rows * (out + 1));
        thin_add_product((thin_matrix){inputs, work->rows, in, in, 1}, matrix, out, outputs,
                         out + 1);
    } else {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, work->rows, out, in, 1, inputs, in,
                    matrix, out, 0, outputs, out + 1);
    }
}

static void forward(const float *weights, batch *work, network_score *sums) {
    for (int i = 0; i < LAYERS; i++) {
        multiply(weights, work, i);
        if (i < LAYERS - 1) rectify(work->outputs[i], work->rows, layers[i].outputs);
    }
    for (int row = 0; row < work->rows; row++)
        score_row(work->outputs[LAYERS - 1] + row * (IMAGE_CLASSES + 1), work->labels[row], sums);
}

/* The weights' gradient is never stored: the product that would form it is added straight to them.
 */
static void descend(float *weights, const batch *work, int layer, float step) {
    const int in = layers[layer].inputs + 1, out = layers[layer].outputs;
    const float *inputs = inputs_of(work, layer), *gradient = work->outputs[layer];
    float *matrix = weights + layers[layer].offset;
    if (out != THIN_COLUMNS) {
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, in, out, work->rows, step, inputs, in,
                    gradient, out + 1, 1, matrix, out);
        return;
    }
    _Alignas(64) float change[NETWORK_BATCH][THIN_COLUMNS];
    for (int row = 0; row < work->rows; row++)
        for (int j = 0; j < THIN_COLUMNS; j++)
            change[row][j] = step * gradient[row * (out + 1) + j];
    thin_add_product((thin_matrix){inputs, in, work->rows, 1, in}, change[0], out, matrix, out);
}

/* Each layer's outputs are replaced by their gradient. */
static void backward(float *weights, batch *work, float rate) {
    for (int i = LAYERS - 1; i >= 0; i--) {
        const int in = layers[i].inputs + 1, out = layers[i].outputs;
        float below[NETWORK_BATCH * (MAX_HIDDEN + 1)];
        if (i > 0)
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, work->rows, in, out, 1,
                        work->outputs[i], out + 1, weights + layers[i].offset, out, 0, below, in);
        descend(weights, work, i, -rate / (float)work->rows);
        if (i == 0) return;
        float *activations = work->outputs[i - 1];
        for (int j = 0; j < work->rows * in; j++) {
            const float gradient = below[j];
            activations[j] = activations[j] > 0 ? gradient : 0;
        }
    }
}

static network_score mean_of(network_score sums, size_t count) {
    if (count == 0) return sums;
    return (network_score){sums.loss / (double)count, sums.accuracy / (double)count};
}

static void shuffle(size_t *order, size_t count, uint64_t seed) {
    for (size_t i = 0; i < count; i++) {
        const size_t place = next_random(&seed) % (i + 1);
        order[i] = place == i ? i : order[place];
        order[place] = i;
    }
}

network_score network_train(image_set set, float rate, const float *correction, uint64_t seed,
                            size_t *order, float *weights) {
    network_score sums = {0};
    batch work;
    shuffle(order, set.count, seed);
    for (size_t next = 0; next < set.count;) {
        for (work.rows = 0; work.rows < (int)NETWORK_BATCH && next < set.count; next++)
            add_image(&work, set, order[next]);
        forward(weights, &work, &sums);
        backward(weights, &work, rate);
        if (correction) cblas_saxpy((int)NETWORK_WEIGHTS, -rate, correction, 1, weights, 1);
    }
    return mean_of(sums, set.count);
}

network_score network_evaluate(const float *weights, image_set set) {
    network_score sums = {0};
    batch work;
    for (size_t next = 0; next < set.count;) {
        for (work.rows = 0; work.rows < (int)MAX_ROWS && next < set.count; next++)
            add_image(&work, set, next);
        forward(weights, &work, &sums);
    }
    return mean_of(sums, set.count);
}

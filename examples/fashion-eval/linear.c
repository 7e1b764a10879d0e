#include "linear.h"

#include "wide_vectors.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

#define BATCH ((size_t)64)

/* The fit sums the products of an image's terms: its features times 255, its one-hot label times
 * 255, and zeros to fill the last tile. Those are small whole numbers, which multiply four times as
 * fast as doubles, and exactly. */
enum { TERMS = 804, FIT_BATCH = 512, TILE_ROWS = 4, TILE_COLUMNS = 3 };

typedef struct moments {
    _Alignas(32) int16_t terms[TERMS][FIT_BATCH + 16]; /* The gap keeps rows apart in the cache. */
    double sums[TERMS][TERMS];                         /* From the diagonal rightwards. */
} moments;

/* LAPACK's Cholesky solver, which OpenBLAS includes without a header. */
void dposv_(const char *triangle, const blasint *size, const blasint *columns, double *matrix,
            const blasint *matrix_stride, double *right, const blasint *right_stride, blasint *info,
            size_t triangle_length);

/* Converts the batch that starts at `first`, and gives its size. */
WIDE_VECTORS static size_t load_batch(image_set set, size_t first,
                                      double (*restrict x)[LINEAR_FEATURES]) {
    const size_t count = set.count - first < BATCH ? set.count - first : BATCH;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *pixels = set.pixels + (first + i) * IMAGE_PIXELS;
        for (size_t j = 0; j < IMAGE_PIXELS; j++)
            x[i][j] = pixels[j] * (1.0 / 255);
        x[i][IMAGE_PIXELS] = 1;
    }
    return count;
}

static void load_terms(image_set set, size_t first, moments *into) {
    memset(into->terms, 0, sizeof into->terms);
    for (size_t i = 0; i < FIT_BATCH && first + i < set.count; i++) {
        const uint8_t *pixels = set.pixels + (first + i) * IMAGE_PIXELS;
        for (size_t j = 0; j < IMAGE_PIXELS; j++)
            into->terms[j][i] = pixels[j];
        into->terms[IMAGE_PIXELS][i] = 255;
        into->terms[LINEAR_FEATURES + set.labels[first + i]][i] = 255;
    }
}

WIDE_VECTORS static void add_tile(moments *self, size_t row, size_t column) {
    int32_t tile[TILE_ROWS][TILE_COLUMNS] = {0};
    for (size_t k = 0; k < FIT_BATCH; k++)
        for (size_t i = 0; i < TILE_ROWS; i++)
            for (size_t j = 0; j < TILE_COLUMNS; j++)
                tile[i][j] += self->terms[row + i][k] * self->terms[column + j][k];
    for (size_t i = 0; i < TILE_ROWS; i++)
        for (size_t j = 0; j < TILE_COLUMNS; j++)
            self->sums[row + i][column + j] += tile[i][j];
}

/* Solves (X'X + ridge I) W = X'Y, with both sides multiplied by 255 * 255. */
bool linear_fit(image_set set, double *weights) {
    moments *all = aligned_alloc(_Alignof(moments), sizeof *all);
    if (!all) return false;
    memset(all->sums, 0, sizeof all->sums);
    for (size_t first = 0; first < set.count; first += FIT_BATCH) {
        load_terms(set, first, all);
        for (size_t row = 0; row < LINEAR_FEATURES; row += TILE_ROWS)
            for (size_t column = row - row % TILE_COLUMNS; column < TERMS; column += TILE_COLUMNS)
                add_tile(all, row, column);
    }
    for (size_t i = 0; i < LINEAR_FEATURES; i++) {
        all->sums[i][i] += LINEAR_RIDGE * 255 * 255;
        for (size_t k = 0; k < IMAGE_CLASSES; k++)
            weights[k * LINEAR_FEATURES + i] = all->sums[i][LINEAR_FEATURES + k];
    }
    const blasint size = LINEAR_FEATURES, classes = IMAGE_CLASSES, stride = TERMS;
    blasint info;
    dposv_("L", &size, &classes, all->sums[0], &stride, weights, &size, &info, 1);
    free(all);
    return info == 0;
}

/* The output for the class k is outputs[k * BATCH]. */
static void add_image(linear_score *score, const double *outputs, size_t label) {
    size_t best = 0;
    for (size_t k = 0; k < IMAGE_CLASSES; k++) {
        const double error = outputs[k * BATCH] - (k == label);
        score->squared_error += error * error;
        if (outputs[k * BATCH] > outputs[best * BATCH]) best = k;
    }
    score->seen[label]++;
    score->correct[label] += best == label;
}

linear_score linear_evaluate(const double *weights, image_set set) {
    linear_score score = {0};
    double x[BATCH][LINEAR_FEATURES], outputs[IMAGE_CLASSES][BATCH];
    for (size_t first = 0; first < set.count; first += BATCH) {
        const size_t count = load_batch(set, first, x);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, IMAGE_CLASSES, (blasint)count,
                    LINEAR_FEATURES, 1, weights, LINEAR_FEATURES, x[0], LINEAR_FEATURES, 0,
                    outputs[0], BATCH);
        for (size_t i = 0; i < count; i++)
            add_image(&score, outputs[0] + i, set.labels[first + i]);
    }
    return score;
}

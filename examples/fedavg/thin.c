#include "thin.h"

#include "wide_vectors.h"

typedef float vector __attribute__((vector_size(32), aligned(sizeof(float)), may_alias));

/* A tile of c stays in ten registers, and a slab of b in the first cache. */
enum { TILE_ROWS = 5, TILE_VECTORS = 2, SLAB_ROWS = 32 };
#define LANES (sizeof(vector) / sizeof(float))
_Static_assert(THIN_COLUMNS % (TILE_VECTORS * LANES) == LANES, "a row ends in half a tile");

/* Inlined, so that `rows` and `vectors` are constants and the loops over them unroll. */
#define UNROLLED static inline __attribute__((always_inline))

UNROLLED void add_tile(size_t rows, size_t vectors, thin_matrix a, const float *b, size_t b_step,
                       float *c, size_t c_step) {
    vector tile[TILE_ROWS][TILE_VECTORS];
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < vectors; j++)
            tile[i][j] = ((const vector *)(c + i * c_step))[j];
    for (size_t k = 0; k < a.columns; k++)
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j < vectors; j++)
                tile[i][j] += a.data[i * a.row_step + k * a.column_step] *
                              ((const vector *)(b + k * b_step))[j];
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < vectors; j++)
            ((vector *)(c + i * c_step))[j] = tile[i][j];
}

UNROLLED void add_strip(size_t rows, thin_matrix a, const float *b, size_t b_step, float *c,
                        size_t c_step) {
    size_t column = 0;
    for (; column + LANES < THIN_COLUMNS; column += TILE_VECTORS * LANES)
        add_tile(rows, TILE_VECTORS, a, b + column, b_step, c + column, c_step);
    add_tile(rows, 1, a, b + column, b_step, c + column, c_step);
}

WIDE_VECTORS void thin_add_product(thin_matrix a, const float *b, size_t b_step, float *c,
                                   size_t c_step) {
    for (size_t k = 0; k < a.columns; k += SLAB_ROWS) {
        const float *slab = b + k * b_step;
        thin_matrix part = a;
        part.columns = a.columns - k < SLAB_ROWS ? a.columns - k : SLAB_ROWS;
        /* Last rows first: a product that has just read c has left those in the cache. */
        for (size_t row = a.rows; row > 0;) {
            const size_t rows = row < TILE_ROWS ? 1 : TILE_ROWS;
            row -= rows;
            part.data = a.data + row * a.row_step + k * a.column_step;
            if (rows == 1)
                add_strip(1, part, slab, b_step, c + row * c_step, c_step);
            else
                add_strip(TILE_ROWS, part, slab, b_step, c + row * c_step, c_step);
        }
    }
}

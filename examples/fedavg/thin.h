/* Matrix products in which one side is a small batch. BLAS first copies both sides into its own
 * layout, which for a batch of 10 takes longer than the arithmetic. */
#ifndef EXAMPLES_THIN_H
#define EXAMPLES_THIN_H

#include <stddef.h>

#define THIN_COLUMNS 200

/* The element (i, j) is data[i * row_step + j * column_step], so a transpose costs nothing. */
typedef struct thin_matrix {
    const float *data;
    size_t rows, columns, row_step, column_step;
} thin_matrix;

/* c += a b. The rows of `b` and `c` have THIN_COLUMNS numbers, and lie their `step` apart. */
void thin_add_product(thin_matrix a, const float *b, size_t b_step, float *c, size_t c_step);

#endif

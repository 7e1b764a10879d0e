/* Rows of a column as bytes, each on its own, so that they can be put in another order. The form is
 * this machine's, for temporary files alone, and is trusted when read. */
#ifndef FC_FORMATS_PACKED_ROWS_H
#define FC_FORMATS_PACKED_ROWS_H

#include "values/column.h"

typedef struct fc_packer {
    fc_column *column;
    fc_buffer leaves, structs; /* fc_column *: what is no struct, and the structs above those. */
    size_t row_size;           /* If all rows have one size that is not 0; or else 0. */
} fc_packer;

fc_packer fc_packer_over(fc_column *column); /* Borrows `column`. */
void fc_packer_free(fc_packer *packer);

/* Appends rows of the column, at least a byte for each, as `count` adjacent pieces, which is not 0.
 * Each of `ends` is where one ends: before the call in rows from `first`, and after it in the bytes
 * of `out`. */
void fc_packer_pack(const fc_packer *packer, size_t first, size_t *ends, size_t count,
                    fc_buffer *out);

/* Adds any number of packed rows to the column. Gives by how much fc_column_bytes grew. */
size_t fc_packer_unpack(const fc_packer *packer, fc_bytes rows);

#endif

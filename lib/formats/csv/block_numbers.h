/* The plainly written numbers in one column of a block. */
#ifndef FC_FORMATS_CSV_BLOCK_NUMBERS_H
#define FC_FORMATS_CSV_BLOCK_NUMBERS_H

#include "formats/csv/block.h"

/* Adds the cells at `index` of `rows` to a column of scalars, as by fc_number_read, and stops
 * before the first that this refuses. Gives how many it added. */
size_t fc_csv_block_add_numbers(const fc_csv_block *block, size_t index, fc_span rows,
                                bool may_have_point, fc_column *numbers);

#endif

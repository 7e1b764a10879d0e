/* Splits many rows at once, where they are so plain that rows.h would pass each without a look:
 * one line, the usual width, and quotes only around whole cells that have none inside. */
#ifndef FC_FORMATS_CSV_BLOCK_H
#define FC_FORMATS_CSV_BLOCK_H

#include "formats/csv/rows.h"
#include "values/column.h"

/* So many bytes can be read from the start of any cell of a block. */
#define FC_CSV_BLOCK_PADDING 16

/* Where a cell lies in its block's text, without its quotes. */
typedef struct fc_csv_block_cell {
    uint32_t at, size;
} fc_csv_block_cell;

/* Starts as {.with_vectors}. */
typedef struct fc_csv_block {
    bool with_vectors;

    /* The rows last given, borrowed until the splitter or the block is next used. */
    fc_bytes text;
    const fc_csv_block_cell *cells; /* Row by row. */
    size_t rows, width, first_line;

    size_t pause, last_pause; /* In calls. */
    fc_buffer marks, cell_room;
} fc_csv_block;

/* Takes plain rows from those that the splitter has yet to give. It reads nothing more from the
 * file, and may take none although the next is plain: call fc_csv_rows_next if it gives false. */
bool fc_csv_block_take(fc_csv_block *block, const fc_csv_rows *rows);
void fc_csv_block_free(fc_csv_block *block);

static inline fc_bytes fc_csv_block_text(const fc_csv_block *block, size_t row, size_t index) {
    const fc_csv_block_cell cell = block->cells[row * block->width + index];
    return (fc_bytes){block->text.data + cell.at, cell.size};
}

/* As fc_csv_is_bare, for a text that the block gave. */
static inline bool fc_csv_block_is_bare(const fc_csv_block *block, fc_bytes cell) {
    return cell.data == block->text.data || cell.data[-1] != '"';
}

/* Adds the cells at `index` of the first `count` rows to a column of scalar texts, unchecked. */
void fc_csv_block_add_texts(const fc_csv_block *block, size_t index, size_t count,
                            fc_column *texts);

#endif

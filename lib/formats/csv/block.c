#include "formats/csv/block.h"

#include "formats/csv/marks.h"

enum { LEAST_BYTES = 1024, MOST_BYTES = 32 * 1024, FEW_ROWS = 8, LONGEST_PAUSE = 255 };

void fc_csv_block_free(fc_csv_block *block) {
    fc_buffer_free(&block->marks);
    fc_buffer_free(&block->cell_room);
}

/* The last mark is followed by a 0, so that looking past it finds nothing plain. */
typedef struct cursor {
    const uint8_t *text;
    const uint32_t *mark, *end;
    uint32_t at;
    uint8_t separator;
} cursor;

/* Passes the two quotes of a cell, and leaves the mark that directly follows them. */
static inline bool pass_quotes(cursor *in, fc_csv_block_cell *cell) {
    if (*in->mark != in->at) return false;
    do {
        in->mark++;
    } while (in->mark < in->end && in->text[*in->mark] == in->separator);
    const uint32_t closing = *in->mark++;
    *cell = (fc_csv_block_cell){in->at + 1, closing - in->at - 1};
    return in->mark < in->end && in->text[closing] == '"' && *in->mark == closing + 1;
}

/* `ending` is the separator, or LF for the last cell of a row. */
static inline bool split_cell(cursor *in, uint8_t ending, fc_csv_block_cell *cell) {
    if (in->mark == in->end) return false;
    *cell = (fc_csv_block_cell){in->at, *in->mark - in->at};
    if (__builtin_expect(in->text[*in->mark] != ending, false)) {
        if (in->text[*in->mark] == '"' && !pass_quotes(in, cell)) return false;
        if (ending == '\n' && in->text[*in->mark] == '\r' && in->mark[1] == *in->mark + 1)
            in->mark++;
        if (in->text[*in->mark] != ending) return false;
    }
    in->at = *in->mark++ + 1;
    return true;
}

static inline bool split_row(cursor *in, size_t width, fc_csv_block_cell *cells) {
    for (size_t i = 0; i + 1 < width; i++) {
        if (!split_cell(in, in->separator, &cells[i])) return false;
    }
    return split_cell(in, '\n', &cells[width - 1]);
}

static void split_rows(fc_csv_block *block, const fc_csv_rows *rows, fc_bytes text) {
    const uint8_t separator = rows->splitter->separator;
    fc_buffer_reserve(&block->marks, (text.size + FC_CSV_MARKS_STEP) * sizeof(uint32_t));
    uint32_t *marks = FC_ITEMS(uint32_t, &block->marks);
    const size_t count = fc_csv_find_marks(text, separator, block->with_vectors, marks);
    marks[count] = 0;
    fc_buffer_reserve(&block->cell_room, count * sizeof(fc_csv_block_cell));

    fc_csv_block_cell *cells = FC_ITEMS(fc_csv_block_cell, &block->cell_room);
    const size_t width = rows->plain_width;
    cursor in = {text.data, marks, marks + count, 0, separator};
    size_t taken = 0, size = 0;
    for (fc_csv_block_cell *row = cells; split_row(&in, width, row); row += width, taken++) {
        if (fc_csv_rows_is_unusual(rows, (fc_bytes){text.data + row->at, row->size})) break;
        size = in.at;
    }
    block->text = (fc_bytes){text.data, size};
    block->cells = cells;
    block->rows = taken;
    block->width = width;
}

bool fc_csv_block_take(fc_csv_block *block, const fc_csv_rows *rows) {
    fc_csv_splitter *splitter = rows->splitter;
    if (block->pause) {
        block->pause--;
        return false;
    }
    const fc_bytes pending = fc_input_pending(splitter->input);
    if (rows->plain_width < fc_csv_header_width(rows->header) || splitter->escape ||
        splitter->has_no_quotes || splitter->skip_spaces ||
        pending.size < FC_CSV_MARKS_STEP + FC_CSV_BLOCK_PADDING)
        return false;

    /* Where few rows are plain, little is searched in vain, and ever more rarely. The row after a
     * block is always left to the splitter, since it may be why the block ended. */
    size_t size = FC_MAX(2 * block->text.size, 2 * FEW_ROWS * fc_csv_record_text(splitter).size);
    size = FC_MIN(FC_MAX(size, (size_t)LEAST_BYTES), (size_t)MOST_BYTES);
    size = FC_MIN(size, pending.size - FC_CSV_BLOCK_PADDING);
    split_rows(block, rows, (fc_bytes){pending.data, size - size % FC_CSV_MARKS_STEP});
    block->last_pause =
        block->rows < FEW_ROWS ? FC_MIN(2 * block->last_pause + 1, (size_t)LONGEST_PAUSE) : 1;
    block->pause = block->last_pause;

    block->first_line = splitter->next_line;
    splitter->next_line += block->rows;
    splitter->input->at += block->text.size;
    return block->rows > 0;
}

void fc_csv_block_add_texts(const fc_csv_block *block, size_t index, size_t count,
                            fc_column *texts) {
    fc_buffer_reserve(&texts->data, block->text.size + FC_CSV_BLOCK_PADDING);
    size_t *ends = fc_buffer_extend(&texts->text_ends, count * sizeof *ends);
    const fc_csv_block from = *block; /* A copy, which the writes below cannot change. */
    uint8_t *data = texts->data.data;
    size_t size = texts->data.size;
    for (size_t row = 0; row < count; row++) {
        const fc_bytes cell = fc_csv_block_text(&from, row, index);
        if (cell.size <= FC_CSV_BLOCK_PADDING)
            memcpy(data + size, cell.data, FC_CSV_BLOCK_PADDING);
        else
            memcpy(data + size, cell.data, cell.size);
        ends[row] = size += cell.size;
    }
    texts->data.size = size;
    texts->rows += count;
}

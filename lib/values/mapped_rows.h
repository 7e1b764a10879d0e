/* A column of more rows than memory should hold. They are written to a nameless file under TMPDIR,
 * which the column then maps, so that whatever reads columns can read this one. It is read-only
 * until it is truncated to no rows or freed, which also gives the file's space back. */
#ifndef FC_VALUES_MAPPED_ROWS_H
#define FC_VALUES_MAPPED_ROWS_H

#include "values/column.h"

#include <stdio.h>

/* Starts as {0}. It serves one column of tensors, or of structs of them, that are not optional. */
typedef struct fc_row_mapper {
    size_t rows;
    FILE *file;
    uint64_t file_bytes;
    fc_buffer arrays;
} fc_row_mapper;

/* Moves the column's rows to the file. FC_ERR_UNEQUIPPED: this machine has no room for them. */
fc_status fc_row_mapper_take(fc_row_mapper *mapper, fc_column *column, fc_error *err);

/* Takes the last rows, and makes the column hold all that were taken. */
fc_status fc_row_mapper_finish(fc_row_mapper *mapper, fc_column *column, fc_error *err);
void fc_row_mapper_free(fc_row_mapper *mapper);

/* The rest takes any column. */
bool fc_column_is_mapped(const fc_column *column);

/* Mapped pages that have been read count as the process's memory until this is called. They can
 * still be read afterwards. */
void fc_column_drop_pages(const fc_column *column);

/* Calls that now and then, for a reader that goes through a column's rows. */
typedef struct fc_page_dropper {
    const fc_column *column;
    size_t period, left; /* In rows. */
} fc_page_dropper;

fc_page_dropper fc_page_dropper_of(const fc_column *column);

static inline void fc_page_dropper_count(fc_page_dropper *dropper, size_t rows) {
    if (rows < dropper->left) {
        dropper->left -= rows;
        return;
    }
    fc_column_drop_pages(dropper->column);
    dropper->left = dropper->period;
}

/* The fc_digest of one of the column's buffers. It drops pages as it goes. */
uint64_t fc_column_digest_buffer(const fc_column *column, const fc_buffer *buffer);

#endif

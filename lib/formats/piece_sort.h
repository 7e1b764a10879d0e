/* Joins pieces of bytes by their number, in memory that grows only with the numbers, by one block
 * for each 4,096, and with the largest whole. */
#ifndef FC_FORMATS_PIECE_SORT_H
#define FC_FORMATS_PIECE_SORT_H

#include "base/buffer.h"
#include "base/clock.h"

typedef struct fc_piece_sort fc_piece_sort;

typedef struct fc_piece_sort_limits {
    size_t block_bytes;  /* Of the temporary file. */
    size_t memory_bytes; /* So much is sorted at once. */
    size_t whole_bytes;  /* No whole that is larger is loaded, unless it fits `memory_bytes`. */
} fc_piece_sort_limits;

/* The wholes of adjacent numbers. Starts as {0}. */
typedef struct fc_sorted_pieces {
    size_t first;
    fc_buffer bytes;
    fc_buffer ends; /* size_t for each number. */
} fc_sorted_pieces;

fc_piece_sort *fc_piece_sort_new(fc_piece_sort_limits limits);
void fc_piece_sort_free(fc_piece_sort *sort); /* Accepts NULL. */

/* Adds `count` pieces that lie side by side in `bytes`, from ends[0] to ends[count]. None is empty,
 * and a new number is the least that is unused. A piece with the number UINT32_MAX is left out.
 * FC_ERR_SYSTEM: the temporary file cannot be written. */
fc_status fc_piece_sort_add(fc_piece_sort *sort, const uint32_t *numbers, const uint8_t *bytes,
                            const size_t *ends, size_t count, fc_error *err);

/* Ends adding, and replaces *out by the next wholes; by none after the last. Each is its pieces in
 * the order in which they were added. FC_ERR_INPUT: that of out->first is over `whole_bytes`. */
fc_status fc_piece_sort_next(fc_piece_sort *sort, fc_pulse pulse, fc_sorted_pieces *out,
                             fc_error *err);

#endif

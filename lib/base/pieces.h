/* A run of bytes whose large parts stay where they are, so that encoding a value does not copy it.
 */
#ifndef FC_BASE_PIECES_H
#define FC_BASE_PIECES_H

#include "base/buffer.h"

/* Starts as {0}. */
typedef struct fc_pieces {
    fc_buffer own; /* The bytes between the borrowed ones. Callers append to it. */
    fc_buffer borrowed;
    size_t borrowed_bytes;
} fc_pieces;

/* To be read only, and not freed. */
static inline fc_pieces fc_pieces_over(fc_bytes bytes) {
    return (fc_pieces){.own = {.data = (uint8_t *)bytes.data, .size = bytes.size}};
}

/* Appends `bytes`, which must then stay as they are for as long as the pieces are read. */
void fc_pieces_add(fc_pieces *pieces, fc_bytes bytes);
void fc_pieces_clear(fc_pieces *pieces); /* Keeps the memory. */
void fc_pieces_free(fc_pieces *pieces);  /* Leaves them empty and usable. */

static inline size_t fc_pieces_size(const fc_pieces *pieces) {
    return pieces->own.size + pieces->borrowed_bytes;
}

size_t fc_pieces_count(const fc_pieces *pieces);
fc_bytes fc_pieces_at(const fc_pieces *pieces, size_t index); /* May be empty. */
uint64_t fc_pieces_digest(const fc_pieces *pieces);           /* fc_digest of all the bytes. */

/* Copies what was borrowed, and gives all the bytes. */
fc_bytes fc_pieces_join(fc_pieces *pieces);

/* Starts with `pieces` set and the rest zero. The caller frees `joined`. */
typedef struct fc_piece_reader {
    const fc_pieces *pieces;
    size_t next;
    fc_bytes rest;
    fc_buffer joined;
} fc_piece_reader;

/* The next `size` bytes, of which there must be so many. Borrowed until the next call. */
fc_bytes fc_pieces_read(fc_piece_reader *reader, size_t size);

#endif

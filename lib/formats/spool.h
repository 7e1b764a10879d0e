/* Many streams of bytes, each written once and then read once, in one temporary file. */
#ifndef FC_FORMATS_SPOOL_H
#define FC_FORMATS_SPOOL_H

#include "base/buffer.h"
#include "base/clock.h"
#include "base/short_bytes.h"

#include <stdio.h>

/* Starts as {.block_bytes, .pulse}. The file is made when a tape first outgrows one block. After a
 * fault, writes are dropped and reads give zeros, so ask fc_spool_status before using what was
 * read.
 */
typedef struct fc_spool {
    size_t block_bytes;
    fc_pulse pulse;

    FILE *file;
    uint64_t file_bytes;
    fc_buffer spare_blocks; /* uint64_t offsets. */
    fc_status fault;
    fc_error cause;
} fc_spool;

static inline fc_status fc_spool_status(const fc_spool *spool, fc_error *err) {
    if (spool->fault != FC_OK) *err = spool->cause;
    return spool->fault;
}

void fc_spool_free(fc_spool *spool);

/* One stream. It starts as {0}, and holds one block in memory. */
typedef struct fc_tape {
    uint64_t size; /* Written and not yet read. */
    uint8_t *block, *at;
    size_t room; /* After `at`. */
    bool on_disk;
    uint64_t first_offset, next_offset;
} fc_tape;

void fc_tape_write_slowly(fc_spool *spool, fc_tape *tape, const void *data, size_t size);
void fc_tape_read_slowly(fc_spool *spool, fc_tape *tape, void *data, size_t size);

static inline void fc_tape_write(fc_spool *spool, fc_tape *tape, const void *data, size_t size) {
    tape->size += size;
    if (size > tape->room) {
        fc_tape_write_slowly(spool, tape, data, size);
    } else if (size) {
        fc_copy_short(tape->at, data, size);
        tape->at += size;
        tape->room -= size;
    }
}

/* Gives room to write `size` bytes in place, or NULL if they do not fit the block in memory. */
static inline uint8_t *fc_tape_claim(fc_tape *tape, size_t size) {
    if (size > tape->room) return NULL;
    tape->size += size;
    tape->room -= size;
    tape->at += size;
    return tape->at - size;
}

/* Ends writing. */
void fc_tape_rewind(fc_spool *spool, fc_tape *tape);

/* `size` is at most the tape's. */
static inline void fc_tape_read(fc_spool *spool, fc_tape *tape, void *data, size_t size) {
    tape->size -= size;
    if (size > tape->room) {
        fc_tape_read_slowly(spool, tape, data, size);
    } else if (size) {
        fc_copy_short(data, tape->at, size);
        tape->at += size;
        tape->room -= size;
    }
}

void fc_tape_free(fc_tape *tape); /* Leaves it empty and usable. */

#endif

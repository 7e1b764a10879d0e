/* The part of a spill's index that does not fit in memory: places in the order of their hashes, in
 * a nameless file. Finding a hash takes one read. */
#ifndef FC_DB_PLACE_FILE_H
#define FC_DB_PLACE_FILE_H

#include "base/buffer.h"

#include <stdio.h>

/* Where a spill has an entry. */
typedef struct fc_spill_place {
    uint64_t offset;
    uint32_t size, hash;
} fc_spill_place;

/* Starts as {0}. All fail with FC_ERR_SYSTEM, after which it can only be closed. */
typedef struct fc_place_file {
    FILE *file;
    size_t count;
    uint32_t
        *starts; /* For each bucket of hashes, and then the end: the number of its first place. */
    size_t bucket_count;
    fc_buffer bucket;
} fc_place_file;

void fc_place_file_close(fc_place_file *places); /* Leaves it as {0}. */

/* Adds `added`, which it sorts. It rewrites the file, so add many at once. Afterwards it takes
 * 4 bytes of memory for each of `bucket_count`. */
fc_status fc_place_file_add(fc_place_file *places, fc_spill_place *added, size_t count,
                            size_t bucket_count, fc_error *err);

/* Gives some places, among them all that have this hash. They are borrowed until the next call. */
fc_status fc_place_file_find(fc_place_file *places, uint32_t hash, const fc_spill_place **near,
                             size_t *count, fc_error *err);

#endif

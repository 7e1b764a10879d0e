/* Byte strings by key, of which none is ever dropped. The first stay in memory, since under a
 * skewed load they are the hot ones. The rest go to nameless files, which not even a crash leaves
 * behind.
 */
#ifndef FC_DB_SLICE_SPILL_H
#define FC_DB_SLICE_SPILL_H

#include "values/column.h"

#include <stdatomic.h>

/* The memory that some spills share, on any threads. Each may take an eighth of the limit, whatever
 * the others have. */
typedef struct fc_spill_memory {
    size_t limit;
    atomic_size_t used;
} fc_spill_memory;

/* For one thread at a time. */
typedef struct fc_slice_spill fc_slice_spill;

/* `memory` is borrowed. */
fc_slice_spill *fc_slice_spill_new(fc_spill_memory *memory);
void fc_slice_spill_free(fc_slice_spill *spill); /* Accepts NULL. */
void fc_slice_spill_clear(fc_slice_spill *spill);

/* Gets what was added for the key at `index`, borrowed for the call. */
typedef void fc_spill_visitor(void *context, size_t index, fc_bytes bytes);

/* Both fail with FC_ERR_SYSTEM if the files cannot be used, or would take more than half of the
 * disk's free space. The spill is then empty, and usable. */

/* Visits, in order, those of a column of keys that are there. */
fc_status fc_slice_spill_find(fc_slice_spill *spill, const fc_column *keys, fc_spill_visitor *visit,
                              void *context, fc_error *err);

/* Hints that the key is soon to be added. */
void fc_slice_spill_expect(const fc_slice_spill *spill, fc_bytes key);

/* A key may be added again, with the same bytes. More than 1 GiB is not kept. */
fc_status fc_slice_spill_add(fc_slice_spill *spill, fc_bytes key, fc_bytes bytes, fc_error *err);

#endif

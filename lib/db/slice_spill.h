/* Byte strings by scope and key, in a temporary SQLite database. Its file is unlinked as soon as it
 * is made, so not even a crash leaves it behind. */
#ifndef FC_DB_SLICE_SPILL_H
#define FC_DB_SLICE_SPILL_H

#include "base/buffer.h"

#include <sqlite3.h>

/* Starts as {0}. A failure (FC_ERR_SYSTEM) leaves it empty and usable, as does closing it. */
typedef struct fc_slice_spill {
    sqlite3 *db;
    sqlite3_stmt *find, *add;
    fc_buffer scopes;
    int64_t next_scope_number;
} fc_slice_spill;

void fc_slice_spill_close(fc_slice_spill *spill);

/* Appends what was added for the key, if anything. */
fc_status fc_slice_spill_find(fc_slice_spill *spill, uint64_t scope, int32_t key, fc_buffer *out,
                              fc_error *err);

/* Bytes beyond SQLite's limit on a row, 1 GB, are not kept. */
fc_status fc_slice_spill_add(fc_slice_spill *spill, uint64_t scope, int32_t key, fc_bytes bytes,
                             fc_error *err);
void fc_slice_spill_forget(fc_slice_spill *spill, uint64_t scope);

#endif

/* Lets a sum by key outgrow memory. Once its keys have filled that, those in memory go on adding
 * up there. Any other key gets a new slot each time that it comes, and such slots are written to
 * sorted runs under TMPDIR. Merging the runs adds each key's terms in the order in which they came,
 * so no bit of a total depends on where it was added. */
#ifndef FC_AGGREGATE_KEY_SPILL_H
#define FC_AGGREGATE_KEY_SPILL_H

#include "aggregate/fold.h"
#include "aggregate/sums.h"
#include "formats/spool.h"
#include "values/key_set.h"

/* Starts with the first three set, which it borrows, and the rest zero. */
typedef struct fc_key_spill {
    const fc_key_memory *memory;
    fc_key_set *keys;
    fc_sums *sums;

    size_t kept_keys, kept_bytes; /* Of those that stay in memory, once keys->is_closed. */
    fc_spool spool;
    fc_buffer runs; /* fc_tape */
    fc_buffer slots, totals;
} fc_key_spill;

/* To be called after keys have been added. FC_ERR_UNEQUIPPED: TMPDIR has no room. */
fc_status fc_key_spill_make_room(fc_key_spill *spill, fc_error *err);

/* Only if keys->is_closed, and only once: makes `entries` a mapped column of every key with its
 * totals, in rising order. It fails as the last function does, or as fc_sums_report. */
fc_status fc_key_spill_report(fc_key_spill *spill, fc_column *entries, fc_error *err);

void fc_key_spill_clear(fc_key_spill *spill); /* Frees all that it holds. */

#endif

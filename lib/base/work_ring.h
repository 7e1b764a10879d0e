/* A second thread that works on batches in turn, while the caller fills or empties the others.
 *
 * The caller keeps an array of `slot_count` batches, and holds one of them at a time: slot 0 at
 * first. With one slot there is nothing to overlap, so the work is done on the caller's thread. */
#ifndef FC_BASE_WORK_RING_H
#define FC_BASE_WORK_RING_H

#include "base/clock.h"
#include "base/fail.h"

#include <stddef.h>

typedef struct fc_work_ring fc_work_ring;

/* It is not called again after a failure. `pulse` stops once the ring is being freed. */
typedef fc_status fc_ring_work(void *context, size_t slot, fc_pulse pulse, fc_error *err);

/* `pulse` is beaten while the caller waits for the thread. */
fc_work_ring *fc_work_ring_new(size_t slot_count, fc_ring_work *work, void *context,
                               fc_pulse pulse);

/* Waits for the work under way, and drops what has not begun. Accepts NULL. */
void fc_work_ring_free(fc_work_ring *ring);

/* Hands the caller's slot over, and waits for the next. A failure of the work is told when the
 * slot on which it failed comes back, so what the caller sees does not depend on timing. After any
 * failure the ring can only be freed. */
fc_status fc_work_ring_turn(fc_work_ring *ring, size_t *slot, fc_error *err);

/* For reading ahead: the same, but the first call hands over all the slots. So each slot that comes
 * back has been worked on. */
fc_status fc_work_ring_fetch(fc_work_ring *ring, size_t *slot, fc_error *err);

/* Hands the caller's slot over as the last, and waits for all. If there was no turn, no thread is
 * started for it. */
fc_status fc_work_ring_finish(fc_work_ring *ring, fc_error *err);

#endif

/* A view of a queue for storing clients, whose calls are tried again through an outage. */
#ifndef FC_CLIENT_PATIENT_QUEUE_H
#define FC_CLIENT_PATIENT_QUEUE_H

#include "base/clock.h"
#include "queue/queue.h"

/* {0} does not wait. */
typedef struct fc_patience {
    int64_t outage_ms;
    fc_pulse pulse; /* Called from any thread. */
} fc_patience;

/* Whether to try again what has been failing since `began_ms`, by the monotonic clock. */
bool fc_patience_lasts(fc_patience patience, int64_t began_ms);

/* It borrows `queue`, and serves only sends, bounds and scans. A record may be stored twice, so it
 * is for chunks, which are found by offset and key. Free it with fc_queue_close. */
fc_queue *fc_patient_queue_new(fc_queue *queue, fc_patience patience);

#endif

/* Heartbeats of workers that do not exist. */
#ifndef FC_TESTS_BEATS_H
#define FC_TESTS_BEATS_H

#include "store/outbox.h"
#include "support/support.h"

#include "base/clock.h"

typedef struct beat {
    const char *worker, *stage, *private_run;
    int64_t skew_ms; /* Its time, from now. */
    bool has_left;
} beat;

static inline void add_beat(fc_outbox *outbox, beat b) {
    fc_message message =
        fc_message_of(FC_MESSAGE_HEARTBEAT, b.private_run ? b.private_run : "", 0, FC_NO_SHARD);
    message.heartbeat = (fc_heartbeat){.worker = fc_bytes_of(b.worker),
                                       .stage = fc_bytes_of(b.stage),
                                       .is_private = b.private_run != NULL,
                                       .has_left = b.has_left,
                                       .time_ms = fc_wall_ms() + b.skew_ms};
    fc_outbox_add(outbox, FC_TOPIC_EVENTS, 0, &message);
}

static inline fc_status send_beat(fc_queue *queue, beat b, fc_error *err) {
    fc_outbox outbox = {0};
    add_beat(&outbox, b);
    const fc_status status = fc_outbox_send(&outbox, queue, err);
    fc_outbox_free(&outbox);
    return status;
}

#endif

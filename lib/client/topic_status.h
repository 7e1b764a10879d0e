/* A run's record in the status topic of a user's topic: a JSON object, which docs/topics.md
 * describes. It tells consumers how the run ended, and a later writer where to go on. */
#ifndef FC_CLIENT_TOPIC_STATUS_H
#define FC_CLIENT_TOPIC_STATUS_H

#include "messages/message.h"
#include "queue/queue.h"

typedef struct fc_topic_status {
    fc_run_state state; /* FC_RUN_PENDING while there is no record. */
    int64_t records;
    fc_place last; /* Of the last of them, if there are any. */
} fc_topic_status;

/* `error` may be NULL. */
void fc_topic_status_write(const fc_topic_status *status, const char *run, const char *nonce,
                           const char *error, fc_buffer *out);

/* Empty text is no record. FC_ERR_CORRUPT: it is not one of ours, or of a newer format. */
fc_status fc_topic_status_read(fc_bytes text, fc_topic_status *status, fc_error *err);

#endif

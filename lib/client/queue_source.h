/* A queue that is yet to be opened, so that a mistake in the other options creates none. */
#ifndef FC_CLIENT_QUEUE_SOURCE_H
#define FC_CLIENT_QUEUE_SOURCE_H

#include "queue/queue.h"

typedef enum fc_queue_access {
    FC_ACCESS_READ,           /* What is missing looks empty. */
    FC_ACCESS_WRITE_EXISTING, /* What is missing is FC_ERR_GONE. */
    FC_ACCESS_CREATE,         /* If no queue is named, a temporary one. */
} fc_queue_access;

typedef struct fc_queue_source {
    fc_status (*open)(const void *settings, fc_queue_access access, fc_queue **out, fc_error *err);
    const void *settings;
} fc_queue_source;

#endif

/* The queue's options, as the client library takes them. */
#ifndef FC_TOOL_QUEUE_SOURCE_H
#define FC_TOOL_QUEUE_SOURCE_H

#include "client/queue_source.h"
#include "queue_options.h"

fc_queue_source fc_queue_source_of(const fc_queue_settings *settings); /* Borrows them. */

#endif

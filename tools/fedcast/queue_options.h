/* The options of every command that touches the queue. */
#ifndef FC_TOOL_QUEUE_OPTIONS_H
#define FC_TOOL_QUEUE_OPTIONS_H

#include "cli.h"
#include "queue/queue.h"

typedef struct fc_queue_settings {
    const char *brokers, *folder, *name_space, *topic_brokers;
    fc_words properties, topic_settings;
    const char *properties_file;
    int64_t partitions, replication, retention_ms;
} fc_queue_settings;

extern const fc_option fc_queue_option_list[];

typedef enum fc_queue_use {
    FC_QUEUE_READ,
    FC_QUEUE_READ_IF_NAMED, /* With none named, gives NULL. */
    FC_QUEUE_READ_EXISTING, /* FC_ERR_GONE if the queue does not exist. */
    FC_QUEUE_WRITE,
    FC_QUEUE_WRITE_EXISTING,
    FC_QUEUE_WRITE_OR_TEMPORARY, /* With none named, one that ends with the command. */
} fc_queue_use;

/* The embedded queue's folder, if that is the queue which was opened. */
const char *fc_queue_settings_folder(const fc_queue_settings *settings);

/* Flags come first, then the properties file, then the environment. */
fc_status fc_queue_settings_open(const fc_queue_settings *settings, fc_queue_use use,
                                 fc_queue **out, fc_error *err);

#endif

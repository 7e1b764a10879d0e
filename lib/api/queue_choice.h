/* The queue that a handle of the public API has been told to use. */
#ifndef FC_API_QUEUE_CHOICE_H
#define FC_API_QUEUE_CHOICE_H

#include "client/queue_source.h"

/* Starts as {0}. */
typedef struct fc_queue_choice {
    fc_queue_options options;                 /* But for its settings. It borrows its texts. */
    fc_buffer kafka_settings, topic_settings; /* char * */
} fc_queue_choice;

void fc_queue_choice_free(fc_queue_choice *choice);
void fc_queue_choice_add_setting(fc_queue_choice *choice, const char *key, const char *value);
void fc_queue_choice_add_topic_setting(fc_queue_choice *choice, const char *key, const char *value);
void fc_queue_choice_set_new_topics(fc_queue_choice *choice, int32_t partitions,
                                    int32_t replication, int64_t retention_ms);

/* Whether it outlasts its handle. */
bool fc_queue_choice_is_named(const fc_queue_choice *choice);

/* For an fc_queue_source. */
fc_status fc_queue_choice_open(const void *choice, fc_queue_access access, fc_queue **out,
                               fc_error *err);

#endif

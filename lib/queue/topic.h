/* The fixed set of topics that a namespace has. */
#ifndef FC_QUEUE_TOPIC_H
#define FC_QUEUE_TOPIC_H

typedef enum fc_topic {
    FC_TOPIC_RUNS,   /* One partition. Only the latest record of a key need be kept. */
    FC_TOPIC_EVENTS, /* As FC_TOPIC_RUNS, and records may expire after a day. */
    FC_TOPIC_CLIENTS,
    FC_TOPIC_BLOBS,
    FC_TOPIC_ROUNDS,
    FC_TOPIC_CONTEXTS,
    FC_TOPIC_TASKS,
    FC_TOPIC_REQUESTS,
    FC_TOPIC_SLICES,
    FC_TOPIC_PARTIALS,
    FC_TOPIC_OUTPUT,
    FC_TOPIC_COUNT,
} fc_topic;

const char *fc_topic_name(fc_topic topic); /* "runs"; on Kafka the topic is "NAMESPACE.runs". */

#endif

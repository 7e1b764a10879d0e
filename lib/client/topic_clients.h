/* Clients from users' topics, which a source names as kafka:TOPIC. */
#ifndef FC_CLIENT_TOPIC_CLIENTS_H
#define FC_CLIENT_TOPIC_CLIENTS_H

#include "formats/clients.h"
#include "queue/queue.h"

bool fc_topic_clients_are_named(const fc_client_source *source);

/* FC_ERR_INPUT: the source mixes topics with files or their options, names a topic twice, or names
 * `out_topic`, which may be NULL. */
fc_status fc_topic_clients_check(const fc_client_source *source, const char *out_topic,
                                 fc_error *err);

/* For a command that reads only files. FC_ERR_INPUT: the source names a topic. */
fc_status fc_topic_clients_refuse(const fc_client_source *source, const char *command,
                                  fc_error *err);

/* Of how the topics are named and read, whatever they hold. Never 0. */
uint64_t fc_topic_clients_digest(const fc_client_source *source);

/* As fc_clients_read, for a source that passes the check. Errors name the partition and offset. */
fc_status fc_topic_clients_read(fc_queue *queue, const fc_client_source *source,
                                const fc_client_sink *sink, fc_error *err);

#endif

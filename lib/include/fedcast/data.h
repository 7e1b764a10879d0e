/* Data sets: clients that are stored once, for any number of runs. See fc_run_set_data. */
#ifndef FEDCAST_DATA_H
#define FEDCAST_DATA_H

#include <fedcast/clients.h>

/* The data sets of one queue. For one thread at a time. Setters copy their arguments. */
typedef struct fc_data fc_data;

FC_API fc_data *fc_data_new(void);
FC_API void fc_data_free(fc_data *data); /* Accepts NULL. */

/* As --queue, --brokers, --namespace and -X. A folder or brokers must be named. The environment is
 * not read. */
FC_API void fc_data_set_queue_folder(fc_data *data, const char *folder);
FC_API void fc_data_set_brokers(fc_data *data, const char *brokers);
FC_API void fc_data_set_namespace(fc_data *data, const char *name);
FC_API void fc_data_add_kafka_setting(fc_data *data, const char *key, const char *value);
FC_API void fc_data_set_topic_brokers(fc_data *data, const char *brokers); /* --topic-brokers */

/* As `fedcast data add`, and `sampled` as --sampled. Adding the same clients again is FC_OK.
 * FC_ERR_INPUT: the name or the clients are wrong, or the name is that of other clients. */
FC_API fc_status fc_data_add(const fc_data *data, const char *name, const fc_clients *clients,
                             bool sampled, fc_error *err);

/* Made only by fedcast, which may add members at the end. It is borrowed, with all that it points
 * to, for the length of the call. */
typedef struct fc_data_description {
    const char *name;
    const char *type; /* For fc_type_parse. NULL if the record is damaged or a newer fedcast's. */
    int64_t clients, bytes;
    int64_t created_ms; /* Since 1970. */
    uint64_t digest;    /* Of its clients. */
    bool sampled;
} fc_data_description;

typedef void (*fc_data_handler)(const fc_data_description *description, void *context);

/* Describes every data set, in the order of their names. */
FC_API fc_status fc_data_list(const fc_data *data, fc_data_handler handler, void *context,
                              fc_error *err);

/* FC_ERR_INPUT: there is no such data set. FC_ERR_UNAVAILABLE: a live run or a command uses it. */
FC_API fc_status fc_data_remove(const fc_data *data, const char *name, fc_error *err);

/* As --partitions, --replication and --retention, where 0 is the default, and --topic-config. */
FC_API void fc_data_set_new_topics(fc_data *data, int32_t partitions, int32_t replication,
                                   int64_t retention_ms);
FC_API void fc_data_add_topic_setting(fc_data *data, const char *key, const char *value);

#endif

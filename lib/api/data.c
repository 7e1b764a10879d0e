/* fedcast/data.h */
#include "api/clients.h"
#include "api/queue_choice.h"
#include "api/texts.h"
#include "client/data_add.h"
#include "client/data_remove.h"
#include "client/data_set.h"
#include "client/defaults.h"

#include <fedcast/data.h>

struct fc_data {
    fc_queue_choice queue;
    fc_buffer texts; /* char * */
};

fc_data *fc_data_new(void) {
    return fc_alloc(1, sizeof(fc_data));
}

void fc_data_free(fc_data *data) {
    if (!data) return;
    fc_queue_choice_free(&data->queue);
    fc_texts_free(&data->texts);
    free(data);
}

void fc_data_set_queue_folder(fc_data *data, const char *folder) {
    data->queue.options.folder = fc_texts_keep(&data->texts, folder);
}

void fc_data_set_topic_brokers(fc_data *data, const char *brokers) {
    data->queue.options.topic_brokers = fc_texts_keep(&data->texts, brokers);
}

void fc_data_set_brokers(fc_data *data, const char *brokers) {
    data->queue.options.brokers = fc_texts_keep(&data->texts, brokers);
}

void fc_data_set_namespace(fc_data *data, const char *name) {
    data->queue.options.name_space = fc_texts_keep(&data->texts, name);
}

void fc_data_set_new_topics(fc_data *data, int32_t partitions, int32_t replication,
                            int64_t retention_ms) {
    fc_queue_choice_set_new_topics(&data->queue, partitions, replication, retention_ms);
}

void fc_data_add_topic_setting(fc_data *data, const char *key, const char *value) {
    fc_queue_choice_add_topic_setting(&data->queue, key, value);
}

void fc_data_add_kafka_setting(fc_data *data, const char *key, const char *value) {
    fc_queue_choice_add_setting(&data->queue, key, value);
}

static fc_status open_queue(const fc_data *data, fc_queue_access access, fc_queue **out,
                            fc_error *err) {
    if (fc_queue_choice_is_named(&data->queue))
        return fc_queue_choice_open(&data->queue, access, out, err);
    return fc_fail(err, FC_ERR_INPUT, "data sets need a queue: name a folder or brokers");
}

fc_status fc_data_add(const fc_data *data, const char *name, const fc_clients *clients,
                      bool sampled, fc_error *err) {
    fc_submission source = fc_default_submission(NULL);
    const fc_addition addition = {name ? name : "", clients->data->type, sampled, &source};
    fc_queue *queue = NULL;
    fc_addition_report report;
    fc_watcher watcher;
    fc_status status = fc_clients_give_alone(clients, &watcher, &source, err);
    if (status == FC_OK) status = fc_addition_check(&addition, err);
    if (status == FC_OK) status = open_queue(data, FC_ACCESS_CREATE, &queue, err);
    if (status == FC_OK) status = fc_data_set_add(queue, &addition, &report, err);
    fc_queue_close(queue);
    return status;
}

static void describe(const fc_data_catalog_entry *entry, fc_data_handler handler, void *context) {
    const fc_data_set_record *set = &entry->message.data_set;
    char *type = entry->state == FC_DATA_SET_STORED
                     ? fc_strndup((const char *)set->type.data, set->type.size)
                     : NULL;
    handler(&(fc_data_description){entry->name, type, set->population, fc_data_set_size(set),
                                   set->created_ms, set->digest, set->is_sampled},
            context);
    free(type);
}

fc_status fc_data_list(const fc_data *data, fc_data_handler handler, void *context, fc_error *err) {
    fc_board board = {0};
    fc_status status = open_queue(data, FC_ACCESS_READ, &board.queue, err);
    if (status == FC_OK) status = fc_board_refresh(&board, FC_SCAN_SETTLED, err);
    for (size_t i = 0; status == FC_OK && i < fc_data_catalog_count(&board.catalog); i++) {
        const fc_data_catalog_entry *entry = fc_data_catalog_at(&board.catalog, i);
        if (entry->state != FC_DATA_SET_REMOVED) describe(entry, handler, context);
    }
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

fc_status fc_data_remove(const fc_data *data, const char *name, fc_error *err) {
    fc_queue *queue = NULL;
    fc_status status = fc_data_set_check_name(name ? name : "", err);
    if (status == FC_OK) status = open_queue(data, FC_ACCESS_WRITE_EXISTING, &queue, err);
    if (status == FC_ERR_GONE) return FC_ERR_INPUT; /* No queue, and so no data set. */
    if (status == FC_OK) status = fc_data_set_remove(queue, name, &(uint64_t){0}, err);
    fc_queue_close(queue);
    return status;
}

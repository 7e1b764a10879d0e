#include "queue/kafka/admin.h"

#include "base/clock.h"

#include <stdio.h>

/* Admin requests change the cluster, which can be slow though it answers. */
enum { REQUEST_TIMEOUT_MS = 30000 };

static void note_refusal(rd_kafka_t *handle, int code, const char *detail, void *opaque) {
    fc_kafka_admin *admin = opaque;
    (void)handle;
    code = fc_kafka_true_cause(code, detail);
    if (code != RD_KAFKA_RESP_ERR__AUTHENTICATION && code != RD_KAFKA_RESP_ERR__SSL) return;
    admin->refusal = code;
    snprintf(admin->refusal_detail, sizeof admin->refusal_detail, "%s", detail);
}

/* librdkafka would go on retrying a refused login, so the wait is cut into slices. They grow, for
 * a distant broker to answer within one. */
static fc_status await_first_answer(fc_kafka_admin *admin, fc_error *err) {
    const fc_kafka_client *client = &admin->client;
    const int64_t start = fc_monotonic_ms();
    for (int waited = 0; waited < FC_KAFKA_PATIENCE_MS; waited = (int)(fc_monotonic_ms() - start)) {
        const rd_kafka_metadata_t *metadata = NULL;
        const int slice_ms = FC_MIN(100 + waited / 2, FC_KAFKA_PATIENCE_MS - waited);
        if (!rd_kafka_metadata(client->handle, 0, NULL, &metadata, slice_ms)) {
            rd_kafka_metadata_destroy(metadata);
            return FC_OK;
        }
        rd_kafka_poll(client->handle, 10);
        if (admin->refusal)
            return fc_kafka_fail(client->cluster, admin->refusal, admin->refusal_detail, err);
    }
    return fc_kafka_fail(client->cluster, RD_KAFKA_RESP_ERR__TRANSPORT, "no broker answered", err);
}

/* Nobody polls the admin once it is connected, so its errors must not pile up. */
static void discard_event(rd_kafka_t *handle, rd_kafka_event_t *event, void *opaque) {
    (void)handle;
    (void)opaque;
    rd_kafka_event_destroy(event);
}

fc_status fc_kafka_admin_open(fc_kafka_cluster *cluster, fc_kafka_admin *admin, fc_error *err) {
    fc_kafka_client *client = &admin->client;
    pthread_mutex_init(&admin->askers_lock, NULL);
    rd_kafka_conf_t *conf = fc_kafka_settings_conf(&cluster->settings, FC_KAFKA_ADMIN, NULL);
    rd_kafka_conf_set_error_cb(conf, note_refusal);
    rd_kafka_conf_set_background_event_cb(conf, discard_event);
    fc_status status = fc_kafka_client_open(cluster, RD_KAFKA_CONSUMER, conf, client, err);
    if (status == FC_OK) status = await_first_answer(admin, err);
    if (status != FC_OK) return status;
    fc_kafka_client_serve_in_background(client);
    return fc_kafka_client_add_topics(client, 0, FC_TOPIC_COUNT - 1, err);
}

void fc_kafka_admin_close(fc_kafka_admin *admin) {
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        fc_kafka_client_close(&admin->askers[topic]);
    if (admin->client.cluster) pthread_mutex_destroy(&admin->askers_lock);
    fc_kafka_client_close(&admin->client);
}

rd_kafka_topic_partition_list_t *fc_kafka_partitions(const fc_kafka_cluster *cluster,
                                                     fc_topic topic, int32_t first, int32_t last) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(last - first + 1);
    rd_kafka_topic_partition_list_add_range(list, cluster->topic_names[topic], first, last);
    return list;
}

/* Unlike rd_kafka_query_watermark_offsets, this keeps to its timeout in every version. */
static rd_kafka_resp_err_t ask_for_edges(rd_kafka_t *handle, int64_t edge,
                                         rd_kafka_topic_partition_list_t *list, int timeout_ms) {
    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = edge;
        list->elems[i].err = RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(handle, list, timeout_ms);
    for (int i = 0; !code && i < list->cnt; i++) {
        code = list->elems[i].err;
        if (!code && list->elems[i].offset < 0) code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    return code;
}

fc_status fc_kafka_edges(const fc_kafka_client *client, int64_t edge,
                         rd_kafka_topic_partition_list_t *partitions, fc_error *err) {
    const int64_t start = fc_monotonic_ms();
    for (int waited = 0;;) {
        /* A request for a dead leader waits for its return, so look for a new one in between. */
        const int slice_ms = FC_MIN(1000 + waited / 2, FC_KAFKA_PATIENCE_MS - waited);
        const rd_kafka_resp_err_t code = ask_for_edges(client->handle, edge, partitions, slice_ms);
        if (!code) return FC_OK;
        if (fc_kafka_status(code) != FC_ERR_UNAVAILABLE)
            return fc_kafka_fail(client->cluster, code, NULL, err);

        const rd_kafka_metadata_t *metadata = NULL;
        fc_sleep_ms(20);
        if (!rd_kafka_metadata(client->handle, 0, NULL, &metadata, 500))
            rd_kafka_metadata_destroy(metadata);
        waited = (int)(fc_monotonic_ms() - start);
        if (waited >= FC_KAFKA_PATIENCE_MS || *client->cluster->is_lost)
            return fc_kafka_fail(client->cluster, code, NULL, err);
    }
}

fc_status fc_kafka_edge(const fc_kafka_client *client, fc_topic topic, int32_t partition,
                        int64_t edge, int64_t *offset, fc_error *err) {
    rd_kafka_topic_partition_list_t *list =
        fc_kafka_partitions(client->cluster, topic, partition, partition);
    const fc_status status = fc_kafka_edges(client, edge, list, err);
    *offset = status == FC_OK ? list->elems[0].offset : 0;
    rd_kafka_topic_partition_list_destroy(list);
    return status;
}

fc_kafka_request fc_kafka_request_new(const fc_kafka_admin *admin, rd_kafka_admin_op_t operation) {
    const fc_kafka_request request = {
        .cluster = admin->client.cluster,
        .options = rd_kafka_AdminOptions_new(admin->client.handle, operation),
        .replies = rd_kafka_queue_new(admin->client.handle),
    };
    const bool changes =
        operation == RD_KAFKA_ADMIN_OP_CREATETOPICS || operation == RD_KAFKA_ADMIN_OP_DELETERECORDS;
    const int timeout_ms = changes ? REQUEST_TIMEOUT_MS : FC_KAFKA_PATIENCE_MS;
    rd_kafka_AdminOptions_set_request_timeout(request.options, timeout_ms, NULL, 0);
    if (changes) rd_kafka_AdminOptions_set_operation_timeout(request.options, timeout_ms, NULL, 0);
    return request;
}

fc_status fc_kafka_request_await(fc_kafka_request *request, fc_error *err) {
    request->reply = rd_kafka_queue_poll(request->replies, 2 * REQUEST_TIMEOUT_MS);
    if (!request->reply)
        return fc_kafka_fail(request->cluster, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, err);
    const rd_kafka_resp_err_t code = rd_kafka_event_error(request->reply);
    if (!code) return FC_OK;
    return fc_kafka_fail(request->cluster, code, rd_kafka_event_error_string(request->reply), err);
}

void fc_kafka_request_free(fc_kafka_request *request) {
    if (request->reply) rd_kafka_event_destroy(request->reply);
    rd_kafka_queue_destroy(request->replies);
    rd_kafka_AdminOptions_destroy(request->options);
}

fc_status fc_kafka_describe(const fc_kafka_admin *admin, rd_kafka_ConfigResource_t **questions,
                            size_t question_count, fc_kafka_request *request,
                            const rd_kafka_ConfigResource_t ***answers, size_t *answer_count,
                            fc_error *err) {
    *answer_count = 0;
    *request = fc_kafka_request_new(admin, RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS);
    rd_kafka_DescribeConfigs(admin->client.handle, questions, question_count, request->options,
                             request->replies);
    const fc_status status = fc_kafka_request_await(request, err);
    if (status != FC_OK) return status;
    *answers = rd_kafka_DescribeConfigs_result_resources(
        rd_kafka_event_DescribeConfigs_result(request->reply), answer_count);
    return FC_OK;
}

fc_status fc_kafka_trim(const fc_kafka_admin *admin, fc_topic topic, int32_t partition,
                        int64_t offset, fc_error *err) {
    fc_kafka_request request = fc_kafka_request_new(admin, RD_KAFKA_ADMIN_OP_DELETERECORDS);
    rd_kafka_topic_partition_list_t *list =
        fc_kafka_partitions(request.cluster, topic, partition, partition);
    list->elems[0].offset = offset;
    rd_kafka_DeleteRecords_t *order = rd_kafka_DeleteRecords_new(list);
    rd_kafka_DeleteRecords(admin->client.handle, &order, 1, request.options, request.replies);

    fc_status status = fc_kafka_request_await(&request, err);
    if (status == FC_OK) {
        const rd_kafka_topic_partition_list_t *result = rd_kafka_DeleteRecords_result_offsets(
            rd_kafka_event_DeleteRecords_result(request.reply));
        if (result->cnt && result->elems[0].err)
            status = fc_kafka_fail(request.cluster, result->elems[0].err, NULL, err);
    }
    rd_kafka_DeleteRecords_destroy(order);
    rd_kafka_topic_partition_list_destroy(list);
    fc_kafka_request_free(&request);
    return status;
}

static fc_status open_asker(fc_kafka_admin *admin, fc_topic topic, fc_error *err) {
    fc_kafka_cluster *cluster = admin->client.cluster;
    fc_kafka_client *asker = &admin->askers[topic];
    fc_status status = FC_OK;
    pthread_mutex_lock(&admin->askers_lock);
    if (!asker->handle) {
        rd_kafka_conf_t *conf = fc_kafka_settings_conf(&cluster->settings, FC_KAFKA_MEMBER,
                                                       cluster->topic_names[topic]);
        rd_kafka_conf_set_background_event_cb(conf, discard_event);
        status = fc_kafka_client_open(cluster, RD_KAFKA_CONSUMER, conf, asker, err);
        if (status == FC_OK) fc_kafka_client_serve_in_background(asker);
    }
    pthread_mutex_unlock(&admin->askers_lock);
    return status;
}

/* Raises each offset of `positions` to the committed. A consumer of the group asks, without joining
 * it: the admin request for this crashes librdkafka 2.0.2 while the coordinator is starting. */
static fc_status raise_to_committed(fc_kafka_admin *admin, fc_topic topic,
                                    rd_kafka_topic_partition_list_t *positions, fc_error *err) {
    fc_kafka_cluster *cluster = admin->client.cluster;
    fc_status status = open_asker(admin, topic, err);
    rd_kafka_topic_partition_list_t *committed = rd_kafka_topic_partition_list_copy(positions);
    if (status == FC_OK) {
        const rd_kafka_resp_err_t code =
            rd_kafka_committed(admin->askers[topic].handle, committed, FC_KAFKA_PATIENCE_MS);
        if (code) status = fc_kafka_fail(cluster, code, NULL, err);
    }
    for (int i = 0; status == FC_OK && i < positions->cnt; i++) {
        rd_kafka_topic_partition_t *position = &positions->elems[i];
        const rd_kafka_topic_partition_t *entry =
            rd_kafka_topic_partition_list_find(committed, position->topic, position->partition);
        position->offset = FC_MAX(position->offset, entry->offset);
    }
    rd_kafka_topic_partition_list_destroy(committed);
    return status;
}

fc_status fc_kafka_group_lag(fc_kafka_admin *admin, fc_topic topic, int32_t partition_count,
                             int64_t *lag, fc_error *err) {
    const fc_kafka_client *client = &admin->client;
    rd_kafka_topic_partition_list_t *positions =
        fc_kafka_partitions(client->cluster, topic, 0, partition_count - 1);
    rd_kafka_topic_partition_list_t *ends = rd_kafka_topic_partition_list_copy(positions);

    fc_status status = fc_kafka_edges(client, RD_KAFKA_OFFSET_BEGINNING, positions, err);
    if (status == FC_OK) status = raise_to_committed(admin, topic, positions, err);
    if (status == FC_OK) status = fc_kafka_edges(client, RD_KAFKA_OFFSET_END, ends, err);
    *lag = 0;
    for (int i = 0; status == FC_OK && i < partition_count; i++)
        *lag += FC_MAX(ends->elems[i].offset - positions->elems[i].offset, 0);
    rd_kafka_topic_partition_list_destroy(positions);
    rd_kafka_topic_partition_list_destroy(ends);
    return status;
}

/* Members: consumers in the group "NAMESPACE.TOPIC".
 *
 * Records are routed to a queue of their own. Polling the consumer therefore serves rebalances and
 * proves that we are alive, without taking any record out of its turn. */
#include "base/clock.h"
#include "queue/kafka/kafka.h"

/* While it waits for records, a member looks at its group this often. */
enum { GROUP_POLL_MS = 20, LOST_CLOSE_MS = 1000 };

typedef struct share {
    bool owned;       /* As far as the group is concerned. */
    bool announced;   /* As far as the caller knows. */
    bool interrupted; /* It was taken away since it was announced, even if it has come back. */
    int64_t unacknowledged_end; /* After the last record handed out; 0 if all are acknowledged. */
} share;

typedef struct kafka_member {
    fc_member base;
    fc_kafka_client client;
    fc_topic topic;
    rd_kafka_queue_t *records;
    fc_kafka_intake intake;

    share *shares; /* By partition. */
    int32_t share_count;
    int32_t unreported; /* No share below this has news for the caller. */

    fc_status failure; /* Kept for the next poll. */
    fc_error failure_text;

    rd_kafka_message_t *message; /* Behind the last delivery. */
    fc_buffer headers;
} kafka_member;

static const char *name_of(const kafka_member *member) {
    return member->client.cluster->topic_names[member->topic];
}

/* librdkafka recovers by itself from an outage, and from the loss of its membership. */
static void note_error(kafka_member *member, rd_kafka_resp_err_t code, const char *detail) {
    char reason[512];
    if (code == RD_KAFKA_RESP_ERR__FATAL) {
        code = rd_kafka_fatal_error(member->client.handle, reason, sizeof reason);
        detail = reason;
    } else if (fc_kafka_status(fc_kafka_true_cause(code, detail)) == FC_ERR_UNAVAILABLE) {
        return;
    }
    member->failure = fc_kafka_fail(member->client.cluster, code, detail, &member->failure_text);
}

static void route_records(const kafka_member *member, int32_t partition, rd_kafka_queue_t *to) {
    rd_kafka_queue_t *from =
        rd_kafka_queue_get_partition(member->client.handle, name_of(member), partition);
    if (!from) return;
    rd_kafka_queue_forward(from, to);
    rd_kafka_queue_destroy(from);
}

/* Runs within a poll or the close of the consumer. */
static void rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t event,
                      rd_kafka_topic_partition_list_t *partitions, void *opaque) {
    kafka_member *member =
        (kafka_member *)(void *)((char *)opaque - offsetof(kafka_member, client));
    const bool gained = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    if (gained) member->client.awaits_assignment = false;
    for (int i = 0; i < partitions->cnt; i++) {
        const int32_t partition = partitions->elems[i].partition;
        if (partition >= member->share_count) {
            if (gained) route_records(member, partition, NULL);
            /* Its records stay unacknowledged, for a member of a later handle. */
            continue;
        }
        if (gained) route_records(member, partition, member->records);
        share *entry = &member->shares[partition];
        *entry = (share){
            .owned = gained, .announced = entry->announced, .interrupted = entry->announced};
    }
    member->unreported = 0;
    rd_kafka_error_t *error = gained ? rd_kafka_incremental_assign(handle, partitions)
                                     : rd_kafka_incremental_unassign(handle, partitions);
    if (error) {
        note_error(member, rd_kafka_error_code(error), rd_kafka_error_string(error));
        rd_kafka_error_destroy(error);
    }
}

static fc_status subscribe(kafka_member *member, fc_error *err) {
    fc_kafka_client *client = &member->client;
    rd_kafka_poll_set_consumer(client->handle);
    member->records = rd_kafka_queue_new(client->handle);
    fc_status status = fc_kafka_client_add_topics(client, member->topic, member->topic, err);
    if (status == FC_OK) status = fc_kafka_client_find_leaders(client, err);
    if (status != FC_OK) return status;

    rd_kafka_topic_partition_list_t *topics = fc_kafka_partitions(
        client->cluster, member->topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_PARTITION_UA);
    const rd_kafka_resp_err_t code = rd_kafka_subscribe(client->handle, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    client->awaits_assignment = !code;
    return code ? fc_kafka_fail(client->cluster, code, NULL, err) : FC_OK;
}

fc_status fc_kafka_member_open(fc_queue *queue, fc_topic topic, fc_member **out, fc_error *err) {
    fc_kafka *kafka = (fc_kafka *)queue;
    fc_kafka_cluster *cluster = &kafka->cluster;
    fc_status status = fc_kafka_check_writable(kafka, err);
    if (status != FC_OK) return status;

    kafka_member *member = fc_alloc(1, sizeof *member);
    member->base.queue = queue;
    member->topic = topic;
    member->share_count = queue->partitions[topic];
    member->shares = fc_alloc((size_t)member->share_count, sizeof(share));

    rd_kafka_conf_t *conf =
        fc_kafka_settings_conf(&cluster->settings, FC_KAFKA_MEMBER, cluster->topic_names[topic]);
    rd_kafka_conf_set_rebalance_cb(conf, rebalance);
    status = fc_kafka_client_open(cluster, RD_KAFKA_CONSUMER, conf, &member->client, err);
    if (status == FC_OK) status = subscribe(member, err);
    if (status == FC_OK)
        *out = &member->base;
    else
        fc_kafka_member_close(&member->base);
    return fc_wrap(err, status, "cannot join the group %s", cluster->topic_names[topic]);
}

void fc_kafka_member_keep_alive(fc_member *base) {
    kafka_member *member = (kafka_member *)base;
    for (rd_kafka_message_t *notice; (notice = rd_kafka_consumer_poll(member->client.handle, 0));) {
        if (notice->err) note_error(member, notice->err, rd_kafka_message_errstr(notice));
        rd_kafka_message_destroy(notice);
    }
}

/* Delivers the next change of ownership that the caller has not seen, if there is one. */
static bool report_change(kafka_member *member, fc_delivery *delivery) {
    for (; member->unreported < member->share_count; member->unreported++) {
        share *entry = &member->shares[member->unreported];
        if (!entry->interrupted && entry->owned == entry->announced) continue;
        entry->announced = !entry->announced;
        entry->interrupted = false;
        delivery->kind = entry->announced ? FC_DELIVERY_ASSIGNED : FC_DELIVERY_REVOKED;
        delivery->record.partition = member->unreported;
        return true;
    }
    return false;
}

/* librdkafka commits it shortly, and before it gives the partition up. */
static void store_offset(const kafka_member *member, int32_t partition, int64_t offset) {
    rd_kafka_topic_partition_list_t *list =
        fc_kafka_partitions(member->client.cluster, member->topic, partition, partition);
    list->elems[0].offset = offset;
    rd_kafka_offsets_store(member->client.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
}

/* Tombstones, commit markers and records of earlier queues need no handling, and are no lag. */
static void pass_over(kafka_member *member, int32_t partition, int64_t end) {
    share *entry = &member->shares[partition];
    if (entry->unacknowledged_end)
        entry->unacknowledged_end = end;
    else
        store_offset(member, partition, end);
}

static void drop_message(kafka_member *member) {
    if (member->message) rd_kafka_message_destroy(member->message);
    member->message = NULL;
}

static void take_message(kafka_member *member, int wait_ms) {
    drop_message(member);
    if (fc_kafka_intake_is_heavy(member->intake) && rd_kafka_queue_length(member->records) == 0) {
        rd_kafka_topic_partition_list_t *all =
            fc_kafka_partitions(member->client.cluster, member->topic, 0, member->share_count - 1);
        fc_kafka_client_wake(&member->client, all);
        rd_kafka_topic_partition_list_destroy(all);
        member->intake = (fc_kafka_intake){0};
    }
    member->message = rd_kafka_consume_queue(member->records, wait_ms);
}

/* Delivers the message that was just taken, if it is a record. */
static bool accept_message(kafka_member *member, fc_delivery *delivery) {
    const rd_kafka_message_t *message = member->message;
    const bool at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message->err && !at_end) {
        note_error(member, message->err, rd_kafka_message_errstr(message));
        return false;
    }
    if (!member->shares[message->partition].owned) return false;
    member->intake.bytes += message->len;
    member->intake.messages++;
    fc_record record = {0};
    bool is_admitted = !at_end && message->payload;
    if (is_admitted) {
        record = fc_kafka_record(message, member->topic, &member->headers);
        member->failure = fc_kafka_identity_admit((fc_kafka *)member->base.queue, &record,
                                                  &is_admitted, &member->failure_text);
        if (member->failure != FC_OK) return false;
    }
    if (!is_admitted) {
        pass_over(member, message->partition, at_end ? message->offset : message->offset + 1);
        return false;
    }
    member->shares[message->partition].unacknowledged_end = message->offset + 1;
    delivery->kind = FC_DELIVERY_RECORD;
    delivery->record = record;
    return true;
}

fc_status fc_kafka_member_poll(fc_member *base, int wait_ms, fc_delivery *delivery, fc_error *err) {
    kafka_member *member = (kafka_member *)base;
    const int64_t deadline = fc_monotonic_ms() + wait_ms;
    for (;;) {
        fc_kafka_member_keep_alive(base);
        if (member->failure != FC_OK)
            return fc_fail(err, member->failure, "cannot read the topic %s: %s", name_of(member),
                           member->failure_text.message);
        if (report_change(member, delivery)) return FC_OK;

        const int64_t left_ms = FC_MAX(deadline - fc_monotonic_ms(), 0);
        take_message(member, (int)FC_MIN(left_ms, GROUP_POLL_MS));
        if (member->message ? accept_message(member, delivery) : left_ms == 0) return FC_OK;
    }
}

void fc_kafka_member_acknowledge(fc_member *base, const fc_place *unhandled, size_t count) {
    kafka_member *member = (kafka_member *)base;
    for (int32_t partition = 0; partition < member->share_count; partition++) {
        share *entry = &member->shares[partition];
        if (!entry->unacknowledged_end) continue;
        const int64_t end = fc_handled_end(partition, entry->unacknowledged_end, unhandled, count);
        store_offset(member, partition, end);
        if (end == entry->unacknowledged_end) entry->unacknowledged_end = 0;
    }
}

/* rd_kafka_consumer_close has no timeout, and may never return once the topic is deleted. */
static void leave_group(const kafka_member *member) {
    rd_kafka_t *handle = member->client.handle;
    rd_kafka_queue_t *events = rd_kafka_queue_new(handle);
    rd_kafka_error_t *error = rd_kafka_consumer_close_queue(handle, events);
    const int64_t began_ms = fc_monotonic_ms();
    while (!error && !rd_kafka_consumer_closed(handle) &&
           fc_monotonic_ms() - began_ms <
               (member->base.queue->is_lost ? LOST_CLOSE_MS : FC_KAFKA_PATIENCE_MS))
        rd_kafka_queue_poll_callback(events, 1);
    if (error) rd_kafka_error_destroy(error);
    rd_kafka_queue_destroy(events);
}

void fc_kafka_member_close(fc_member *base) {
    kafka_member *member = (kafka_member *)base;
    drop_message(member);
    if (member->client.handle) leave_group(member);
    if (member->records) rd_kafka_queue_destroy(member->records);
    fc_kafka_client_close(&member->client);
    fc_buffer_free(&member->headers);
    free(member->shares);
    free(member);
}

#include "queue/kafka/identity.h"

#include "base/random.h"
#include "queue/kafka/kafka.h"

#include <inttypes.h>
#include <stdio.h>

/* Followed by the stamp, so that compaction keeps every claim and the first stays first. */
#define CLAIM_PREFIX FC_KAFKA_STAMP_HEADER "."

fc_kafka_stamp fc_kafka_stamp_of(uint64_t identity) {
    fc_kafka_stamp stamp;
    snprintf(stamp.text, sizeof stamp.text, "%016" PRIx64, identity);
    return stamp;
}

/* 0 for a record without one: it is foreign, or from a fedcast that had no stamps. */
static uint64_t take_stamp(fc_record *record) {
    if (record->header_count == 0) return 0;
    const fc_header *last = &record->headers[record->header_count - 1];
    fc_kafka_stamp stamp = {{0}};
    if (!fc_bytes_equal(last->name, fc_bytes_of(FC_KAFKA_STAMP_HEADER)) ||
        last->value.size != sizeof stamp.text - 1)
        return 0;
    if (--record->header_count &&
        fc_bytes_equal(last[-1].name, fc_bytes_of(FC_KAFKA_WRITER_HEADER)))
        record->header_count--;
    memcpy(stamp.text, last->value.data, last->value.size);
    return strtoull(stamp.text, NULL, 16);
}

static bool is_claim(const fc_record *record) {
    return record->topic == FC_TOPIC_RUNS && record->key.size > strlen(CLAIM_PREFIX) &&
           memcmp(record->key.data, CLAIM_PREFIX, strlen(CLAIM_PREFIX)) == 0 &&
           record->value.size == 0;
}

typedef struct election {
    bool is_trimmed; /* Retention may have taken the first claim, but not the runs that bear it. */
    uint64_t identity;
} election;

static bool consider(void *context, const fc_record *stamped) {
    election *self = context;
    fc_record record = *stamped;
    const uint64_t stamp = take_stamp(&record);
    if (!stamp) return true;
    const bool decides = is_claim(&record) != self->is_trimmed;
    if (decides || (is_claim(&record) && !self->identity)) self->identity = stamp;
    return !decides;
}

/* *identity is 0 if the queue has none. */
static fc_status read_identity(fc_kafka *kafka, fc_scan_reach reach, uint64_t *identity,
                               fc_error *err) {
    bool exists = false;
    fc_scan scan = {.topic = FC_TOPIC_RUNS, .reach = reach};
    *identity = 0;
    fc_status status = fc_kafka_has_partition(kafka, FC_TOPIC_RUNS, 0, &exists, err);
    if (status != FC_OK || !exists) return status;
    status = fc_kafka_edge(&kafka->admin.client, FC_TOPIC_RUNS, 0, RD_KAFKA_OFFSET_BEGINNING,
                           &scan.offset, err);
    if (status != FC_OK) return status;
    election result = {.is_trimmed = scan.offset > 0};
    status = fc_kafka_scan_log(kafka, &scan, consider, &result, err);
    *identity = result.identity;
    return status;
}

/* Several processes may claim at once, and all of them then read who was first. */
static fc_status claim(fc_kafka *kafka, uint64_t *identity, fc_error *err) {
    kafka->cluster.identity = fc_random_nonce() | 1;
    char *key = fc_format(CLAIM_PREFIX "%s", fc_kafka_stamp_of(kafka->cluster.identity).text);
    fc_record record = {.topic = FC_TOPIC_RUNS, .key = fc_bytes_of(key)};
    fc_status status = fc_kafka_send(&kafka->base, &record, 1, err);
    free(key);
    if (status == FC_OK) status = read_identity(kafka, FC_SCAN_SETTLED, identity, err);
    if (status != FC_OK || *identity) return status;
    return fc_fail(err, FC_ERR_UNAVAILABLE, "the topic %s has lost a record that was just written",
                   kafka->cluster.topic_names[FC_TOPIC_RUNS]);
}

fc_status fc_kafka_identity_establish(fc_kafka *kafka, fc_error *err) {
    uint64_t identity = 0;
    fc_status status = read_identity(kafka, FC_SCAN_VISIBLE, &identity, err);
    if (status == FC_OK && !identity) status = claim(kafka, &identity, err);
    kafka->cluster.identity = identity;
    return status;
}

static bool is_known_as_stale(const fc_kafka *kafka, uint64_t stamp) {
    for (size_t i = 0; i < FC_COUNT_OF(kafka->stale_stamps); i++)
        if (kafka->stale_stamps[i] == stamp) return true;
    return false;
}

/* A writer stamps only with what it has read in `runs`. So a stamp that is not the queue's now is
 * older than the queue, and will never be the queue's. */
static fc_status look_into(fc_kafka *kafka, uint64_t stamp, fc_error *err) {
    uint64_t identity = 0;
    const fc_status status = read_identity(kafka, FC_SCAN_VISIBLE, &identity, err);
    if (status != FC_OK) return status;
    const uint64_t ours = kafka->cluster.identity;
    if (!ours) fc_kafka_watch_check(&kafka->base, true);
    if (ours && ours != identity) fc_kafka_note_remade(kafka, FC_TOPIC_RUNS);
    if (kafka->base.is_lost) return fc_queue_check(&kafka->base, err);

    if (identity) kafka->cluster.identity = identity;
    if (stamp != identity)
        kafka->stale_stamps[kafka->stale_count++ % FC_COUNT_OF(kafka->stale_stamps)] = stamp;
    return FC_OK;
}

fc_status fc_kafka_identity_admit(fc_kafka *kafka, fc_record *record, bool *is_admitted,
                                  fc_error *err) {
    const uint64_t stamp = take_stamp(record);
    fc_status status = FC_OK;
    if (stamp && stamp != kafka->cluster.identity && !is_known_as_stale(kafka, stamp))
        status = look_into(kafka, stamp, err);
    *is_admitted =
        status == FC_OK && (!stamp || (stamp == kafka->cluster.identity && !is_claim(record)));
    return status;
}

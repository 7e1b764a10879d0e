#include "contract/records.h"

#include "base/digest.h"
#include "base/random.h"

enum { POLL_MS = 10, MAX_POLLS = 6000 };

fc_record text_record(fc_topic topic, int32_t partition, const char *key, const char *value) {
    return (fc_record){topic, partition, .key = fc_bytes_of(key), .value = fc_bytes_of(value)};
}

int64_t send_text(fc_queue *queue, fc_topic topic, int32_t partition, const char *key,
                  const char *value) {
    fc_error err;
    fc_record record = text_record(topic, partition, key, value);
    assert_ok(fc_queue_send(queue, &record, 1, &err));
    return record.offset;
}

void make_noise(fc_bytes key, size_t size, fc_buffer *out) {
    fc_random random = {fc_digest(key) + size};
    for (out->size = 0; out->size < size;)
        *FC_PUSH(uint64_t, out) = fc_random_next(&random);
    out->size = size;
}

bool is_noise(const fc_record *record) {
    fc_buffer wanted = {0};
    make_noise(record->key, record->value.size, &wanted);
    const bool same = record->value.size && fc_bytes_equal(record->value, fc_buffer_bytes(&wanted));
    fc_buffer_free(&wanted);
    return same;
}

int64_t send_noise(fc_queue *queue, fc_topic topic, int32_t partition, const char *key,
                   size_t size) {
    fc_error err;
    fc_buffer noise = {0};
    fc_record record = text_record(topic, partition, key, "");
    make_noise(record.key, size, &noise);
    record.value = fc_buffer_bytes(&noise);
    assert_ok(fc_queue_send(queue, &record, 1, &err));
    fc_buffer_free(&noise);
    return record.offset;
}

fc_scan scan_from_end(fc_queue *queue, fc_topic topic, int32_t partition) {
    fc_error err;
    int64_t first;
    fc_scan scan = {topic, partition, .reach = FC_SCAN_VISIBLE};
    assert_ok(fc_queue_bounds(queue, topic, partition, &first, &scan.offset, &err));
    return scan;
}

bool note_key(void *keys, const fc_record *record) {
    fc_buffer_append(keys, record->key.data, record->key.size);
    fc_buffer_append_text(keys, " ");
    return true;
}

void check_keys(const char *file, int line, fc_queue *queue, fc_scan scan, const char *wanted) {
    fc_error err;
    fc_buffer keys = {0};
    if (fc_queue_scan(queue, &scan, note_key, &keys, &err) != FC_OK)
        fc_test_fail(file, line, "%s", err.message);
    if (strcmp(fc_buffer_text(&keys), wanted) != 0)
        fc_test_fail(file, line, "wanted \"%s\", got \"%s\"", wanted, fc_buffer_text(&keys));
    fc_buffer_free(&keys);
}

static bool count_if_noise(void *count, const fc_record *record) {
    assert_true(is_noise(record));
    ++*(size_t *)count;
    return true;
}

size_t count_noise(fc_queue *queue, fc_topic topic, int32_t partition) {
    fc_error err;
    size_t count = 0;
    fc_scan scan = {topic, partition, .reach = FC_SCAN_SETTLED};
    assert_ok(fc_queue_scan(queue, &scan, count_if_noise, &count, &err));
    return count;
}

void follower_join(follower *self, fc_queue *queue, fc_topic topic) {
    fc_error err;
    assert_ok(fc_member_open(queue, topic, &self->member, &err));
}

void follower_leave(follower *self) {
    fc_member_close(self->member);
    fc_buffer_free(&self->keys);
    *self = (follower){0};
}

fc_delivery_kind follower_poll(follower *self, int wait_ms) {
    fc_error err;
    fc_delivery delivery;
    assert_ok(fc_member_poll(self->member, wait_ms, &delivery, &err));
    if (delivery.kind == FC_DELIVERY_NONE) return delivery.kind;
    const uint32_t bit = 1U << delivery.record.partition;
    assert_int_equal(self->owned & bit, delivery.kind == FC_DELIVERY_ASSIGNED ? 0 : bit);
    if (delivery.kind == FC_DELIVERY_RECORD) {
        note_key(&self->keys, &delivery.record);
        self->record_count++;
    } else {
        self->owned ^= bit;
    }
    return delivery.kind;
}

void follower_await_records(follower *self, size_t total) {
    for (int polls = 0; self->record_count < total; polls++) {
        if (polls == MAX_POLLS) fail_with("got %zu of %zu records", self->record_count, total);
        follower_poll(self, POLL_MS);
    }
}

static bool are_balanced(const follower *followers, size_t count, int partitions) {
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++) {
        const int beyond = __builtin_popcount(followers[i].owned) - partitions / (int)count;
        if (beyond < 0 || beyond > (partitions % (int)count != 0) || (all & followers[i].owned))
            return false;
        all |= followers[i].owned;
    }
    return all == (1U << partitions) - 1;
}

void followers_await_balance(follower *followers, size_t count, int partitions) {
    for (size_t polls = 0; !are_balanced(followers, count, partitions); polls++) {
        if (polls == MAX_POLLS) fail_with("%zu members did not come to even shares", count);
        follower_poll(&followers[polls % count], POLL_MS);
    }
}

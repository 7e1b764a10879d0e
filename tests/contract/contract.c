/* The tests share one namespace, because Kafka makes topics slowly. So each has its own run, and
 * scans from where the last one ended; those that read a topic from its start have it to
 * themselves. */
#include "contract/contract.h"

#include "base/clock.h"

#include <pthread.h>
#include <stdio.h>

static fc_queue *queue_of(void **state) {
    return ((contract_subject *)*state)->queue;
}

static fc_queue *peer_of(void **state) {
    return ((contract_subject *)*state)->peer;
}

static void new_topics_are_empty_and_have_their_partitions(void **state) {
    fc_queue *queue = queue_of(state);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        const bool single = topic == FC_TOPIC_RUNS || topic == FC_TOPIC_EVENTS;
        assert_int_equal(fc_queue_partitions(queue, topic), single ? 1 : CONTRACT_PARTITIONS);
        assert_keys(queue, ((fc_scan){topic, .reach = FC_SCAN_SETTLED}), "");
    }
}

static bool equals_and_stop(void *context, const fc_record *got) {
    fc_record *sent = context;
    assert_int_equal(got->topic, sent->topic);
    assert_int_equal(got->partition, sent->partition);
    assert_int_equal(got->offset, sent->offset);
    assert_true(got->timestamp_ms > 0);
    assert_true(fc_bytes_equal(got->key, sent->key));
    assert_true(fc_bytes_equal(got->value, sent->value));
    assert_int_equal(got->header_count, sent->header_count);
    for (size_t i = 0; i < sent->header_count; i++) {
        assert_true(fc_bytes_equal(got->headers[i].name, sent->headers[i].name));
        assert_true(fc_bytes_equal(got->headers[i].value, sent->headers[i].value));
    }
    return false;
}

static void records_come_back_whole_at_their_offsets(void **state) {
    static const struct {
        const char *key;
        size_t size, header_count;
    } cases[] = {
        {"whole/1/empty", 0, 0},
        {"whole/1/small", 1, 3},
        {"whole/1/a", 2047, 0},
        {"whole/1/b", 2048, 1},
        {"whole/2/c", 70000, 3},
        {"whole/0/largest", FC_MAX_RECORD_BYTES - 15, 0},
        {"someone else's \xff", 70000, 0},
        {"../1/x", 70000, 0},
    };
    const fc_header headers[] = {{fc_bytes_of("twice"), {(const uint8_t *)"a\0b", 3}},
                                 {fc_bytes_of("twice"), fc_bytes_of("c")},
                                 {fc_bytes_of("empty"), {0}}};
    fc_error err;
    fc_buffer noise = {0};
    fc_record records[FC_COUNT_OF(cases)];
    make_noise(fc_bytes_of("whole"), FC_MIB, &noise);
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        records[i] = (fc_record){FC_TOPIC_BLOBS,
                                 1,
                                 .key = fc_bytes_of(cases[i].key),
                                 .value = {cases[i].size ? noise.data + i : NULL, cases[i].size},
                                 .headers = headers,
                                 .header_count = cases[i].header_count};
    assert_ok(fc_queue_send(queue_of(state), records, FC_COUNT_OF(records), &err));
    for (size_t i = FC_COUNT_OF(records); i-- > 0;) {
        fc_scan scan = {FC_TOPIC_BLOBS, 1, records[i].offset, .reach = FC_SCAN_VISIBLE};
        assert_ok(fc_queue_scan(peer_of(state), &scan, equals_and_stop, &records[i], &err));
        assert_int_equal(scan.offset, records[i].offset + 1);
    }
    fc_buffer_free(&noise);
}

static void oversized_records_and_unknown_partitions_are_refused(void **state) {
    fc_error err;
    fc_queue *queue = queue_of(state);
    const fc_scan scan = scan_from_end(queue, FC_TOPIC_BLOBS, 0);
    uint8_t *zeros = fc_alloc(FC_MAX_RECORD_BYTES, 1);
    fc_record record = text_record(FC_TOPIC_BLOBS, 0, "k", "");
    record.value = (fc_bytes){zeros, FC_MAX_RECORD_BYTES};
    assert_fails(fc_queue_send(queue, &record, 1, &err), FC_ERR_SYSTEM, "is over 983040 bytes");
    free(zeros);
    record = text_record(FC_TOPIC_BLOBS, CONTRACT_PARTITIONS, "k", "v");
    assert_fails(fc_queue_send(queue, &record, 1, &err), FC_ERR_CORRUPT, "no partition 4");
    assert_keys(queue, scan, "");
}

static void a_send_keeps_order_within_each_partition(void **state) {
    enum { COUNT = 600 };
    fc_error err;
    fc_queue *queue = queue_of(state);
    const fc_scan scans[] = {scan_from_end(queue, FC_TOPIC_BLOBS, 0),
                             scan_from_end(queue, FC_TOPIC_BLOBS, 3),
                             scan_from_end(queue, FC_TOPIC_CLIENTS, 0)};
    fc_buffer wanted[FC_COUNT_OF(scans)] = {0};
    fc_record *records = fc_alloc(COUNT, sizeof *records);
    char keys[COUNT][24];
    for (size_t i = 0; i < COUNT; i++) {
        const size_t to = i % 7 % FC_COUNT_OF(scans);
        snprintf(keys[i], sizeof keys[i], "order/1/%zu", i);
        records[i] = text_record(scans[to].topic, scans[to].partition, keys[i], "v");
        note_key(&wanted[to], &records[i]);
    }
    assert_ok(fc_queue_send(queue, records, COUNT, &err));
    for (size_t i = 0; i < FC_COUNT_OF(scans); i++) {
        assert_keys(peer_of(state), scans[i], fc_buffer_text(&wanted[i]));
        fc_buffer_free(&wanted[i]);
    }
    free(records);
}

static void bounds_enclose_what_is_stored(void **state) {
    fc_error err;
    int64_t first, end;
    const int64_t early = send_text(queue_of(state), FC_TOPIC_BLOBS, 2, "bounds/1/a", "v");
    assert_ok(fc_queue_bounds(peer_of(state), FC_TOPIC_BLOBS, 2, &first, &end, &err));
    assert_true(first <= early && early < end);
    assert_true(send_text(queue_of(state), FC_TOPIC_BLOBS, 2, "bounds/1/b", "v") >= end);
}

static bool note_key_and_stop(void *keys, const fc_record *record) {
    return !note_key(keys, record);
}

static void a_scan_goes_on_where_it_stopped(void **state) {
    fc_error err;
    fc_buffer keys = {0};
    fc_queue *queue = queue_of(state);
    fc_scan scan = scan_from_end(queue, FC_TOPIC_BLOBS, 0);
    send_text(queue, FC_TOPIC_BLOBS, 0, "resume/1/a", "v");
    send_text(queue, FC_TOPIC_BLOBS, 0, "resume/1/b", "v");
    assert_ok(fc_queue_scan(queue, &scan, note_key_and_stop, &keys, &err));
    assert_string_equal(fc_buffer_text(&keys), "resume/1/a ");
    assert_ok(fc_queue_scan(queue, &scan, note_key, &keys, &err));
    assert_keys(queue, scan, "");
    send_text(queue, FC_TOPIC_BLOBS, 0, "resume/1/c", "v");
    assert_ok(fc_queue_scan(queue, &scan, note_key, &keys, &err));
    assert_string_equal(fc_buffer_text(&keys), "resume/1/a resume/1/b resume/1/c ");
    scan.offset += 1000;
    assert_keys(queue, scan, "");
    fc_buffer_free(&keys);
}

typedef struct nested_use {
    fc_queue *queue;
    int visits;
} nested_use;

static bool send_and_scan(void *context, const fc_record *record) {
    nested_use *use = context;
    const fc_scan inner = scan_from_end(use->queue, record->topic, record->partition);
    send_noise(use->queue, record->topic, record->partition, "nested/1/inner", 5000);
    assert_keys(use->queue, inner, "nested/1/inner ");
    assert_true(is_noise(record));
    return ++use->visits < 4; /* A scan may also deliver what is sent during it. */
}

static void a_visitor_may_use_the_queue(void **state) {
    fc_error err;
    nested_use use = {.queue = queue_of(state)};
    fc_scan scan = scan_from_end(use.queue, FC_TOPIC_BLOBS, 0);
    send_noise(use.queue, FC_TOPIC_BLOBS, 0, "nested/1/a", 5000);
    send_noise(use.queue, FC_TOPIC_BLOBS, 0, "nested/1/b", 50);
    assert_ok(fc_queue_scan(use.queue, &scan, send_and_scan, &use, &err));
    assert_true(use.visits >= 2);
}

static void following_gives_nothing_until_something_is_sent(void **state) {
    fc_scan scan = scan_from_end(queue_of(state), FC_TOPIC_BLOBS, 2);
    scan.reach = FC_SCAN_FOLLOW;
    scan.wait_ms = 20;
    assert_keys(queue_of(state), scan, "");
    send_text(peer_of(state), FC_TOPIC_BLOBS, 2, "follow/1/a", "v");
    scan.wait_ms = 30000;
    assert_keys(queue_of(state), scan, "follow/1/a ");
}

static void records_taken_one_by_one_outlast_their_scans(void **state) {
    static const size_t sizes[] = {5000, 0, 900000, 10, 3000};
    fc_error err;
    fc_buffer storage = {0};
    fc_scan scan = scan_from_end(queue_of(state), FC_TOPIC_BLOBS, 1);
    scan.reach = FC_SCAN_FOLLOW;
    for (size_t i = 0; i < FC_COUNT_OF(sizes); i++) {
        fc_record record;
        bool found;
        scan.wait_ms = 5;
        assert_ok(fc_queue_next(queue_of(state), &scan, &storage, &record, &found, &err));
        assert_false(found);
        const int64_t offset = send_noise(peer_of(state), FC_TOPIC_BLOBS, 1, "next/1/a", sizes[i]);
        scan.wait_ms = 30000;
        assert_ok(fc_queue_next(queue_of(state), &scan, &storage, &record, &found, &err));
        assert_true(found);
        assert_int_equal(record.offset, offset);
        assert_int_equal(record.value.size, sizes[i]);
        assert_ptr_equal(record.value.data, storage.data);
        assert_true(fc_bytes_equal(record.key, fc_bytes_of("next/1/a")));
        assert_true(sizes[i] == 0 || is_noise(&record));
    }
    fc_buffer_free(&storage);
}

static bool keep_latest_value(void *value, const fc_record *record) {
    if (!fc_bytes_equal(record->key, fc_bytes_of("latest/0/a"))) return true;
    ((fc_buffer *)value)->size = 0;
    fc_buffer_append(value, record->value.data, record->value.size);
    return true;
}

static void runs_and_events_keep_the_latest_of_a_key(void **state) {
    fc_error err;
    for (fc_topic topic = FC_TOPIC_RUNS; topic <= FC_TOPIC_EVENTS; topic++) {
        fc_buffer value = {0};
        fc_scan scan = scan_from_end(queue_of(state), topic, 0);
        send_text(queue_of(state), topic, 0, "latest/0/a", "old");
        send_text(queue_of(state), topic, 0, "latest/0/a", "new");
        send_text(queue_of(state), topic, 0, "latest/0/b", "other");
        assert_ok(fc_queue_scan(peer_of(state), &scan, keep_latest_value, &value, &err));
        assert_string_equal(fc_buffer_text(&value), "new");
        fc_buffer_free(&value);
    }
}

static fc_writer *open_writer(fc_queue *queue, const char *name) {
    fc_error err;
    fc_writer *writer;
    assert_ok(fc_writer_open(queue, name, &writer, &err));
    return writer;
}

static void write_text(fc_writer *writer, fc_topic topic, const char *key) {
    fc_error err;
    const fc_record record = text_record(topic, 0, key, "v");
    assert_ok(fc_writer_send(writer, &record, 1, &err));
}

static fc_scan settled(fc_scan scan) {
    scan.reach = FC_SCAN_SETTLED;
    return scan;
}

static void a_transaction_appears_whole_or_not_at_all(void **state) {
    fc_error err;
    fc_queue *reader = peer_of(state);
    const fc_scan output = scan_from_end(reader, FC_TOPIC_OUTPUT, 0);
    const fc_scan runs = scan_from_end(reader, FC_TOPIC_RUNS, 0);
    fc_writer *writer = open_writer(queue_of(state), "whole");
    assert_ok(fc_writer_commit(writer, &err));
    write_text(writer, FC_TOPIC_OUTPUT, "txn/1/a");
    write_text(writer, FC_TOPIC_RUNS, "txn/0/b");
    assert_keys(reader, output, "");
    assert_keys(reader, runs, "");
    assert_ok(fc_writer_commit(writer, &err));
    assert_keys(reader, settled(output), "txn/1/a ");
    assert_keys(reader, settled(runs), "txn/0/b ");

    write_text(writer, FC_TOPIC_OUTPUT, "txn/1/c");
    assert_ok(fc_writer_commit(writer, &err));
    write_text(writer, FC_TOPIC_OUTPUT, "txn/1/aborted");
    send_text(reader, FC_TOPIC_OUTPUT, 0, "txn/1/d", "v");
    fc_writer_close(writer);
    assert_keys(reader, settled(output), "txn/1/a txn/1/c txn/1/d ");
}

static void opening_a_name_fences_its_last_holder(void **state) {
    fc_error err;
    const fc_scan output = settled(scan_from_end(queue_of(state), FC_TOPIC_OUTPUT, 0));
    fc_writer *old = open_writer(queue_of(state), "contested");
    fc_writer *bystander = open_writer(queue_of(state), "bystander");
    write_text(old, FC_TOPIC_OUTPUT, "fence/1/old");
    fc_writer *successor = open_writer(peer_of(state), "contested");
    assert_fails(fc_writer_commit(old, &err), FC_ERR_FENCED, "");
    fc_writer_close(old);
    write_text(successor, FC_TOPIC_OUTPUT, "fence/1/new");
    assert_ok(fc_writer_commit(successor, &err));
    write_text(bystander, FC_TOPIC_OUTPUT, "fence/1/other");
    assert_ok(fc_writer_commit(bystander, &err));
    fc_writer_close(successor);
    fc_writer_close(bystander);
    assert_keys(queue_of(state), output, "fence/1/new fence/1/other ");
}

static void await_lag(fc_queue *queue, follower *polled, int64_t wanted) {
    fc_error err;
    int64_t lag = -1;
    for (int tries = 0; lag != wanted; tries++) {
        if (tries == 1000) fail_with("the lag is %d, not %d", (int)lag, (int)wanted);
        fc_member_keep_alive(polled->member);
        follower_poll(polled, 20);
        assert_ok(fc_queue_lag(queue, FC_TOPIC_TASKS, &lag, &err));
    }
}

static void a_member_starts_after_what_was_acknowledged(void **state) {
    fc_queue *queue = queue_of(state);
    follower reader = {0};
    send_text(queue, FC_TOPIC_TASKS, 2, "ack/1/a", "v");
    send_text(queue, FC_TOPIC_TASKS, 2, "ack/1/b", "v");
    send_text(queue, FC_TOPIC_TASKS, 2, "ack/1/c", "v");
    follower_join(&reader, queue, FC_TOPIC_TASKS);
    follower_await_records(&reader, 1);
    fc_member_acknowledge(reader.member, NULL, 0);
    follower_await_records(&reader, 3);
    assert_string_equal(fc_buffer_text(&reader.keys), "ack/1/a ack/1/b ack/1/c ");
    await_lag(peer_of(state), &reader, 2);
    follower_leave(&reader);

    follower_join(&reader, peer_of(state), FC_TOPIC_TASKS);
    follower_await_records(&reader, 2);
    assert_string_equal(fc_buffer_text(&reader.keys), "ack/1/b ack/1/c ");
    fc_member_acknowledge(reader.member, NULL, 0);
    await_lag(queue, &reader, 0);
    follower_leave(&reader);
}

static void members_share_partitions_as_they_come_and_go(void **state) {
    follower members[3] = {0};
    for (size_t count = 1; count <= FC_COUNT_OF(members); count++) {
        follower_join(&members[count - 1], count % 2 ? queue_of(state) : peer_of(state),
                      FC_TOPIC_REQUESTS);
        followers_await_balance(members, count, CONTRACT_PARTITIONS);
    }
    follower_leave(&members[0]);
    followers_await_balance(members + 1, 2, CONTRACT_PARTITIONS);
    for (int32_t partition = 0; partition < CONTRACT_PARTITIONS; partition++)
        send_text(queue_of(state), FC_TOPIC_REQUESTS, partition, "share/1/a", "v");
    for (size_t i = 1; i < FC_COUNT_OF(members); i++) {
        follower_await_records(&members[i], CONTRACT_PARTITIONS / 2);
        assert_int_equal(follower_poll(&members[i], 10), FC_DELIVERY_NONE);
    }
    follower_leave(&members[1]);
    follower_leave(&members[2]);
}

static void members_get_only_committed_records(void **state) {
    fc_error err;
    follower reader = {0};
    fc_writer *writer = open_writer(queue_of(state), "for-members");
    write_text(writer, FC_TOPIC_ROUNDS, "seen/1/aborted");
    fc_writer_close(writer);
    writer = open_writer(queue_of(state), "for-members");
    write_text(writer, FC_TOPIC_ROUNDS, "seen/1/committed");
    follower_join(&reader, peer_of(state), FC_TOPIC_ROUNDS);
    followers_await_balance(&reader, 1, CONTRACT_PARTITIONS);
    assert_int_equal(follower_poll(&reader, 50), FC_DELIVERY_NONE);
    assert_int_equal(reader.record_count, 0);
    assert_ok(fc_writer_commit(writer, &err));
    follower_await_records(&reader, 1);
    assert_string_equal(fc_buffer_text(&reader.keys), "seen/1/committed ");
    fc_writer_close(writer);
    follower_leave(&reader);
}

/* A tombstone would show as a record that is not noise. */
static bool note_noise_unless_doomed(void *keys, const fc_record *record) {
    assert_true(is_noise(record));
    return record->key.data[record->key.size - 1] == '!' || note_key(keys, record);
}

/* Keys that end in '!' should have been freed. */
static void assert_survivors(void **state, fc_scan scan, const char *wanted) {
    fc_error err;
    fc_buffer keys = {0};
    if (((contract_subject *)*state)->frees_at_once) assert_keys(peer_of(state), scan, wanted);
    assert_ok(fc_queue_scan(peer_of(state), &scan, note_noise_unless_doomed, &keys, &err));
    assert_string_equal(fc_buffer_text(&keys), wanted);
    fc_buffer_free(&keys);
}

static void release_frees_only_the_early_rounds_of_its_run(void **state) {
    static const char *const keys[] = {"rel/0/a",  "rel/1/!",  "rel/2/!", "rel/3/a",
                                       "rel/10/a", "rel2/1/a", "rel"};
    fc_error err;
    fc_queue *queue = queue_of(state);
    const fc_scan contexts = scan_from_end(queue, FC_TOPIC_CONTEXTS, 1);
    const fc_scan output = scan_from_end(queue, FC_TOPIC_OUTPUT, 1);
    const fc_scan runs = scan_from_end(queue, FC_TOPIC_RUNS, 0);
    for (size_t i = 0; i < FC_COUNT_OF(keys); i++)
        send_noise(queue, FC_TOPIC_CONTEXTS, 1, keys[i], i == 1 ? 10 : 5000);
    send_noise(queue, FC_TOPIC_OUTPUT, 1, "rel/1/output", 5000);
    send_noise(queue, FC_TOPIC_RUNS, 0, "rel/1/run", 5000);
    const fc_record known[] = {text_record(FC_TOPIC_CONTEXTS, 1, keys[1], ""),
                               text_record(FC_TOPIC_CONTEXTS, 1, keys[2], "")};
    for (int repeat = 0; repeat < 2; repeat++)
        assert_ok(fc_queue_release(queue, "rel", 1, 2, known, FC_COUNT_OF(known), &err));
    assert_ok(fc_queue_release(queue, "unknown", 1, 2, NULL, 0, &err));
    assert_survivors(state, contexts, "rel/0/a rel/3/a rel/10/a rel2/1/a rel ");
    assert_survivors(state, output, "rel/1/output ");
    assert_survivors(state, runs, "rel/1/run ");
}

/* The log of changed rows has such round numbers, and is freed apart from the others. */
static void release_frees_only_its_range_of_rounds(void **state) {
    static const char *const keys[] = {"range/33554433/!", "range/33554434/!", "range/2/!",
                                       "range/1/a",        "range/3/a",        "range/33554431/a",
                                       "range/33554435/a", "range/335544330/a"};
    static const size_t sizes[] = {10, 50000};
    fc_error err;
    fc_queue *queue = queue_of(state);
    for (size_t size = 0; size < FC_COUNT_OF(sizes); size++) {
        const fc_scan blobs = scan_from_end(queue, FC_TOPIC_BLOBS, 1);
        fc_record known[FC_COUNT_OF(keys)];
        for (size_t i = 0; i < FC_COUNT_OF(keys); i++) {
            send_noise(queue, FC_TOPIC_BLOBS, 1, keys[i], sizes[size]);
            known[i] = text_record(FC_TOPIC_BLOBS, 1, keys[i], "");
        }
        assert_ok(fc_queue_release(queue, "range", 33554432, 33554434, known, 2, &err));
        assert_ok(fc_queue_release(queue, "range", 2, 2, known + 2, 1, &err));
        assert_ok(fc_queue_release(queue, "range", 33554432, 33554431, NULL, 0, &err));
        assert_survivors(
            state, blobs,
            "range/1/a range/3/a range/33554431/a range/33554435/a range/335544330/a ");
    }
}

static bool has_ended(void *newest, fc_bytes run, int64_t newest_ms) {
    const bool ended = fc_bytes_equal(run, fc_bytes_of("ended"));
    if (ended) *(int64_t *)newest = newest_ms;
    return ended;
}

static bool note_time(void *time_ms, const fc_record *record) {
    *(int64_t *)time_ms = record->timestamp_ms;
    return true;
}

static void purge_frees_only_ended_runs_and_offsets_go_on_rising(void **state) {
    fc_error err;
    fc_queue *queue = queue_of(state);
    const fc_scan clients = scan_from_end(queue, FC_TOPIC_CLIENTS, 2);
    const fc_scan output = scan_from_end(queue, FC_TOPIC_OUTPUT, 2);
    const fc_scan runs = scan_from_end(queue, FC_TOPIC_RUNS, 0);
    send_noise(queue, FC_TOPIC_RUNS, 0, "ended/0/run", 10);
    send_noise(queue, FC_TOPIC_CLIENTS, 2, "ended/0/!", 50000);
    send_noise(queue, FC_TOPIC_CLIENTS, 2, "live/0/a", 50000);
    const int64_t last = send_noise(queue, FC_TOPIC_OUTPUT, 2, "ended/1/!", 10);
    int64_t sent_ms = 0, newest_ms = 0;
    fc_scan timing = output;
    assert_ok(fc_queue_scan(queue, &timing, note_time, &sent_ms, &err));

    uint64_t freed_bytes;
    assert_ok(fc_queue_purge(queue, &(fc_purge){.ended = has_ended, .context = &newest_ms},
                             &freed_bytes, &err));
    assert_in_range(freed_bytes, 50010, 51000);
    assert_in_range(newest_ms, sent_ms, sent_ms + 1000);
    assert_survivors(state, clients, "live/0/a ");
    assert_survivors(state, output, "");
    assert_survivors(state, runs, "ended/0/run ");
    assert_true(send_noise(queue, FC_TOPIC_OUTPUT, 2, "live/1/a", 10) > last);
}

enum { SENDERS = 4, SENDS = 25 };

typedef struct sender {
    pthread_t thread;
    fc_queue *queue;
    int number;
    fc_status status;
    fc_error err;
} sender;

static void *send_series(void *context) {
    sender *self = context;
    fc_buffer noise = {0};
    fc_sleep_ms(20); /* So that the reader is most likely waiting by now. */
    for (int i = 0; i < SENDS && self->status == FC_OK; i++) {
        char key[32];
        snprintf(key, sizeof key, "threads/1/%d.%d", self->number, i);
        fc_record record = text_record(FC_TOPIC_SLICES, 0, key, "");
        make_noise(record.key, i % 2 ? 30 : 30000, &noise);
        record.value = fc_buffer_bytes(&noise);
        self->status = fc_queue_send(self->queue, &record, 1, &self->err);
    }
    fc_buffer_free(&noise);
    return NULL;
}

static void threads_share_a_handle_and_wake_a_follower(void **state) {
    fc_error err;
    sender senders[SENDERS];
    for (int i = 0; i < SENDERS; i++) {
        senders[i] = (sender){.queue = i ? queue_of(state) : peer_of(state), .number = i};
        assert_int_equal(pthread_create(&senders[i].thread, NULL, send_series, &senders[i]), 0);
    }
    int64_t woken_by_ms = 0;
    fc_scan scan = {FC_TOPIC_SLICES, .reach = FC_SCAN_FOLLOW, .wait_ms = 60000};
    const fc_status status = fc_queue_scan(queue_of(state), &scan, note_time, &woken_by_ms, &err);
    for (int i = 0; i < SENDERS; i++)
        pthread_join(senders[i].thread, NULL);
    assert_ok(status);
    for (int i = 0; i < SENDERS; i++)
        if (senders[i].status != FC_OK) fail_with("%s", senders[i].err.message);
    assert_in_range(woken_by_ms, fc_wall_ms() - 600000, fc_wall_ms());
    assert_int_equal(count_noise(queue_of(state), FC_TOPIC_SLICES, 0), SENDERS * SENDS);
}

static void a_later_handle_finds_the_records_and_partitions(void **state) {
    fc_error err;
    fc_queue_options options = *((contract_subject *)*state)->options;
    const fc_scan scan = scan_from_end(queue_of(state), FC_TOPIC_BLOBS, 3);
    send_text(queue_of(state), FC_TOPIC_BLOBS, 3, "later/1/a", "v");
    options.partitions = CONTRACT_PARTITIONS + 3;
    for (int read_only = 0; read_only < 2; read_only++) {
        fc_queue *later;
        options.read_only = read_only;
        assert_ok(fc_queue_open(&options, &later, &err));
        assert_int_equal(fc_queue_partitions(later, FC_TOPIC_BLOBS), CONTRACT_PARTITIONS);
        assert_keys(later, scan, "later/1/a ");
        fc_queue_close(later);
    }
}

static void a_missing_namespace_looks_empty_to_a_reader(void **state) {
    fc_error err;
    fc_queue *queue;
    fc_queue_options options = *((contract_subject *)*state)->options;
    char *name = fc_format("%s-missing", options.name_space);
    options.name_space = name;
    options.read_only = true;
    assert_ok(fc_queue_open(&options, &queue, &err));
    int64_t first, end, lag;
    assert_ok(fc_queue_bounds(queue, FC_TOPIC_BLOBS, 0, &first, &end, &err));
    assert_int_equal(first, end);
    assert_ok(fc_queue_lag(queue, FC_TOPIC_TASKS, &lag, &err));
    assert_int_equal(lag, 0);
    for (fc_scan_reach reach = FC_SCAN_FOLLOW; reach <= FC_SCAN_SETTLED; reach++)
        assert_keys(queue, ((fc_scan){FC_TOPIC_BLOBS, .reach = reach, .wait_ms = 5}), "");
    fc_queue_close(queue);
    free(name);
}

#define on_subject(test) cmocka_unit_test_prestate(test, subject)

int contract_run(contract_subject *subject) {
    const struct CMUnitTest for_all[] = {
        on_subject(new_topics_are_empty_and_have_their_partitions),
        on_subject(records_come_back_whole_at_their_offsets),
        on_subject(oversized_records_and_unknown_partitions_are_refused),
        on_subject(a_send_keeps_order_within_each_partition),
        on_subject(bounds_enclose_what_is_stored),
        on_subject(a_scan_goes_on_where_it_stopped),
        on_subject(a_visitor_may_use_the_queue),
        on_subject(records_taken_one_by_one_outlast_their_scans),
        on_subject(following_gives_nothing_until_something_is_sent),
        on_subject(runs_and_events_keep_the_latest_of_a_key),
        on_subject(a_transaction_appears_whole_or_not_at_all),
        on_subject(opening_a_name_fences_its_last_holder),
        on_subject(a_member_starts_after_what_was_acknowledged),
        on_subject(members_share_partitions_as_they_come_and_go),
        on_subject(members_get_only_committed_records),
        on_subject(release_frees_only_the_early_rounds_of_its_run),
        on_subject(release_frees_only_its_range_of_rounds),
        on_subject(purge_frees_only_ended_runs_and_offsets_go_on_rising),
    };
    const struct CMUnitTest for_real_queues[] = {
        on_subject(threads_share_a_handle_and_wake_a_follower),
        on_subject(a_later_handle_finds_the_records_and_partitions),
        on_subject(a_missing_namespace_looks_empty_to_a_reader),
    };
    int failed = cmocka_run_group_tests_name(subject->name, for_all, NULL, NULL);
    if (subject->options)
        failed += cmocka_run_group_tests_name(subject->name, for_real_queues, NULL, NULL);
    return failed;
}

int contract_run_on(const char *name, fc_queue_options options, bool frees_at_once) {
    fc_error err;
    options.partitions = CONTRACT_PARTITIONS;
    contract_subject subject = {name, .frees_at_once = frees_at_once, .options = &options};
    int failed = 1;
    if (fc_queue_open(&options, &subject.queue, &err) == FC_OK &&
        fc_queue_open(&options, &subject.peer, &err) == FC_OK)
        failed = contract_run(&subject);
    else
        print_error("%s\n", err.message);
    fc_queue_close(subject.queue);
    fc_queue_close(subject.peer);
    return failed;
}

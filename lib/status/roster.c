#include "status/roster.h"

#include "base/clock.h"
#include "base/digest.h"
#include "queue/kafka/inspect.h"
#include "runner/runner.h"

enum {
    LISTEN_MS = FC_HEARTBEAT_MS * 3 / 2,
    LISTEN_STEP_MS = 50,
    OUTLIVING_BEATS = 4,
    REMEMBERED_REJECTIONS = 256,
};

typedef struct reading {
    fc_roster *roster;
    int64_t began_ms;
    bool is_continuous; /* What it delivers was sent since roster->read_ms. */
} reading;

static fc_worker *workers_of(const fc_roster *roster) {
    return FC_ITEMS(fc_worker, &roster->workers);
}

size_t fc_roster_count(const fc_roster *roster) {
    return FC_ITEM_COUNT(fc_worker, &roster->workers);
}

const fc_worker *fc_roster_worker(const fc_roster *roster, size_t index) {
    return &workers_of(roster)[index];
}

static void free_worker(fc_worker *worker) {
    fc_message_free(&worker->latest);
    fc_message_free(&worker->equipped);
}

void fc_roster_free(fc_roster *roster) {
    for (size_t i = 0; i < fc_roster_count(roster); i++)
        free_worker(&workers_of(roster)[i]);
    for (size_t i = 0; i < FC_LISTED_REJECTIONS; i++)
        fc_message_free(&roster->rejections[i]);
    fc_buffer_free(&roster->workers);
    fc_buffer_free(&roster->rejected);
}

static int compare_names(fc_bytes a, fc_bytes b) {
    const size_t shared = FC_MIN(a.size, b.size);
    const int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static fc_worker *find_or_add(fc_roster *roster, fc_bytes name) {
    const size_t count = fc_roster_count(roster);
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const int order = compare_names(workers_of(roster)[middle].latest.heartbeat.worker, name);
        if (order == 0) return &workers_of(roster)[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    fc_buffer_extend(&roster->workers, sizeof(fc_worker));
    fc_worker *place = workers_of(roster) + low;
    memmove(place + 1, place, (count - low) * sizeof *place);
    return memset(place, 0, sizeof *place);
}

static void drop(fc_roster *roster, fc_worker *worker) {
    free_worker(worker);
    roster->workers.size -= sizeof *worker;
    const size_t later = fc_roster_count(roster) - (size_t)(worker - workers_of(roster));
    memmove(worker, worker + 1, later * sizeof *worker);
}

static void take_heartbeat(const reading *r, const fc_message *message, int64_t offset) {
    fc_worker *worker = find_or_add(r->roster, message->heartbeat.worker);
    if (message->heartbeat.has_left) {
        drop(r->roster, worker);
        return;
    }
    fc_message_copy(message, &worker->latest);
    if (message->heartbeat.engines.size) fc_message_copy(message, &worker->equipped);
    const int64_t now_ms = fc_monotonic_ms();
    int64_t age_ms = fc_wall_ms() - message->heartbeat.time_ms;
    if (r->is_continuous) age_ms = FC_MAX(0, FC_MIN(age_ms, now_ms - r->roster->read_ms));
    worker->offset = offset;
    worker->heard_ms = now_ms - FC_MAX(age_ms, 0);
    worker->is_doubtful =
        age_ms < -FC_HEARTBEAT_MS || r->began_ms - worker->heard_ms > FC_SILENCE_MS;
}

/* Every collector reports the same record of the topic runs, and so may a restarted worker. */
static void take_rejection(fc_roster *roster, const fc_message *message, fc_bytes key) {
    const uint64_t digest = fc_digest(key);
    const size_t known = FC_ITEM_COUNT(uint64_t, &roster->rejected);
    for (size_t i = 0; i < known; i++)
        if (FC_ITEMS(uint64_t, &roster->rejected)[i] == digest) return;
    if (known < REMEMBERED_REJECTIONS) fc_buffer_extend(&roster->rejected, sizeof digest);
    const int64_t number = roster->rejection_count++;
    FC_ITEMS(uint64_t, &roster->rejected)[number % REMEMBERED_REJECTIONS] = digest;
    fc_message_copy(message, &roster->rejections[number % FC_LISTED_REJECTIONS]);
}

static bool take_record(void *context, const fc_record *record) {
    const reading *r = context;
    fc_message message = {0};
    fc_error ignored;
    fc_message_decode(record->value, &message, &ignored);
    if (message.kind == FC_MESSAGE_HEARTBEAT) take_heartbeat(r, &message, record->offset);
    if (message.kind == FC_MESSAGE_REJECTION) take_rejection(r->roster, &message, record->key);
    fc_message_free(&message);
    return true;
}

static fc_status read_on(fc_roster *roster, bool is_continuous, fc_error *err) {
    const int64_t began_ms = fc_monotonic_ms();
    fc_scan scan = {.topic = FC_TOPIC_EVENTS, .offset = roster->offset, .reach = FC_SCAN_VISIBLE};
    reading r = {roster, began_ms, is_continuous};
    fc_status status = fc_queue_scan(roster->queue, &scan, take_record, &r, err);
    roster->offset = scan.offset;
    if (status == FC_OK) roster->read_ms = began_ms;
    return status;
}

static fc_status read_tail(fc_roster *roster, fc_error *err) {
    int64_t first, end;
    fc_status status = fc_queue_bounds(roster->queue, FC_TOPIC_EVENTS, 0, &first, &end, err);
    if (status != FC_OK) return status;
    roster->offset = FC_MAX(roster->offset, FC_MAX(first, end - FC_ROSTER_TAIL_RECORDS));
    return read_on(roster, false, err);
}

/* A worker is surely gone if all the others have beaten several times since it last did. */
static bool has_doubts(const fc_roster *roster) {
    const int64_t outlived = roster->offset - OUTLIVING_BEATS * (int64_t)fc_roster_count(roster);
    for (size_t i = 0; i < fc_roster_count(roster); i++)
        if (workers_of(roster)[i].is_doubtful && workers_of(roster)[i].offset >= outlived)
            return true;
    return false;
}

static fc_status settle_doubts(fc_roster *roster, fc_error *err) {
    const int64_t deadline_ms = fc_monotonic_ms() + LISTEN_MS;
    fc_status status = FC_OK;
    while (status == FC_OK && has_doubts(roster) && roster->read_ms < deadline_ms) {
        fc_sleep_ms(LISTEN_STEP_MS);
        status = read_on(roster, true, err);
    }
    return status;
}

static void drop_the_silent(fc_roster *roster) {
    size_t kept = 0;
    for (size_t i = 0; i < fc_roster_count(roster); i++) {
        fc_worker *worker = &workers_of(roster)[i];
        if (worker->is_doubtful || roster->read_ms - worker->heard_ms > FC_SILENCE_MS)
            free_worker(worker);
        else
            workers_of(roster)[kept++] = *worker;
    }
    roster->workers.size = kept * sizeof(fc_worker);
}

fc_status fc_roster_refresh(fc_roster *roster, fc_error *err) {
    const bool is_continuous = roster->read_ms && fc_monotonic_ms() - roster->read_ms < LISTEN_MS;
    fc_status status = is_continuous ? read_on(roster, true, err) : read_tail(roster, err);
    /* The users of an embedded queue share one clock. */
    if (status == FC_OK && fc_queue_is_kafka(roster->queue)) status = settle_doubts(roster, err);
    if (status == FC_OK) drop_the_silent(roster);
    return status;
}

bool fc_worker_serves(const fc_worker *worker, const char *stage, const char *private_run) {
    const fc_heartbeat *beat = &worker->latest.heartbeat;
    if (!fc_bytes_equal(beat->stage, fc_bytes_of(stage))) return false;
    if (!private_run) return !beat->is_private;
    return beat->is_private && strcmp(worker->latest.run, private_run) == 0;
}

int64_t fc_worker_clock_ms(const fc_roster *roster, const fc_worker *worker) {
    return worker->latest.heartbeat.time_ms + roster->read_ms - worker->heard_ms;
}

size_t fc_roster_listed_rejections(const fc_roster *roster) {
    return (size_t)FC_MIN(roster->rejection_count, FC_LISTED_REJECTIONS);
}

const fc_rejection *fc_roster_rejection(const fc_roster *roster, size_t index) {
    const size_t number = (size_t)roster->rejection_count - 1 - index;
    return &roster->rejections[number % FC_LISTED_REJECTIONS].rejection;
}

/* A member holds a claim on one of its topic's seats, and one on each partition that it owns. From
 * the taken seats each works out its own share, gives up what is beyond it, and takes free
 * partitions up to it. */
#include "base/clock.h"
#include "queue/embedded/cursor.h"

#include <unistd.h>

enum { MAX_SEATS = 4096, CLAIMS_PER_TOPIC = 1 << 16, STORE_INTERVAL_MS = 100 };

typedef struct partition_state {
    bool owned;
    bool is_revoked;                         /* Given up, but the caller has not been told. */
    int64_t end;                             /* As last seen. */
    int64_t delivered, acknowledged, stored; /* Offsets, each at or below the one before. */
} partition_state;

typedef struct embedded_member {
    fc_member base;
    fc_embedded *queue;
    fc_topic topic;
    int claims;
    int64_t seat;
    partition_state *partitions;
    int32_t partition_count, owned_count, last_served;
    uint32_t roster_seen, roster_shed_for, topic_seen;
    int64_t next_review_ms, next_store_ms;
    bool has_unstored;
    fc_embedded_cursor cursor;
} embedded_member;

static int64_t seat_claim(const embedded_member *member, int64_t seat) {
    return ((int64_t)member->topic + 1) * CLAIMS_PER_TOPIC + seat;
}

static int64_t partition_claim(const embedded_member *member, int32_t partition) {
    return seat_claim(member, MAX_SEATS) + partition;
}

static void announce_roster(const embedded_member *member) {
    fc_signals *signals = member->queue->folder.signals;
    atomic_fetch_add(&signals->roster[member->topic], 1);
    fc_signal_raise(&signals->topic[member->topic]);
}

static int32_t fair_share(const embedded_member *member) {
    int32_t members = 1, rank = 0;
    for (int64_t seat = 0; seat < MAX_SEATS; seat++) {
        const int64_t claim = seat_claim(member, seat);
        if (!fc_claims_held_elsewhere(member->claims, claim, MAX_SEATS - seat)) break;
        if (!fc_claims_held_elsewhere(member->claims, claim, 1)) continue;
        members++;
        rank += seat < member->seat;
    }
    return member->partition_count / members + (rank < member->partition_count % members);
}

/* A failure only makes records repeat, and the next acknowledgement tries again. */
static void store_acknowledgements(embedded_member *member) {
    if (!member->has_unstored) return;
    fc_index_link *link = fc_index_write(member->queue->index);
    for (int32_t i = 0; i < member->partition_count; i++) {
        const partition_state *state = &member->partitions[i];
        if (state->acknowledged == state->stored) continue;
        fc_index_run(
            link, "UPDATE logs SET acknowledged = ? WHERE id = ?",
            FC_SQL_ARGS(FC_SQL_INT(state->acknowledged), FC_SQL_INT(fc_log_id(member->topic, i))));
    }
    fc_error ignored;
    const bool stored = fc_index_end(link, &ignored) == FC_OK;
    for (int32_t i = 0; stored && i < member->partition_count; i++)
        member->partitions[i].stored = member->partitions[i].acknowledged;
    member->has_unstored = false;
    member->next_store_ms = fc_monotonic_ms() + STORE_INTERVAL_MS;
}

static void give_up(embedded_member *member, int32_t partition) {
    store_acknowledgements(member);
    member->partitions[partition] = (partition_state){.is_revoked = true};
    member->owned_count--;
    fc_claims_drop(member->claims, partition_claim(member, partition), 1);
    announce_roster(member);
}

/* The partition of the latest record stays, since that record may still be in the works. */
static void shed_surplus(embedded_member *member, int32_t share) {
    for (int32_t i = member->partition_count - 1; i >= 0 && member->owned_count > share; i--) {
        if (member->partitions[i].owned && (i != member->last_served || share == 0))
            give_up(member, i);
    }
}

static bool report_revoked(embedded_member *member, fc_delivery *delivery) {
    for (int32_t i = 0; i < member->partition_count; i++) {
        if (!member->partitions[i].is_revoked) continue;
        member->partitions[i].is_revoked = false;
        *delivery = (fc_delivery){FC_DELIVERY_REVOKED, {.partition = i}};
        return true;
    }
    return false;
}

static fc_status take_one(embedded_member *member, fc_delivery *delivery, fc_error *err) {
    int32_t partition = 0;
    while (partition < member->partition_count &&
           (member->partitions[partition].owned ||
            !fc_claim_take(member->claims, partition_claim(member, partition))))
        partition++;
    if (partition == member->partition_count) return FC_OK;

    fc_index_link *link = fc_index_read(member->queue->index);
    const int64_t start =
        fc_index_run(link, "SELECT acknowledged FROM logs WHERE id = ?",
                     FC_SQL_ARGS(FC_SQL_INT(fc_log_id(member->topic, partition))));
    fc_status status = fc_index_end(link, err);
    if (status != FC_OK) {
        fc_claims_drop(member->claims, partition_claim(member, partition), 1);
        return status;
    }
    member->partitions[partition] = (partition_state){
        .owned = true, .end = start, .delivered = start, .acknowledged = start, .stored = start};
    member->owned_count++;
    *delivery = (fc_delivery){FC_DELIVERY_ASSIGNED, {.partition = partition}};
    return FC_OK;
}

/* Delivers one move towards the member's share, if there is one. */
static fc_status rebalance(embedded_member *member, fc_delivery *delivery, fc_error *err) {
    const int32_t share = fair_share(member);
    shed_surplus(member, share);
    if (report_revoked(member, delivery)) return FC_OK;
    return member->owned_count < share ? take_one(member, delivery, err) : FC_OK;
}

static fc_status read_ends(embedded_member *member, fc_error *err) {
    const int64_t first = fc_log_id(member->topic, 0);
    fc_index_link *link = fc_index_read(member->queue->index);
    fc_index_rows *rows =
        fc_index_query(link, "SELECT id, next FROM logs WHERE id >= ? AND id < ?",
                       FC_SQL_ARGS(FC_SQL_INT(first), FC_SQL_INT(first + member->partition_count)));
    while (fc_index_next(link, rows)) {
        const int64_t partition = fc_index_int(rows, 0) - first;
        if (partition >= 0 && partition < member->partition_count)
            member->partitions[partition].end = fc_index_int(rows, 1);
    }
    return fc_index_end(link, err);
}

/* Catches up with what was signalled, and now and then with what was not: a death. */
static fc_status review(embedded_member *member, fc_delivery *delivery, fc_error *err) {
    fc_signals *signals = member->queue->folder.signals;
    const uint32_t topic = signals->topic[member->topic], roster = signals->roster[member->topic];
    const int64_t now_ms = fc_monotonic_ms();
    const bool due = now_ms >= member->next_review_ms || roster != member->roster_seen;
    if (due) {
        member->next_review_ms = 0; /* Until a review finds nothing to move. */
        fc_status status = rebalance(member, delivery, err);
        if (status != FC_OK || delivery->kind != FC_DELIVERY_NONE) return status;
        member->roster_seen = roster;
        member->next_review_ms = now_ms + FC_SIGNAL_MAX_WAIT_MS;
    }
    if (!due && topic == member->topic_seen) return FC_OK;
    member->topic_seen = topic;
    return read_ends(member, err);
}

/* Partitions take turns, so that a busy one starves no other. */
static fc_status deliver_record(embedded_member *member, fc_delivery *delivery, fc_error *err) {
    for (int32_t turn = 0; turn < member->partition_count; turn++) {
        member->last_served = (member->last_served + 1) % member->partition_count;
        partition_state *state = &member->partitions[member->last_served];
        if (!state->owned || state->delivered >= state->end) continue;

        bool found;
        fc_record record;
        fc_embedded_cursor_seek(&member->cursor, member->topic, member->last_served,
                                state->delivered);
        fc_status status = fc_embedded_cursor_next(&member->cursor, &record, &found, err);
        fc_embedded_cursor_rest(&member->cursor);
        /* A damaged record is reported once, and does not block those behind it. */
        if (found || status == FC_ERR_CORRUPT)
            state->delivered = FC_MAX(state->delivered, record.offset + 1);
        if (found) *delivery = (fc_delivery){FC_DELIVERY_RECORD, record};
        if (found || status != FC_OK) return status;
        state->delivered = state->end;
    }
    return FC_OK;
}

fc_status fc_embedded_member_poll(fc_member *base, int wait_ms, fc_delivery *delivery,
                                  fc_error *err) {
    embedded_member *member = (embedded_member *)base;
    const int64_t deadline_ms = fc_monotonic_ms() + wait_ms;
    for (;;) {
        fc_embedded_member_keep_alive(base);
        fc_status status = review(member, delivery, err);
        if (status == FC_OK && delivery->kind == FC_DELIVERY_NONE)
            status = deliver_record(member, delivery, err);
        if (status != FC_OK || delivery->kind != FC_DELIVERY_NONE) return status;

        const int64_t now_ms = fc_monotonic_ms();
        if (now_ms >= deadline_ms) return FC_OK;
        int64_t wake_ms = FC_MIN(deadline_ms, member->next_review_ms);
        if (member->has_unstored) wake_ms = FC_MIN(wake_ms, member->next_store_ms);
        fc_signal_wait(&member->queue->folder.signals->topic[member->topic], member->topic_seen,
                       FC_MAX(wake_ms - now_ms, 0));
    }
}

void fc_embedded_member_acknowledge(fc_member *base, const fc_place *unhandled, size_t count) {
    embedded_member *member = (embedded_member *)base;
    for (int32_t i = 0; i < member->partition_count; i++) {
        partition_state *state = &member->partitions[i];
        state->acknowledged =
            FC_MAX(state->acknowledged, fc_handled_end(i, state->delivered, unhandled, count));
        member->has_unstored |= state->acknowledged != state->stored;
    }
}

/* Claims need no renewal. But a newcomer must not wait for its share until long work is over. */
void fc_embedded_member_keep_alive(fc_member *base) {
    embedded_member *member = (embedded_member *)base;
    if (member->has_unstored && fc_monotonic_ms() >= member->next_store_ms)
        store_acknowledgements(member);
    const uint32_t roster = member->queue->folder.signals->roster[member->topic];
    if (roster == member->roster_shed_for) return;
    member->roster_shed_for = roster;
    shed_surplus(member, fair_share(member));
}

fc_status fc_embedded_member_open(fc_queue *queue, fc_topic topic, fc_member **out, fc_error *err) {
    fc_embedded *self = fc_embedded_of(queue);
    if (self->folder.read_only) return fc_fail(err, FC_ERR_INPUT, "the queue was opened read-only");
    int claims;
    fc_status status = fc_claims_open(&self->folder, &claims, err);
    if (status != FC_OK) return status;

    embedded_member *member = fc_alloc(1, sizeof *member);
    *member = (embedded_member){
        {queue}, self, topic, claims, .partition_count = queue->partitions[topic]};
    member->partitions = fc_alloc((size_t)member->partition_count, sizeof *member->partitions);
    fc_embedded_cursor_init(&member->cursor, self);
    while (!fc_claim_take(claims, seat_claim(member, member->seat))) {
        if (++member->seat < MAX_SEATS) continue;
        fc_embedded_member_close(&member->base);
        return fc_fail(err, FC_ERR_SYSTEM, "the topic %s already has the limit of %d members",
                       fc_topic_name(topic), MAX_SEATS);
    }
    announce_roster(member);
    *out = &member->base;
    return FC_OK;
}

void fc_embedded_member_close(fc_member *base) {
    embedded_member *member = (embedded_member *)base;
    store_acknowledgements(member);
    /* Closing alone would leave the claims with any child process that shares the descriptor. */
    fc_claims_drop(member->claims, seat_claim(member, 0), CLAIMS_PER_TOPIC);
    close(member->claims);
    announce_roster(member);
    fc_embedded_cursor_free(&member->cursor);
    free(member->partitions);
    free(member);
}

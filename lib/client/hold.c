#include "client/hold.h"

#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "base/thread.h"
#include "store/outbox.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define HOLD_STAGE "hold"

enum {
    RENEWAL_MS = 500,
    SILENCE_MS = 6000,
    STALE_MS = 3600000, /* No two clocks are this far apart, so there is no need to listen. */
    LISTEN_STEP_MS = 50,
    TAIL_RECORDS = 65536,
};

typedef struct host_name {
    char text[64];
} host_name;

static host_name own_host(void) {
    host_name host = {0};
    if (gethostname(host.text, sizeof host.text - 1) != 0 ||
        !fc_text_is_utf8(fc_bytes_of(host.text)))
        host.text[0] = '\0';
    return host;
}

struct fc_hold {
    fc_queue *queue;
    char run[FC_MAX_RUN_ID_BYTES + 1], name[32];
    pthread_t thread;

    fc_lock *lock; /* For the rest. */
    int64_t renewed_ms;
    bool has_lapsed, is_released;
};

static fc_status announce(const fc_hold *hold, bool has_left, fc_error *err) {
    const host_name host = own_host();
    fc_message message = fc_message_of(FC_MESSAGE_HEARTBEAT, hold->run, 0, FC_NO_SHARD);
    message.heartbeat = (fc_heartbeat){.worker = fc_bytes_of(hold->name),
                                       .stage = fc_bytes_of(HOLD_STAGE),
                                       .host = fc_bytes_of(host.text),
                                       .pid = getpid(),
                                       .is_private = true,
                                       .has_left = has_left,
                                       .time_ms = fc_wall_ms()};
    return fc_message_send(hold->queue, FC_TOPIC_EVENTS, 0, &message, err);
}

/* By the wall clock, which goes on while a laptop sleeps. */
static void note_lapse(fc_hold *hold) {
    hold->has_lapsed |= fc_wall_ms() - hold->renewed_ms > SILENCE_MS / 2;
}

static void *renew(void *context) {
    fc_hold *hold = context;
    fc_lock_take(hold->lock);
    while (!hold->is_released) {
        fc_lock_wait(hold->lock, RENEWAL_MS);
        if (hold->is_released) break;
        fc_lock_release(hold->lock);
        fc_error ignored;
        const bool is_sent = announce(hold, false, &ignored) == FC_OK;
        fc_lock_take(hold->lock);
        note_lapse(hold);
        if (is_sent) hold->renewed_ms = fc_wall_ms();
    }
    fc_lock_release(hold->lock);
    return NULL;
}

fc_status fc_hold_take(fc_queue *queue, const char *run, fc_hold **out, fc_error *err) {
    fc_hold *hold = fc_alloc(1, sizeof *hold);
    *hold = (fc_hold){.queue = queue, .lock = fc_lock_new()};
    snprintf(hold->run, sizeof hold->run, "%s", run);
    snprintf(hold->name, sizeof hold->name, HOLD_STAGE "-%012" PRIx64, fc_random_nonce() >> 16);
    fc_status status = announce(hold, false, err);
    hold->renewed_ms = fc_wall_ms();
    if (status == FC_OK) status = fc_thread_start(renew, hold, &hold->thread, err);
    *out = status == FC_OK ? hold : NULL;
    if (status == FC_OK) return FC_OK;
    fc_lock_free(hold->lock);
    free(hold);
    return status;
}

void fc_hold_release(fc_hold *hold) {
    if (!hold) return;
    fc_lock_take(hold->lock);
    const bool queue_answers = fc_wall_ms() - hold->renewed_ms < SILENCE_MS;
    hold->is_released = true;
    fc_lock_wake(hold->lock);
    fc_lock_release(hold->lock);
    fc_thread_join(hold->thread);
    fc_error ignored; /* Silence releases it too. */
    if (queue_answers) announce(hold, true, &ignored);
    fc_lock_free(hold->lock);
    free(hold);
}

bool fc_hold_has_lapsed(fc_hold *hold) {
    fc_lock_take(hold->lock);
    note_lapse(hold);
    const bool has_lapsed = hold->has_lapsed;
    fc_lock_release(hold->lock);
    return has_lapsed;
}

typedef struct holder {
    fc_message latest; /* Its Heartbeat. */
    bool is_alive;     /* Otherwise that is not yet known. */
} holder;

static size_t holder_count(const fc_holds *holds) {
    return FC_ITEM_COUNT(holder, &holds->holders);
}

static holder *holder_at(const fc_holds *holds, size_t index) {
    return &FC_ITEMS(holder, &holds->holders)[index];
}

static void drop_holder(fc_holds *holds, size_t index) {
    fc_message_free(&holder_at(holds, index)->latest);
    *holder_at(holds, index) = *holder_at(holds, holder_count(holds) - 1);
    holds->holders.size -= sizeof(holder);
}

void fc_holds_free(fc_holds *holds) {
    while (holder_count(holds) > 0)
        drop_holder(holds, 0);
    fc_buffer_free(&holds->holders);
}

typedef struct reading {
    fc_holds *holds;
    bool is_live; /* What it delivers was sent a moment ago. */
} reading;

static void take_heartbeat(const reading *r, const fc_message *message) {
    fc_holds *holds = r->holds;
    size_t index = 0;
    while (index < holder_count(holds) &&
           !fc_bytes_equal(holder_at(holds, index)->latest.heartbeat.worker,
                           message->heartbeat.worker))
        index++;
    if (index == holder_count(holds)) *FC_PUSH(holder, &holds->holders) = (holder){0};
    fc_message_copy(message, &holder_at(holds, index)->latest);
    holder_at(holds, index)->is_alive |= r->is_live;
    if (message->heartbeat.has_left) drop_holder(holds, index);
}

static bool take_record(void *context, const fc_record *record) {
    fc_message message = {0};
    fc_error foreign;
    if (fc_message_decode(record->value, &message, &foreign) == FC_OK &&
        message.kind == FC_MESSAGE_HEARTBEAT &&
        fc_bytes_equal(message.heartbeat.stage, fc_bytes_of(HOLD_STAGE)))
        take_heartbeat(context, &message);
    fc_message_free(&message);
    return true;
}

static fc_status read_on(fc_holds *holds, bool is_live, fc_error *err) {
    fc_scan scan = {.topic = FC_TOPIC_EVENTS, .offset = holds->offset, .reach = FC_SCAN_VISIBLE};
    const fc_status status =
        fc_queue_scan(holds->queue, &scan, take_record, &(reading){holds, is_live}, err);
    holds->offset = scan.offset;
    return status;
}

/* Ctrl-Z silences a holder too, which only its own host can tell from death. */
static bool is_suspended_here(const fc_heartbeat *beat) {
    if (!fc_bytes_equal(beat->host, fc_bytes_of(own_host().text))) return false;
    char *path = fc_format("/proc/%" PRId64 "/status", beat->pid);
    fc_buffer about = {0};
    fc_error gone;
    const bool is_suspended = fc_file_read(path, FC_MIB, &about, &gone) == FC_OK &&
                              strcasestr(fc_buffer_text(&about), "\nState:\tT");
    fc_buffer_free(&about);
    free(path);
    return is_suspended;
}

/* Drops the holders that are dead or do not matter, and gives whether any is still in doubt. */
static bool weed(fc_holds *holds, bool has_listened, fc_hold_filter matters, void *context) {
    bool has_doubts = false;
    for (size_t i = holder_count(holds); i-- > 0;) {
        holder *each = holder_at(holds, i);
        const fc_heartbeat *beat = &each->latest.heartbeat;
        each->is_alive = each->is_alive || is_suspended_here(beat);
        if (each->is_alive) continue;
        if (has_listened || fc_wall_ms() - beat->time_ms > STALE_MS ||
            !matters(context, fc_bytes_of(each->latest.run)))
            drop_holder(holds, i);
        else
            has_doubts = true;
    }
    return has_doubts;
}

fc_status fc_holds_refresh(fc_holds *holds, fc_hold_filter matters, void *context, fc_error *err) {
    int64_t first, end;
    fc_status status = fc_queue_bounds(holds->queue, FC_TOPIC_EVENTS, 0, &first, &end, err);
    if (status != FC_OK) return status;
    holds->offset = FC_MAX(holds->offset, FC_MAX(first, end - TAIL_RECORDS));
    status = read_on(holds, false, err);
    const int64_t deadline_ms = fc_monotonic_ms() + SILENCE_MS;
    for (bool has_listened = false;
         status == FC_OK && weed(holds, has_listened, matters, context);) {
        fc_sleep_ms(LISTEN_STEP_MS);
        has_listened = fc_monotonic_ms() >= deadline_ms;
        status = read_on(holds, true, err);
    }
    return status;
}

bool fc_holds_include(const fc_holds *holds, fc_bytes run) {
    for (size_t i = 0; i < holder_count(holds); i++) {
        if (fc_bytes_equal(fc_bytes_of(holder_at(holds, i)->latest.run), run)) return true;
    }
    return false;
}

static bool is_of_gc(void *unused, fc_bytes run) {
    (void)unused;
    return run.size == 0;
}

fc_status fc_holds_await_gc(fc_queue *queue, fc_pulse pulse, fc_error *err) {
    for (;;) {
        fc_holds holds = {.queue = queue};
        const fc_status status = fc_holds_refresh(&holds, is_of_gc, NULL, err);
        const bool is_under_way = fc_holds_include(&holds, fc_bytes_of(""));
        fc_holds_free(&holds);
        if (status != FC_OK || !is_under_way) return status;
        if (!fc_pulse_beat(pulse)) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
        fc_sleep_ms(RENEWAL_MS);
    }
}

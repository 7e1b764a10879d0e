/* The embedded queue's own latency: a small record goes round a ring of threads and topics. Prints
 * the time at which each lap ends. */
#include "floor.h"

#include "queue/queue.h"

static const fc_topic topics[FLOOR_HOPS] = {FC_TOPIC_ROUNDS, FC_TOPIC_CONTEXTS, FC_TOPIC_TASKS,
                                            FC_TOPIC_PARTIALS};

typedef struct ring {
    fc_queue *queue;
    size_t laps;
} ring;

static void send_to(fc_queue *queue, size_t hop) {
    static const uint8_t value[100];
    fc_error err;
    fc_record record = {.topic = topics[hop % FLOOR_HOPS],
                        .key = fc_bytes_of("ring/1/token"),
                        .value = {value, sizeof value}};
    floor_check(fc_queue_send(queue, &record, 1, &err), &err);
}

static bool note_arrival(void *has_arrived, const fc_record *record) {
    (void)record;
    *(bool *)has_arrived = true;
    return false;
}

static void relay(void *context, size_t hop, size_t thread) {
    (void)thread;
    const ring *all = context;
    fc_scan scan = {.topic = topics[hop], .reach = FC_SCAN_FOLLOW, .wait_ms = 100};
    for (size_t lap = 0; lap < all->laps; lap++) {
        fc_error err;
        for (bool has_arrived = false; !has_arrived;)
            floor_check(fc_queue_scan(all->queue, &scan, note_arrival, &has_arrived, &err), &err);
        if (hop == 0) printf("%.6f\n", floor_seconds());
        send_to(all->queue, hop + 1);
    }
}

void floor_embedded_hops(char **operands) {
    fc_error err;
    ring all = {.laps = floor_number(operands[1])};
    floor_check(fc_queue_open(&(fc_queue_options){.folder = operands[0]}, &all.queue, &err), &err);
    send_to(all.queue, 0);
    floor_threads(FLOOR_HOPS, relay, &all);
    fc_queue_close(all.queue);
}

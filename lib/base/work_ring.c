#include "base/work_ring.h"

#include "base/memory.h"
#include "base/thread.h"

#include <stdatomic.h>

enum { BEAT_MS = 50, IDLE_MS = 1000 };

struct fc_work_ring {
    size_t slot_count;
    fc_ring_work *work;
    void *context;
    fc_pulse pulse;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_ending;

    fc_lock *lock; /* Guards the rest. */
    size_t given, done;
    fc_status fault;
    fc_error cause;
};

fc_work_ring *fc_work_ring_new(size_t slot_count, fc_ring_work *work, void *context,
                               fc_pulse pulse) {
    fc_work_ring *ring = fc_alloc(1, sizeof *ring);
    ring->slot_count = slot_count;
    ring->work = work;
    ring->context = context;
    ring->pulse = pulse;
    ring->lock = fc_lock_new();
    return ring;
}

void fc_work_ring_free(fc_work_ring *ring) {
    if (!ring) return;
    fc_lock_take(ring->lock);
    ring->is_ending = true;
    fc_lock_wake(ring->lock);
    fc_lock_release(ring->lock);
    if (ring->has_thread) fc_thread_join(ring->thread);
    fc_lock_free(ring->lock);
    free(ring);
}

static bool goes_on(void *context) {
    return !((fc_work_ring *)context)->is_ending;
}

static void *serve(void *context) {
    fc_work_ring *ring = context;
    fc_lock_take(ring->lock);
    while (!ring->is_ending && ring->fault == FC_OK) {
        if (ring->done == ring->given) {
            fc_lock_wait(ring->lock, IDLE_MS);
            continue;
        }
        const size_t slot = ring->done % ring->slot_count;
        fc_lock_release(ring->lock);
        const fc_status status =
            ring->work(ring->context, slot, (fc_pulse){goes_on, ring}, &ring->cause);
        fc_lock_take(ring->lock);
        ring->fault = status;
        ring->done += status == FC_OK;
        fc_lock_wake(ring->lock);
    }
    fc_lock_release(ring->lock);
    return NULL;
}

/* Waits until the work has at most `most_behind` slots left to do. */
static fc_status give_and_wait(fc_work_ring *ring, size_t most_behind, fc_error *err) {
    fc_lock_take(ring->lock);
    ring->given++;
    fc_lock_wake(ring->lock);
    fc_lock_release(ring->lock);
    while (fc_pulse_beat(ring->pulse)) {
        fc_lock_take(ring->lock);
        if (ring->given - ring->done > most_behind && ring->fault == FC_OK)
            fc_lock_wait(ring->lock, BEAT_MS);
        const bool is_ready = ring->given - ring->done <= most_behind;
        const fc_status fault = ring->fault;
        fc_lock_release(ring->lock);
        if (is_ready) return FC_OK;
        if (fault == FC_OK) continue;
        *err = ring->cause;
        return fault;
    }
    return fc_fail(err, FC_ERR_STOPPED, "interrupted");
}

fc_status fc_work_ring_turn(fc_work_ring *ring, size_t *slot, fc_error *err) {
    *slot = 0;
    if (ring->slot_count == 1) return ring->work(ring->context, 0, ring->pulse, err);
    fc_status status = ring->has_thread ? FC_OK : fc_thread_start(serve, ring, &ring->thread, err);
    if (status != FC_OK) return status;
    ring->has_thread = true;
    status = give_and_wait(ring, ring->slot_count - 1, err);
    *slot = ring->given % ring->slot_count;
    return status;
}

fc_status fc_work_ring_fetch(fc_work_ring *ring, size_t *slot, fc_error *err) {
    if (!ring->has_thread) ring->given = ring->slot_count - 1;
    return fc_work_ring_turn(ring, slot, err);
}

fc_status fc_work_ring_finish(fc_work_ring *ring, fc_error *err) {
    return ring->has_thread ? give_and_wait(ring, 0, err)
                            : ring->work(ring->context, 0, ring->pulse, err);
}

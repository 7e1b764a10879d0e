/* Takes the place of base/clock.c, thread.c and nonce.c, so that the product's own loops run as
 * fibers on the world's clock. */
#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"
#include "simulation/scheduler.h"

enum { FOR_GOOD_MS = 1 << 30 };

int64_t fc_monotonic_ms(void) {
    return fc_scheduler_at_work() ? fc_scheduler_now_ms(fc_scheduler_at_work()) : 0;
}

int64_t fc_monotonic_us(void) {
    return 1000 * fc_monotonic_ms();
}

int64_t fc_wall_ms(void) {
    return fc_monotonic_ms();
}

struct timespec fc_wall_deadline(int wait_ms) {
    (void)wait_ms;
    abort(); /* Only the real queues wait on pthreads. */
}

void fc_sleep_ms(int64_t duration_ms) {
    fc_scheduler_sleep(fc_scheduler_at_work(), duration_ms);
}

uint64_t fc_random_nonce(void) {
    return fc_scheduler_at_work() ? fc_scheduler_draw(fc_scheduler_at_work()) : 0;
}

/* Gives false if *is_busy is still true after `wait_ms`. */
static bool wait_while(const bool *is_busy, int wait_ms) {
    const int64_t end_ms = fc_monotonic_ms() + wait_ms;
    while (*is_busy && fc_monotonic_ms() < end_ms)
        fc_scheduler_await_signal(fc_scheduler_at_work(), is_busy, end_ms - fc_monotonic_ms());
    return !*is_busy;
}

typedef struct thread {
    void *(*body)(void *);
    void *context;
    bool is_running;
} thread;

static void run_thread(void *context) {
    thread *self = context;
    self->body(self->context);
    self->is_running = false;
    fc_scheduler_signal(fc_scheduler_at_work(), &self->is_running);
}

fc_status fc_thread_start(void *(*body)(void *), void *context, pthread_t *id, fc_error *err) {
    (void)err;
    fc_scheduler *scheduler = fc_scheduler_at_work();
    thread *started = fc_alloc(1, sizeof *started);
    *started = (thread){body, context, true};
    fc_scheduler_spawn(scheduler, run_thread, started, fc_scheduler_process(scheduler));
    *id = (uintptr_t)started;
    return FC_OK;
}

bool fc_thread_join_within(pthread_t id, int wait_ms) {
    thread *joined = (thread *)id; /* NOLINT(performance-no-int-to-ptr) */
    if (!wait_while(&joined->is_running, wait_ms)) return false;
    free(joined);
    return true;
}

void fc_thread_join(pthread_t id) {
    while (!fc_thread_join_within(id, FOR_GOOD_MS)) {
    }
}

struct fc_lock {
    bool is_taken;
    int contenders;
    char change;
};

fc_lock *fc_lock_new(void) {
    return fc_alloc(1, sizeof(fc_lock));
}

void fc_lock_free(fc_lock *lock) {
    free(lock);
}

bool fc_lock_take_within(fc_lock *lock, int wait_ms) {
    lock->contenders++;
    const bool is_free = !lock->is_taken || wait_while(&lock->is_taken, wait_ms);
    lock->contenders--;
    if (is_free) lock->is_taken = true;
    return is_free;
}

void fc_lock_take(fc_lock *lock) {
    while (!fc_lock_take_within(lock, FOR_GOOD_MS)) {
    }
}

void fc_lock_release(fc_lock *lock) {
    lock->is_taken = false;
    if (lock->contenders > 0) fc_scheduler_signal(fc_scheduler_at_work(), &lock->is_taken);
}

void fc_lock_wait(fc_lock *lock, int wait_ms) {
    fc_lock_release(lock);
    fc_scheduler_await_signal(fc_scheduler_at_work(), &lock->change, wait_ms);
    fc_lock_take(lock);
}

void fc_lock_wake(fc_lock *lock) {
    fc_scheduler_signal(fc_scheduler_at_work(), &lock->change);
}

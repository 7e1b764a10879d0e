#include "simulation/scheduler.h"

#include "base/random.h"

#include <assert.h>
#include <ucontext.h>

#define STACK_BYTES (256 * FC_KIB)
#define NO_TOPIC FC_TOPIC_COUNT

enum { MOST_LATENCY_MS = 4, FINISHING_STEP_MS = 50 };

typedef struct fiber {
    void (*body)(void *context);
    void *context, *process, *stack;
    int64_t wake_ms, paused_until_ms;
    const void *signal;
    fc_topic awaited;
    uint64_t seen_version;
    ucontext_t registers;
} fiber;

struct fc_scheduler {
    fc_world *world;
    fc_random random;
    fc_buffer fibers; /* fiber * */
    fiber *current;
    int64_t end_ms;
    ucontext_t home;
};

static fc_scheduler *at_work;

fc_scheduler *fc_scheduler_new(fc_world *world, uint64_t seed) {
    fc_scheduler *scheduler = fc_alloc(1, sizeof *scheduler);
    scheduler->world = world;
    scheduler->random.state = seed;
    return at_work = scheduler;
}

fc_scheduler *fc_scheduler_at_work(void) {
    return at_work;
}

int64_t fc_scheduler_now_ms(const fc_scheduler *scheduler) {
    return fc_world_now_ms(scheduler->world);
}

uint64_t fc_scheduler_draw(fc_scheduler *scheduler) {
    return fc_random_next(&scheduler->random);
}

void fc_scheduler_free(fc_scheduler *scheduler) {
    assert(scheduler->fibers.size == 0);
    fc_buffer_free(&scheduler->fibers);
    free(scheduler);
    at_work = NULL;
}

/* makecontext passes only ints, so the fiber's address comes in halves. */
static void enter(unsigned high, unsigned low) {
    const uint64_t address = (uint64_t)high << 32 | low;
    fiber *self = (fiber *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    self->body(self->context);
}

void fc_scheduler_spawn(fc_scheduler *scheduler, void (*body)(void *context), void *context,
                        void *process) {
    fiber *born = fc_alloc(1, sizeof *born);
    *born = (fiber){.body = body,
                    .context = context,
                    .process = process,
                    .stack = fc_realloc(NULL, 1, STACK_BYTES),
                    .wake_ms = fc_world_now_ms(scheduler->world),
                    .awaited = NO_TOPIC};
    *FC_PUSH(fiber *, &scheduler->fibers) = born;
    getcontext(&born->registers);
    born->registers.uc_stack = (stack_t){.ss_sp = born->stack, .ss_size = STACK_BYTES};
    born->registers.uc_link = &scheduler->home;
    const uint64_t address = (uintptr_t)born;
    makecontext(&born->registers, (void (*)(void))enter, 2, (unsigned)(address >> 32),
                (unsigned)address);
    /* AddressSanitizer would clear the shadow of this whole range at every switch. */
    born->registers.uc_stack = (stack_t){0};
}

static void hear_news(fc_scheduler *scheduler, fiber *waiter) {
    if (waiter->awaited == NO_TOPIC ||
        waiter->seen_version == fc_world_version(scheduler->world, waiter->awaited))
        return;
    const int64_t heard_ms = fc_world_now_ms(scheduler->world) +
                             (int64_t)fc_random_below(&scheduler->random, MOST_LATENCY_MS + 1);
    waiter->wake_ms = FC_MIN(waiter->wake_ms, heard_ms);
    waiter->awaited = NO_TOPIC;
}

/* Moves the clock to the next fiber's time and gives that fiber, or NULL at the end of the run. */
static fiber *advance(fc_scheduler *scheduler) {
    fiber *next = NULL;
    for (size_t i = 0; i < FC_ITEM_COUNT(fiber *, &scheduler->fibers); i++) {
        fiber *candidate = FC_ITEMS(fiber *, &scheduler->fibers)[i];
        hear_news(scheduler, candidate);
        candidate->wake_ms = FC_MAX(candidate->wake_ms, candidate->paused_until_ms);
        if (!next || candidate->wake_ms < next->wake_ms) next = candidate;
    }
    if (next && next->wake_ms >= scheduler->end_ms) next = NULL;
    const int64_t then_ms = next ? next->wake_ms : scheduler->end_ms;
    fc_world_advance(scheduler->world, then_ms - fc_world_now_ms(scheduler->world));
    return next;
}

static void bury_current(fc_scheduler *scheduler) {
    fiber **fibers = FC_ITEMS(fiber *, &scheduler->fibers);
    scheduler->fibers.size -= sizeof(fiber *);
    for (size_t i = 0; i < FC_ITEM_COUNT(fiber *, &scheduler->fibers); i++) {
        if (fibers[i] == scheduler->current)
            fibers[i] = fibers[FC_ITEM_COUNT(fiber *, &scheduler->fibers)];
    }
    free(scheduler->current->stack);
    free(scheduler->current);
}

/* Fibers hand over to each other, and come home only by returning or at the end of the run. */
void fc_scheduler_run(fc_scheduler *scheduler, int64_t duration_ms) {
    scheduler->end_ms = fc_world_now_ms(scheduler->world) + duration_ms;
    while ((scheduler->current = advance(scheduler))) {
        swapcontext(&scheduler->home, &scheduler->current->registers);
        if (scheduler->current) bury_current(scheduler);
    }
}

void fc_scheduler_finish(fc_scheduler *scheduler) {
    while (scheduler->fibers.size > 0) {
        for (size_t i = 0; i < FC_ITEM_COUNT(fiber *, &scheduler->fibers); i++) {
            fiber *sleeper = FC_ITEMS(fiber *, &scheduler->fibers)[i];
            sleeper->wake_ms = sleeper->paused_until_ms = fc_world_now_ms(scheduler->world);
        }
        fc_scheduler_run(scheduler, FINISHING_STEP_MS);
    }
}

void fc_scheduler_pause(fc_scheduler *scheduler, const void *process, int64_t duration_ms) {
    const int64_t now_ms = fc_world_now_ms(scheduler->world);
    for (size_t i = 0; i < FC_ITEM_COUNT(fiber *, &scheduler->fibers); i++) {
        fiber *member = FC_ITEMS(fiber *, &scheduler->fibers)[i];
        if (member->process != process) continue;
        if (member->paused_until_ms > now_ms) member->wake_ms = now_ms;
        member->paused_until_ms = now_ms + duration_ms;
    }
}

void *fc_scheduler_process(const fc_scheduler *scheduler) {
    return scheduler->current->process;
}

void fc_scheduler_await_signal(fc_scheduler *scheduler, const void *signal, int64_t most_ms) {
    fiber *self = scheduler->current;
    self->signal = signal;
    fc_scheduler_sleep(scheduler, most_ms);
    self->signal = NULL;
}

void fc_scheduler_signal(fc_scheduler *scheduler, const void *signal) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fiber *, &scheduler->fibers); i++) {
        fiber *waiter = FC_ITEMS(fiber *, &scheduler->fibers)[i];
        if (waiter->signal == signal) waiter->wake_ms = fc_world_now_ms(scheduler->world);
    }
}

void fc_scheduler_await(fc_scheduler *scheduler, fc_topic topic, int64_t most_ms) {
    fiber *self = scheduler->current;
    self->wake_ms = fc_world_now_ms(scheduler->world) + most_ms;
    self->awaited = topic;
    if (topic != NO_TOPIC) self->seen_version = fc_world_version(scheduler->world, topic);
    fiber *next = scheduler->current = advance(scheduler);
    if (next != self) swapcontext(&self->registers, next ? &next->registers : &scheduler->home);
}

void fc_scheduler_sleep(fc_scheduler *scheduler, int64_t duration_ms) {
    fc_scheduler_await(scheduler, NO_TOPIC, duration_ms);
}

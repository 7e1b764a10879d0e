#include "simulation/scheduler.h"

#include "base/random.h"

#include <assert.h>
#include <ucontext.h>

#define STACK_BYTES (256 * FC_KIB)
#define NO_TOPIC FC_TOPIC_COUNT

enum { MOST_LATENCY_MS = 4 };

typedef struct fiber {
    void (*body)(void *context);
    void *context, *stack;
    int64_t wake_ms;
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

fc_scheduler *fc_scheduler_new(fc_world *world, uint64_t seed) {
    fc_scheduler *scheduler = fc_alloc(1, sizeof *scheduler);
    scheduler->world = world;
    scheduler->random.state = seed;
    return scheduler;
}

void fc_scheduler_free(fc_scheduler *scheduler) {
    assert(scheduler->fibers.size == 0);
    fc_buffer_free(&scheduler->fibers);
    free(scheduler);
}

/* makecontext passes only ints, so the fiber's address comes in halves. */
static void enter(unsigned high, unsigned low) {
    const uint64_t address = (uint64_t)high << 32 | low;
    fiber *self = (fiber *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    self->body(self->context);
}

void fc_scheduler_spawn(fc_scheduler *scheduler, void (*body)(void *context), void *context) {
    fiber *born = fc_alloc(1, sizeof *born);
    *born = (fiber){.body = body,
                    .context = context,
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
        for (size_t i = 0; i < FC_ITEM_COUNT(fiber *, &scheduler->fibers); i++)
            FC_ITEMS(fiber *, &scheduler->fibers)[i]->wake_ms = fc_world_now_ms(scheduler->world);
        fc_scheduler_run(scheduler, 1);
    }
}

void *fc_scheduler_context(const fc_scheduler *scheduler) {
    return scheduler->current->context;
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

/* Which run's step comes next, and on which thread.
 *
 * Runs take turns by the time that their steps have used, and one whose whole need fits in a turn
 * goes first. A runner takes one step at a time, but a
 * step that goes on for long, or is parked, no longer counts, and another executor takes up the
 * other runs. So no run waits for the end of another's step, however slow. */
#include "runner/internal.h"

enum {
    /* A run keeps its turn for this long, since changing runs costs reading their data. */
    TURN_US = 100000,
    GUESSED_STEP_US = 10000, /* Until a run has handled a letter. */
    /* A step counts for so long. Against a run whose own steps are slow, it counts twice as long
     * beside one other, and so on, which keeps such runs from being in memory together. */
    COUNTED_MS = 500,
    STEPS_TO_DOUBLE_FOR_UNTRIED = 4,
    MOST_DOUBLINGS = 5,
    MOST_STEPS = 64,
    IDLE_MS = 1000,
};

typedef struct executor {
    fc_runner *runner;
    pthread_t thread;
    bool has_ended;
} executor;

static bool has_work(const fc_slot *slot) {
    return slot->mailbox.first || slot->wants_tick;
}

/* A run that was idle has saved up nothing, but goes ahead of those that were busy. */
void fc_schedule_arrival(fc_slot *slot) {
    if (!slot->is_busy && !has_work(slot))
        slot->used_us = FC_MAX(slot->used_us, slot->runner->served_us - 2 * (int64_t)TURN_US);
}

/* The steps under way that are not parked. */
typedef struct load {
    int steps;
    int64_t youngest_ms;
} load;

static load load_of(const fc_runner *runner, int64_t now_ms) {
    load all = {.youngest_ms = INT64_MAX};
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        const fc_slot *slot = fc_slot_at(runner, i);
        if (!slot->is_busy || slot->is_parked) continue;
        all.steps++;
        all.youngest_ms = FC_MIN(all.youngest_ms, llabs(now_ms - slot->began_ms));
    }
    return all;
}

static int64_t usual_step_us(const fc_slot *slot) {
    return slot->handled ? slot->own_us / slot->handled : GUESSED_STEP_US;
}

static bool may_begin(const fc_slot *slot, load beside) {
    if (beside.steps == 0) return true;
    const bool is_slow = usual_step_us(slot) >= (int64_t)COUNTED_MS * 1000;
    const int doublings = is_slow         ? beside.steps - 1
                          : slot->handled ? 0
                                          : (beside.steps - 1) / STEPS_TO_DOUBLE_FOR_UNTRIED;
    return beside.steps < MOST_STEPS &&
           beside.youngest_ms >= (int64_t)COUNTED_MS << FC_MIN(doublings, MOST_DOUBLINGS);
}

static int64_t rank_of(const fc_slot *slot) {
    return slot->used_us - (slot == slot->runner->last_served ? TURN_US : 0);
}

/* What the run has taken here and its waiting letters are likely to, up to a turn. */
static int64_t need_us(const fc_slot *slot) {
    int64_t need = slot->own_us;
    for (const fc_letter *each = slot->mailbox.first; each && need < TURN_US; each = each->next)
        need += usual_step_us(slot);
    return FC_MIN(need, TURN_US);
}

static bool goes_before(const fc_slot *slot, const fc_slot *other) {
    const int64_t need = need_us(slot), others_need = need_us(other);
    if (need != others_need) return need < others_need;
    /* Slots are in the order of arrival, and a newcomer need not wait for a burst before it. */
    return (!slot->handled && !other->handled) || rank_of(slot) < rank_of(other);
}

static bool is_ready(const fc_slot *slot, int64_t now_ms) {
    return slot->is_prepared && !slot->is_busy && has_work(slot) &&
           now_ms >= slot->resting_until_ms;
}

static fc_slot *choose(const fc_runner *runner) {
    const int64_t now_ms = fc_runner_now_ms(runner);
    if (runner->is_closing || fc_runner_stop_level(runner) != FC_STOP_NEVER) return NULL;
    const load beside = load_of(runner, now_ms);
    fc_slot *chosen = NULL;
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        fc_slot *slot = fc_slot_at(runner, i);
        if (is_ready(slot, now_ms) && may_begin(slot, beside) &&
            (!chosen || goes_before(slot, chosen)))
            chosen = slot;
    }
    return chosen;
}

/* Gives false if there was no step to take. */
static bool take_a_step(fc_runner *runner, fc_workspace *workspace) {
    fc_slot *slot = choose(runner);
    if (!slot) return false;
    if (slot != runner->last_served) runner->served_us = FC_MAX(runner->served_us, slot->used_us);
    runner->last_served = slot;
    slot->last_use = ++runner->uses;
    const int64_t began_us = fc_monotonic_us();
    slot->parked_us = 0;
    slot->handled += !slot->wants_tick;
    fc_timesheet_enter(slot->policy.timesheet, FC_ACTIVITY_STEP);
    fc_slot_step(slot, workspace);
    fc_timesheet_leave(slot->policy.timesheet, FC_ACTIVITY_STEP);
    const int64_t step_us = fc_monotonic_us() - began_us - slot->parked_us;
    slot->used_us += step_us;
    slot->own_us += step_us;
    /* With no rival, its time is the measure for the next that comes. */
    const fc_slot *next = choose(runner);
    if (!next || next == slot) runner->served_us = FC_MAX(runner->served_us, rank_of(slot));
    return true;
}

static void *execute(void *context) {
    executor *self = context;
    fc_runner *runner = self->runner;
    fc_workspace workspace = {0};
    fc_lock_take(runner->lock);
    while (!runner->is_closing) {
        runner->idle_executors--;
        while (take_a_step(runner, &workspace)) {
        }
        if (runner->idle_executors > 0) break;
        runner->idle_executors++;
        /* An idle worker should not keep the memory of its largest job. */
        if (fc_slot_count(runner) == 0) fc_workspace_clear(&workspace);
        if (!runner->is_closing) fc_lock_wait(runner->lock, IDLE_MS);
    }
    self->has_ended = true;
    fc_lock_release(runner->lock);
    fc_workspace_clear(&workspace);
    fc_server_db_close(workspace.db);
    return NULL;
}

/* Without a further thread, the runs wait for the ones that there are. */
static void add_executor(fc_runner *runner) {
    executor *added = fc_alloc(1, sizeof *added);
    added->runner = runner;
    fc_error err;
    if (fc_thread_start(execute, added, &added->thread, &err) != FC_OK) {
        free(added);
        if (runner->executors.size > 0) return;
        runner->failure = FC_ERR_SYSTEM;
        runner->failure_cause = err;
        return;
    }
    *FC_PUSH(executor *, &runner->executors) = added;
    runner->idle_executors++;
}

static void join_executors(fc_runner *runner) {
    for (size_t i = FC_ITEM_COUNT(executor *, &runner->executors); i-- > 0;) {
        executor *each = FC_ITEMS(executor *, &runner->executors)[i];
        if (!each->has_ended && !runner->is_closing) continue;
        FC_REMOVE(executor *, &runner->executors, i);
        fc_lock_release(runner->lock);
        fc_thread_join(each->thread);
        free(each);
        fc_lock_take(runner->lock);
    }
}

void fc_schedule_work(fc_runner *runner) {
    fc_lock_take(runner->lock);
    while (!runner->has_executors && take_a_step(runner, &runner->workspace)) {
    }
    join_executors(runner);
    const bool is_needed = runner->has_executors && choose(runner);
    if (is_needed && runner->idle_executors == 0) add_executor(runner);
    fc_lock_release(runner->lock);
    if (is_needed) fc_lock_wake(runner->lock);
}

bool fc_schedule_is_idle(fc_runner *runner, bool counts_waiting) {
    bool is_idle = true;
    fc_lock_take(runner->lock);
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        const fc_slot *slot = fc_slot_at(runner, i);
        if (counts_waiting)
            is_idle &=
                slot->is_parked || !(slot->is_busy || (slot->is_prepared && slot->mailbox.first));
        else
            is_idle &= !slot->is_busy;
    }
    fc_lock_release(runner->lock);
    return is_idle;
}

void fc_schedule_finish(fc_runner *runner) {
    fc_lock_take(runner->lock);
    runner->is_closing = true;
    for (size_t i = 0; i < fc_slot_count(runner); i++)
        atomic_store(&fc_slot_at(runner, i)->is_unwanted, true);
    fc_lock_wake(runner->lock);
    join_executors(runner);
    fc_lock_release(runner->lock);
    fc_buffer_free(&runner->executors);
}

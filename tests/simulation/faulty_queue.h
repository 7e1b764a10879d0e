/* A queue in memory for deterministic simulation: one thread, a seed, and a clock that only the
 * test moves. It behaves as Kafka does, plus whatever faults are switched on.
 *
 * Each simulated process opens its own handle on one world. A handle that has crashed fails every
 * call with FC_ERR_UNAVAILABLE, and closing it, its writers and its members only discards them:
 * its transaction stays open until fenced or timed out, and its partitions stay taken until its
 * session ends. */
#ifndef FC_TESTS_FAULTY_QUEUE_H
#define FC_TESTS_FAULTY_QUEUE_H

#include "queue/queue.h"

typedef enum fc_fault {
    /* For each record that a member is about to get: */
    FC_FAULT_REPEAT,     /* It will come again, and perhaps a few before it. */
    FC_FAULT_DELAY,      /* Its partition stalls, for up to max_delay_ms. */
    FC_FAULT_INTERLEAVE, /* The next partition to be served is drawn at random. */
    /* For each acknowledgement: */
    FC_FAULT_LOST_ACKNOWLEDGEMENT,
    /* For each poll: */
    FC_FAULT_REASSIGN, /* All members lose their partitions, which are dealt out differently. */
    FC_FAULT_ZOMBIE,   /* The member's partitions go to others, unknown to it. It pauses, and then
                          goes on reading them, each for up to max_delay_ms. */
    /* For each record of fc_queue_send: */
    FC_FAULT_DUPLICATE,
    FC_FAULT_COMPACT, /* In `runs` and `events`, the key's earlier records vanish. */
    /* For each send, commit and scan: */
    FC_FAULT_CRASH_BEFORE, /* A plain send may still have stored some of its records. */
    FC_FAULT_CRASH_AFTER,
    FC_FAULT_OUTAGE, /* The call fails, before or after its effect, and the process lives on. */
    FC_FAULT_COUNT,
} fc_fault;

const char *fc_fault_name(fc_fault fault);

/* Called again and again while a call on `waiter` would block on `topic`. It may step the clock,
 * run other processes and crash `waiter`, but not close it. By returning false it ends the wait: a
 * poll or a FOLLOW scan then gives nothing, and a SETTLED scan FC_ERR_UNAVAILABLE. */
typedef bool (*fc_wait_hook)(void *context, fc_queue *waiter, fc_topic topic);

typedef struct fc_world_options {
    uint64_t seed;
    double rates[FC_FAULT_COUNT];   /* Probabilities. */
    int32_t partitions;             /* 0 is 3. */
    int64_t max_delay_ms;           /* 0 is 1 s. */
    int64_t session_timeout_ms;     /* For a member that is not heard from. 0 is 10 s. */
    int64_t transaction_timeout_ms; /* 0 is 60 s. */
    fc_wait_hook wait;              /* NULL ends every wait at once. */
    /* Optional. Called before and after each send, commit and scan, and may do as `wait` may. */
    void (*preempt)(void *context, fc_queue *caller);
    /* Optional. Sees each record as it is stored, even in a transaction that will be aborted. */
    void (*observe)(void *context, const fc_record *record);
    /* Optional. May change the copy of a record that a member or a scan is about to get. */
    void (*disguise)(void *context, fc_record *copy);
    /* Optional. Called once fc_queue_release has freed some of the run's rounds. */
    void (*released)(void *context, const char *run, int64_t first, int64_t last);
    void *context;
} fc_world_options;

typedef struct fc_world fc_world;

fc_world *fc_world_new(const fc_world_options *options);
void fc_world_free(fc_world *world); /* After its handles are closed. Accepts NULL. */

int64_t fc_world_now_ms(const fc_world *world); /* Starts at 1,000,000. */
void fc_world_advance(fc_world *world, int64_t duration_ms);

/* Deletes the queue and makes it again. Only reliable handles go on to the new one. */
void fc_world_remake(fc_world *world);

void fc_world_set_rate(fc_world *world, fc_fault fault, double rate);
uint64_t fc_world_fault_count(const fc_world *world, fc_fault fault);

/* Rises whenever a wait on `topic` may have ended for another reason than time. */
uint64_t fc_world_version(const fc_world *world, fc_topic topic);

/* These see the world as it is, whatever open transactions hide from a reader. */
bool fc_world_has(fc_world *world, fc_topic topic, fc_place place);
const fc_record *fc_world_last_committed(fc_world *world, fc_bytes key); /* In `runs`; or NULL. */
int64_t fc_world_bytes(fc_world *world, const char *run, int64_t first_round, int64_t last_round);

/* For the test's own use: it is never preempted, and its calls neither crash nor fail. */
fc_queue *fc_faulty_queue_open_reliable(fc_world *world);

fc_queue *fc_faulty_queue_open(fc_world *world); /* Close it with fc_queue_close. */
void fc_faulty_queue_crash(fc_queue *queue);
bool fc_faulty_queue_has_crashed(const fc_queue *queue);

/* The handle's member of `topic` keeps the partitions that it has for good, as a worker does that
 * is stuck but in touch with the broker. Gives false, and does nothing, if it has none or all. */
bool fc_faulty_queue_wedge(fc_queue *queue, fc_topic topic);

#endif

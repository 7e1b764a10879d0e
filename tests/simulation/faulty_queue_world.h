/* What the parts of the faulty queue share. */
#ifndef FC_TESTS_FAULTY_QUEUE_WORLD_H
#define FC_TESTS_FAULTY_QUEUE_WORLD_H

#include "base/random.h"
#include "queue/backend.h"
#include "simulation/faulty_queue.h"

typedef struct fc_sim_transaction {
    enum { FC_SIM_OPEN, FC_SIM_COMMITTED, FC_SIM_ABORTED } state;
    int64_t deadline_ms;
    unsigned topics; /* A bit for each that it has written to. */
} fc_sim_transaction;

/* Its place in the log is its offset. */
typedef struct fc_sim_entry {
    fc_record *record;               /* NULL once freed, and for a gap. */
    fc_sim_transaction *transaction; /* NULL for a plain send. */
} fc_sim_entry;

typedef struct fc_sim_log {
    fc_buffer entries; /* Of fc_sim_entry. */
    int64_t stable;    /* No open transaction lies below it. */
    int64_t acknowledged;
    struct fc_sim_member *owner;
} fc_sim_log;

typedef struct fc_sim_group {
    fc_buffer members;   /* Of pointers to those in session, which the world owns. */
    uint64_t generation; /* Partitions assigned under an earlier one must be given up. */
} fc_sim_group;

struct fc_world {
    fc_world_options options;
    fc_random random;
    int64_t now_ms;
    int remakes;
    uint64_t fault_counts[FC_FAULT_COUNT];
    uint64_t versions[FC_TOPIC_COUNT];
    fc_sim_log *logs;
    fc_sim_group groups[FC_TOPIC_COUNT];
    fc_buffer writers; /* Of pointers, oldest first. */
    fc_buffer owned;   /* Of pointers to what lasts as long as the world. */
};

typedef struct fc_sim_handle {
    fc_queue base;
    fc_world *world;
    int remakes; /* The world's, when it was opened. */
    bool crashed, is_reliable;
} fc_sim_handle;

static inline bool fc_sim_is_outlived(const fc_sim_handle *handle) {
    return !handle->is_reliable && handle->remakes != handle->world->remakes;
}

static inline bool fc_sim_is_cut_off(const fc_sim_handle *handle) {
    return handle->crashed || fc_sim_is_outlived(handle);
}

static inline fc_sim_handle *fc_sim_handle_of(fc_queue *queue) {
    return (fc_sim_handle *)queue;
}

static inline fc_sim_log *fc_sim_log_of(fc_world *world, fc_topic topic, int32_t partition) {
    return &world->logs[(size_t)topic * (size_t)world->options.partitions + (size_t)partition];
}

static inline int64_t fc_sim_log_end(const fc_sim_log *log) {
    return (int64_t)FC_ITEM_COUNT(fc_sim_entry, &log->entries);
}

void *fc_sim_alloc(fc_world *world, size_t size); /* Zeroed, and freed with the world. */
bool fc_sim_strikes(fc_world *world, fc_fault fault);
fc_status fc_sim_check_alive(const fc_sim_handle *handle, fc_error *err);

/* Lets the test run once, and says whether the wait may go on. */
bool fc_sim_wait(fc_sim_handle *handle, fc_topic topic, int64_t deadline_ms);

/* The first committed record from `offset` on that no open transaction hides, or NULL. */
const fc_record *fc_sim_next_visible(const fc_world *world, fc_sim_log *log, int64_t offset);

/* One allocation. Readers get copies, so that a sanitizer sees any that is used for too long. */
fc_record *fc_sim_copy_record(const fc_record *record);
fc_record *fc_sim_copy_for_reader(const fc_sim_handle *reader, const fc_record *record);

fc_status fc_sim_member_open(fc_queue *queue, fc_topic topic, fc_member **out, fc_error *err);
fc_status fc_sim_member_poll(fc_member *base, int wait_ms, fc_delivery *delivery, fc_error *err);
void fc_sim_member_acknowledge(fc_member *base, const fc_place *unhandled, size_t count);
void fc_sim_member_keep_alive(fc_member *base);
void fc_sim_member_close(fc_member *base);

#endif

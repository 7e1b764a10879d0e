/* What the files of the runner share. */
#ifndef FC_RUNNER_INTERNAL_H
#define FC_RUNNER_INTERNAL_H

#include "runner/runner.h"

/* A run that a runner has open. */
typedef struct fc_slot {
    fc_scope scope; /* First, so that a scope leads back here. */
    fc_runner *runner;
    const fc_run_entry *entry;
    void *state;
    fc_job *queued_job;
    fc_program program;
    fc_outbox spent;
    uint64_t last_use;
} fc_slot;

/* How a runner shows itself in the topic events. */
typedef struct fc_presence {
    char host[64], worker[128];
    char run[FC_MAX_RUN_ID_BYTES + 1];
    int64_t next_ms;
    bool is_known;
} fc_presence;

struct fc_runner {
    const fc_stage *stage;
    fc_runner_options options;
    fc_random nonces;
    fc_presence presence;

    fc_feed *feed;
    fc_buffer feed_storage;
    fc_member *member;
    fc_delivery delivery; /* A record stays here until it has been handled. */

    /* For each partition of the input. */
    int32_t partitions;
    bool *owned;
    fc_writer **writers;

    fc_board board;
    int64_t next_refresh_ms, next_tick_ms;
    bool must_resume;

    fc_buffer slots; /* fc_slot * */
    uint64_t uses;
    const fc_slot *working_slot; /* With the message that it is handling, if any. */
    const fc_message *working_on;

    fc_outbox outbox;
    fc_buffer scratch;
    fc_server_db *db;
    fc_slice_store *slice_store;
};

int64_t fc_runner_now_ms(const fc_runner *runner);
fc_stop_level fc_runner_stop_level(const fc_runner *runner);

/* An fc_pulse: stays in touch during long work, and says whether that work is still wanted. */
bool fc_runner_beat(void *runner);

/* slots.c */
size_t fc_slot_count(const fc_runner *runner);
fc_slot *fc_slot_at(const fc_runner *runner, size_t index);

/* Finds or starts the run's slot. *out is NULL if the run turns out to have ended. */
fc_status fc_slot_open(fc_runner *runner, const fc_run_entry *entry, bool is_resumed, fc_slot **out,
                       fc_error *err);
void fc_slots_close_run(fc_runner *runner, const fc_run_entry *entry);
void fc_slots_close_ended(fc_runner *runner);
void fc_slots_close_partition(fc_runner *runner, int32_t partition); /* And its writer. */
void fc_slots_close_all(fc_runner *runner);

/* presence.c */
void fc_presence_start(fc_runner *runner);
void fc_presence_refresh(fc_runner *runner);
void fc_presence_leave(fc_runner *runner);
void fc_presence_reject(void *runner, const fc_record *record, const char *cause);
void fc_runner_log(const fc_runner *runner, fc_log_level level, const char *run, const char *format,
                   ...) FC_PRINTF(4, 5);

#endif

/* What a run's checkpoint and the roster mean to a person: how far, how fast, and why not. */
#ifndef FC_STATUS_RUN_VIEW_H
#define FC_STATUS_RUN_VIEW_H

#include "status/monitor.h"

/* With every stage served, a run counts as waiting once its checkpoint is this old. */
#define FC_STALL_MS 4000

typedef struct fc_stage_view {
    const char *name, *topic; /* The topic that it reads. */
    const char *unit;         /* "rounds" or "shards" */
    int64_t done, total;      /* As far as the checkpoint proves. */
    int64_t workers, lag;     /* FC_UNKNOWN for an ended run; a private run has no lag. */
    bool is_used;
} fc_stage_view;

/* Borrows from the monitor until its next refresh. */
typedef struct fc_run_view {
    const fc_run_entry *entry;
    const char *private_run; /* Its id, if only its own process serves it. */
    int64_t clients_total, rounds_done, rounds_total;
    bool is_total_rough; /* Cohorts of unknown size are yet to come. */
    int64_t round;       /* Under way, or where it failed or was cancelled; else FC_UNKNOWN. */
    fc_bytes step;       /* Likewise; empty but in a job of steps. */
    int64_t elapsed_ms, left_ms;
    double clients_per_second;
    fc_error waiting; /* Empty unless it is held up. */
    fc_error remedy;  /* Likewise. Its commands are in backquotes, and it holds no user's text. */
    fc_stage_view stages[FC_STAGE_COUNT];
} fc_run_view;

fc_run_view fc_run_view_of(fc_monitor *monitor, const fc_run_entry *entry);

typedef struct fc_step_view {
    const fc_step_record *record;
    int64_t own_clients; /* FC_UNKNOWN if it shares the cohort. */
    int64_t done, total; /* The rounds in which it runs. */
} fc_step_view;

fc_step_view fc_step_view_of(const fc_run_entry *entry, size_t step); /* In a job of steps. */

/* For a run with an out_topic: "pending", "held", "complete" or "abandoned". */
const char *fc_run_delivery_name(const fc_run_entry *entry);

/* Appends the last finished round's output as JSON. False if it is large, freed or yet to come. */
bool fc_run_latest_output(fc_monitor *monitor, const fc_run_entry *entry, fc_buffer *out);

#endif

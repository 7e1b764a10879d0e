/* Watching a long call, and interrupting it. */
#ifndef FEDCAST_PROGRESS_H
#define FEDCAST_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Made only by fedcast, which may add members at the end. It is borrowed, with all that it points
 * to, for the length of the call. */
typedef struct fc_run_progress {
    int64_t clients_read;
    const char *run_id; /* NULL while the clients are being read; the rest is then 0. */
    int64_t round;      /* The one under way, or else the last. 0 in a job without rounds. */
    int64_t last_round;
    int64_t clients_done, clients_failed; /* In all rounds so far. */
    int64_t clients_total;                /* An estimate where the cohort varies. */
} fc_run_progress;

/* Called on the calling thread, about ten times a second. Returning false interrupts the call,
 * which then gives FC_ERR_STOPPED. */
typedef bool (*fc_progress_handler)(const fc_run_progress *progress, void *context);

#endif

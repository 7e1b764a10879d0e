/* Reads a run's failed clients, each once and a few at a time. The checkpoint has the first 20. The
 * output has those that were skipped, but not the one that failed the run, nor a private step's. */
#ifndef FC_STATUS_FAILURE_CURSOR_H
#define FC_STATUS_FAILURE_CURSOR_H

#include "status/output_cursor.h"

/* Starts as {0}, and stays with one run until it is retried. */
typedef struct fc_failure_cursor {
    fc_output_cursor output;
    int64_t count;    /* Delivered so far. */
    size_t listed;    /* How many of those came from the checkpoint. */
    uint32_t awaited; /* A bit for each of these that has yet to be met in the output. */
} fc_failure_cursor;

typedef void fc_failure_visitor(void *context, const fc_client_failure *failure);

fc_status fc_failure_cursor_read(fc_failure_cursor *cursor, fc_monitor *monitor,
                                 const fc_run_entry *entry, int64_t deadline_ms,
                                 fc_failure_visitor *visit, void *context, fc_error *err);

/* Whether it has delivered all that are recorded. In a job with privacy those may be fewer than the
 * run's count. */
bool fc_failure_cursor_has_all(const fc_failure_cursor *cursor, const fc_run_entry *entry);

#endif

/* Reads a run's output a little at a time, as far as its checkpoint counts it. Unlike
 * client/output.h it goes on past what is lost, and keeps nothing but its place between calls. */
#ifndef FC_STATUS_OUTPUT_CURSOR_H
#define FC_STATUS_OUTPUT_CURSOR_H

#include "messages/results.h"
#include "status/monitor.h"

#define FC_MAX_OBSERVED_OUTPUT_BYTES (64 * FC_MIB)

/* Starts as {0}, and stays with one run. */
typedef struct fc_output_cursor {
    int64_t offset, sequence; /* Of the next Results. */
    int64_t skipped;          /* Results that were lost, damaged or too large. */
    bool has_any_size;        /* Set by the caller: no Results are too large. */
    bool is_paused;           /* The last call ended at its deadline, or at the visitor's word. */
} fc_output_cursor;

/* `output` is the last of the records that held `results`. The cursor is already past it. Gives
 * false to end the call. */
typedef bool fc_results_visitor(void *context, const fc_message *output, const fc_results *results);

/* `deadline_ms` is monotonic. Whatever it says, a call makes some progress. */
fc_status fc_output_cursor_read(fc_output_cursor *cursor, fc_monitor *monitor,
                                const fc_run_entry *entry, int64_t deadline_ms,
                                fc_results_visitor *visit, void *context, fc_error *err);

/* Whether it has passed all that the checkpoint counts. If not, and it is not paused either, the
 * rest is freed, lost, or hidden by an open transaction. */
static inline bool fc_output_cursor_is_at_end(const fc_output_cursor *cursor,
                                              const fc_run_entry *entry) {
    return cursor->sequence >= entry->checkpoint.checkpoint.outputs;
}

/* Adds the JSON members "reading", if more is to come from another call, and "incomplete", if some
 * of the output cannot be had. `has_all` says that the reader wants no more. */
void fc_output_cursor_report(const fc_output_cursor *cursor, bool has_all, fc_buffer *out);

#endif

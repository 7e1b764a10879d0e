/* One line of progress on standard error, if that is a terminal. */
#ifndef FC_TOOL_PROGRESS_H
#define FC_TOOL_PROGRESS_H

#include "client/remarks.h"
#include "store/board.h"
#include "values/column.h"

typedef struct fc_progress {
    int64_t clients_read;

    bool is_enabled, is_shown;
    int64_t next_ms;
    int64_t first_ms, first_clients; /* When the run was first seen, to take its rate from. */
    fc_buffer metrics;
} fc_progress;

fc_progress fc_progress_new(void);
void fc_progress_free(fc_progress *progress); /* Also erases the line. */

void fc_progress_show_reading(fc_progress *progress);
void fc_progress_show_run(fc_progress *progress, const fc_run_entry *entry);

/* Keeps a round's output, to show as much of it as fits. */
void fc_progress_note_output(fc_progress *progress, const fc_column *output);

/* Before anything else is written to the terminal. */
void fc_progress_erase(fc_progress *progress);

/* They go to standard error, in place of the line. */
fc_remarks fc_progress_remarks(fc_progress *progress);

#endif

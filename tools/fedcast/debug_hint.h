/* Naming the command that runs a failed client again. */
#ifndef FC_TOOL_DEBUG_HINT_H
#define FC_TOOL_DEBUG_HINT_H

#include "queue_options.h"

/* All of it is borrowed. The last three may be NULL. */
typedef struct fc_debug_hint {
    const char *run;
    const fc_queue_settings *queue;
    const char *kept_queue; /* Where a temporary queue was kept. */
    const char *job, *db;
} fc_debug_hint;

/* Appends the command, for a shell. It leaves out -X, which may hold a password. */
void fc_debug_hint_write(const fc_debug_hint *hint, fc_buffer *out);

/* Prints the run's failure and then the hint, and leaves `err` empty. */
void fc_debug_hint_print_after(const fc_debug_hint *hint, fc_error *err);

#endif

/* A run that a command reads, and that gc leaves alone meanwhile. */
#ifndef FC_TOOL_HELD_RUN_H
#define FC_TOOL_HELD_RUN_H

#include "client/hold.h"
#include "queue_options.h"
#include "store/board.h"

typedef struct fc_held_run {
    fc_board board;
    const fc_run_entry *entry;
    fc_hold *hold; /* NULL for a user who may only read the queue. */
} fc_held_run;

/* Close it even if this fails. */
fc_status fc_held_run_open(const fc_queue_settings *settings, const char *run, fc_held_run *held,
                           fc_error *err);
void fc_held_run_close(fc_held_run *held);

#endif

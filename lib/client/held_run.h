/* A run that is being read, and that gc leaves alone meanwhile. */
#ifndef FC_CLIENT_HELD_RUN_H
#define FC_CLIENT_HELD_RUN_H

#include "client/hold.h"
#include "client/queue_source.h"
#include "store/board.h"

typedef struct fc_held_run {
    fc_board board;
    const fc_run_entry *entry;
    fc_hold *hold; /* NULL for a user who may only read the queue. */
} fc_held_run;

/* Close it even if this fails. */
fc_status fc_held_run_open(fc_queue_source source, const char *run, fc_held_run *held,
                           fc_error *err);
void fc_held_run_close(fc_held_run *held);

#endif

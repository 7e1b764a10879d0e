/* The folder that a recording is written to. It appears whole or not at all. */
#ifndef FC_REPLAY_DESTINATION_H
#define FC_REPLAY_DESTINATION_H

#include "base/fail.h"

/* Starts as {0}. */
typedef struct fc_destination {
    char *path;
    char *draft_path; /* The folder to fill. */
} fc_destination;

/* FC_ERR_INPUT: it cannot be written, or exists and holds anything but a recording. */
fc_status fc_destination_open(const char *path, fc_destination *destination, fc_error *err);
fc_status fc_destination_commit(fc_destination *destination, fc_error *err);
void fc_destination_close(fc_destination *destination); /* Removes an uncommitted draft. */

/* Fails as fc_destination_open would: to be asked before a run starts. */
fc_status fc_destination_check(const char *path, fc_error *err);

#endif

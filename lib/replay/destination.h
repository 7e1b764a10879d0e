/* The folder that a recording is written to. It appears whole or not at all. A new one is for its
 * owner alone, and one that existed keeps its mode. */
#ifndef FC_REPLAY_DESTINATION_H
#define FC_REPLAY_DESTINATION_H

#include "base/file.h"

/* Starts as {0}. */
typedef struct fc_destination {
    char *path, *parent;
    char *draft_path; /* The folder to fill. */
} fc_destination;

/* FC_ERR_INPUT: it cannot be written, or exists and holds anything but a recording. */
fc_status fc_destination_open(const char *path, fc_destination *destination, fc_error *err);
fc_status fc_destination_commit(fc_destination *destination, fc_error *err);
void fc_destination_close(fc_destination *destination); /* Removes an uncommitted draft. */

/* Both make something for its owner alone, inside a draft's folder. The folder may exist. */
fc_status fc_destination_add_folder(const char *path, fc_error *err);
fc_status fc_destination_add_file(const char *path, fc_draft *draft, fc_error *err);

/* Fails as fc_destination_open would: to be asked before a run starts. */
fc_status fc_destination_check(const char *path, fc_error *err);

#endif

/* Pointing a loaded run at the copies of its payloads. A payload that is not at the place it names
 * is still found, by a search of its partition; a log of many links would need one for each. */
#ifndef FC_REPLAY_RELOCATION_H
#define FC_REPLAY_RELOCATION_H

#include "store/payload.h"

/* Starts with `blobs` set and the rest zero. */
typedef struct fc_relocation {
    fc_shelf blobs;
    fc_buffer places;
} fc_relocation;

void fc_relocation_free(fc_relocation *relocation);

/* Takes note of a record that has been sent to the topic blobs. */
void fc_relocation_add(fc_relocation *relocation, const fc_record *copy);

/* Once all have been: updates the run's job and last state. The log of changed rows and the list of
 * saved states name their own places, so their links are stored again. */
fc_status fc_relocation_apply(fc_relocation *relocation, fc_run_record *run, fc_checkpoint *last,
                              fc_error *err);

#endif

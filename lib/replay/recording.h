/* Reading a recording. */
#ifndef FC_REPLAY_RECORDING_H
#define FC_REPLAY_RECORDING_H

#include "replay/format.h"
#include "store/board.h"

typedef struct fc_recording {
    const char *folder; /* Borrowed. */
    fc_manifest manifest;
    fc_run_entry entry; /* The run as it ended. */
} fc_recording;

/* FC_ERR_INPUT, naming the file: one is missing, cut short, damaged or from another recording.
 * The recording is to be closed even then. */
fc_status fc_recording_open(const char *folder, fc_recording *recording, fc_error *err);
void fc_recording_close(fc_recording *recording); /* Accepts {0}. */

/* Gets some borrowed records, which it may change. */
typedef fc_status (*fc_recorded_visitor)(void *context, fc_record *records, size_t count,
                                         fc_error *err);

/* Delivers a topic's records, partition by partition and each in order, until a visit fails. */
fc_status fc_recording_read(const fc_recording *recording, fc_topic topic,
                            fc_recorded_visitor visit, void *context, fc_error *err);

#endif

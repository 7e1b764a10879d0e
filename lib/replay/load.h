/* Putting a recording back on a queue. */
#ifndef FC_REPLAY_LOAD_H
#define FC_REPLAY_LOAD_H

#include "replay/recording.h"

/* The run appears as it ended, with all of its output, or not at all. Loading it again is harmless.
 * FC_ERR_INPUT: the queue has another run of that id. */
fc_status fc_recording_load(const fc_recording *recording, fc_queue *queue, fc_error *err);

#endif

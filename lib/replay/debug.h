/* Running one client of a run again, from what its queue still has. Nothing is written there. */
#ifndef FC_REPLAY_DEBUG_H
#define FC_REPLAY_DEBUG_H

#include "client/queue_source.h"
#include "replay/replay.h"

/* Without options->client, it takes a client that failed. FC_ERR_COMPUTE: the client fails here, or
 * the job does on the way to it. FC_ERR_GONE: what it needs has been freed. */
fc_status fc_debug_client(const fc_stage *const *stages, fc_queue_source queue, const char *run,
                          const fc_replay_options *options, fc_error *err);

#endif

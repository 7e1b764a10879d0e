/* Running a recording again, and comparing. It needs no broker, no database and no other thread. */
#ifndef FC_REPLAY_REPLAY_H
#define FC_REPLAY_REPLAY_H

#include "runner/stage.h"

#include <fedcast/replay.h>

/* All of it is borrowed. Zero gives each member's default. */
typedef struct fc_replay_options {
    const char *folder;
    const fc_job *job; /* In place of the recorded one. */
    const char *const *plugin_dirs;
    size_t plugin_dir_count;
    const char *python; /* As in fc_engine_policy. */
    double tolerance;

    const char *stage;  /* Only the stage of this name. */
    const char *client; /* Only this client, computed in this process. */
    int64_t round;      /* For `client`. */
    const char *step;   /* Likewise. */

    fc_difference_handler on_difference;
    /* Gets the values of `client`, as fc_client_value_handler does. */
    void (*show)(void *context, int64_t round, const char *name, const fc_column *values,
                 size_t row);
    void *context;
} fc_replay_options;

typedef struct fc_replay_summary {
    int64_t compared, differences;
    fc_error other_versions; /* Empty unless it used some that the run did not. */
} fc_replay_summary;

/* `stages` is indexed by fc_stage_kind. Fails as fc_replay_execute does. */
fc_status fc_replay_recording(const fc_stage *const *stages, const fc_replay_options *options,
                              fc_replay_summary *summary, fc_error *err);

#endif

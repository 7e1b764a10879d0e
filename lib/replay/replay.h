/* Running a recording again, and comparing. It needs no broker, no database and no other thread. */
#ifndef FC_REPLAY_REPLAY_H
#define FC_REPLAY_REPLAY_H

#include "client/result_output.h"
#include "formats/source.h"
#include "runner/stage.h"

#include <fedcast/replay.h>

/* One input or result of the client that is computed alone. All of it is borrowed. */
typedef struct fc_client_value {
    fc_bytes client_id;
    int64_t round;
    const char *name; /* As for fc_client_value_handler. */
    const fc_column *values;
    size_t row;
} fc_client_value;

/* All of it is borrowed. Zero gives each member's default. */
typedef struct fc_replay_options {
    const fc_job *job; /* In place of the run's. */
    const char *const *plugin_dirs;
    size_t plugin_dir_count;
    const char *python; /* As in fc_engine_policy. */

    const char *client; /* Only this client, computed in this process. */
    int64_t round;      /* For `client`. */
    const char *step;   /* Likewise. */
    bool isolates;      /* It is computed as on a worker instead: in a child, within the limits. */

    /* For a recording. */
    const char *folder;
    double tolerance;
    const char *stage; /* Only the stage of this name. */
    /* Either stands in for the first state or, with `client`, for that of its round. */
    const fc_value *server;
    const char *server_path;
    fc_texts csv;
    fc_result_output out; /* For the replayed results, if it has a path. */
    const char *job_path; /* Which `out` must not replace. */

    /* For a run on a queue. */
    const char *db_path;
    bool allow_python, allow_tensorflow;

    fc_remarks remarks;
    fc_difference_handler on_difference;
    void (*show)(void *context, const fc_client_value *value);
    void *context;
} fc_replay_options;

typedef struct fc_replay_summary {
    int64_t compared, differences;
    bool is_cut_short;       /* There may be more differences. */
    fc_error other_versions; /* Empty unless it used some that the run did not. */
} fc_replay_summary;

/* `stages` is indexed by fc_stage_kind. Fails as fc_replay_execute does. */
fc_status fc_replay_recording(const fc_stage *const *stages, const fc_replay_options *options,
                              fc_replay_summary *summary, fc_error *err);

#endif

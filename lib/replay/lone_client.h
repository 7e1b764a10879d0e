/* Finding one client among a run's, and computing it alone on a rig, with its values shown. */
#ifndef FC_REPLAY_LONE_CLIENT_H
#define FC_REPLAY_LONE_CLIENT_H

#include "replay/outcomes.h"
#include "store/page_reader.h"

/* Reads the ids of a step's clients. */
typedef struct fc_id_reader {
    fc_run_record run; /* As the step sees it. */
    fc_page_reader *pages;
    fc_column *ids, *data;
} fc_id_reader;

fc_id_reader fc_id_reader_new(fc_rig *rig, size_t step);
void fc_id_reader_free(fc_id_reader *reader);

/* *id is borrowed until the next call. */
fc_status fc_id_reader_read(fc_id_reader *reader, int64_t position, fc_bytes *id, fc_error *err);

/* Looks from the position `from` on, and then below it. *position is -1 if no client has the id. */
fc_status fc_id_reader_find(fc_id_reader *reader, fc_bytes id, int64_t from, int64_t *position,
                            fc_error *err);

/* A client's outcome in a Partial, which in a job with rounds lists only those that failed. Starts
 * as {0}, and must not move. */
typedef struct fc_finding {
    fc_message partial;
    fc_outcomes outcomes;
    fc_outcome_view outcome; /* {0} if it is not listed. */
    fc_buffer cause;
} fc_finding;

/* Sets `outcome`, once `partial` is set. */
fc_status fc_finding_read(fc_finding *finding, fc_rig *rig, fc_side side, fc_bytes id,
                          fc_error *err);
void fc_finding_free(fc_finding *finding);

/* Starts with the first five members set, all borrowed, and the rest zero. It must outlast the
 * rig's stages. */
typedef struct fc_lone_client {
    fc_rig *rig;
    const fc_replay_options *options;
    fc_bytes id;
    int64_t exchange, position;
    bool has_shown_inputs;
} fc_lone_client;

/* Starts the rig, whose run then has this client as its whole cohort. */
fc_status fc_lone_client_start(fc_lone_client *client, bool calls_select_fn, fc_error *err);

/* Computes it with the context, state, changed rows and ledger of `shared`. Its own failure is in
 * *replayed. FC_ERR_COMPUTE: something else failed. */
fc_status fc_lone_client_compute(fc_lone_client *client, const fc_task *shared,
                                 fc_finding *replayed, fc_error *err);

#endif

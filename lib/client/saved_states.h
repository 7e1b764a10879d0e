/* The server's state in files that say, where the format allows, which round it follows. */
#ifndef FC_CLIENT_SAVED_STATES_H
#define FC_CLIENT_SAVED_STATES_H

#include "client/submit.h"
#include "formats/value_file.h"
#include "store/board.h"

/* Where the checkpoint's state and changed rows stand. */
fc_state_place fc_saved_state_place(const fc_run_entry *entry, const fc_job *job);

/* model.json gives model-10.json for round 10. The caller frees it. */
char *fc_saved_state_path(const char *path, int64_t round);

/* Writes the states that --save-every has kept after the round *written, and moves that on. */
fc_status fc_saved_states_write_new(fc_queue *queue, const fc_run_entry *entry, const fc_job *job,
                                    const char *path, int64_t *written, fc_error *err);

/* Unless the first round is given, makes it the one that follows the state in server_path, if that
 * file tells. FC_ERR_INPUT: the state is from the middle of a round. */
fc_status fc_saved_state_choose_first_round(fc_submission *submission, fc_error *err);

/* Says what a run that begins after round 1 does not get from the state. */
void fc_saved_state_remark_on_the_rest(const fc_submission *submission);

#endif

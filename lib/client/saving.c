#include "client/saving.h"

#include "client/cohort_list.h"
#include "client/participants.h"
#include "client/privacy.h"
#include "client/saved_rows.h"
#include "client/saved_states.h"
#include "client/shelf_blobs.h"
#include "formats/client_state_file.h"
#include "formats/ledger_file.h"
#include "messages/exchange.h"
#include "queue/user_topic.h"

#include <inttypes.h>

enum { ATTEMPTS = 20 }; /* At reading a checkpoint that a live run may free meanwhile. */

struct fc_saving {
    fc_saving_options options;
    const fc_job *job;
    const char *db_path;
    fc_server_db *original;
    fc_result_file *client_states;
    fc_draft cohorts;
    bool has_state_file;         /* Not a stream, so numbered states can lie beside it. */
    bool replaces_resumed_input; /* Of a run that the same command would take up again. */

    fc_board *board;
    const fc_run_entry *entry;
    fc_output_sink next;
    int64_t written; /* The round of the last numbered state. */
};

static fc_status check_path(const char *flag, const char *path, fc_error *err) {
    if (fc_user_topic_named(path))
        return fc_fail(err, FC_ERR_INPUT, "%s needs a file, not a topic", flag);
    return fc_path_check_outside_queues(flag, path, err);
}

static fc_status try_draft(const char *path, fc_error *err) {
    fc_draft trial = {0};
    const fc_status status = fc_draft_open(path, &trial, err);
    fc_draft_close(&trial);
    return status;
}

static fc_status open_state(fc_saving *self, const char *path, fc_error *err) {
    if (check_path("--state-out", path, err) != FC_OK) return FC_ERR_INPUT;
    if (!fc_job_has_rounds(self->job))
        return fc_fail(err, FC_ERR_INPUT,
                       "--state-out needs a mapreduce job: a broadcast has no state");
    const fc_status status = fc_value_file_check(path, self->job->server_type, err);
    self->has_state_file = !fc_path_is_stream(path);
    return status == FC_OK ? try_draft(path, err) : status;
}

static fc_status open_db(fc_saving *self, const char *path, fc_error *err) {
    if (check_path("--db-out", path, err) != FC_OK) return FC_ERR_INPUT;
    fc_status status = fc_saved_rows_check_job(self->job, err);
    if (status == FC_OK && !self->db_path)
        status = fc_fail(err, FC_ERR_INPUT, "it is a copy of the run's database: give --db");
    if (status == FC_OK) status = try_draft(path, err);
    if (status == FC_OK && fc_path_is_stream(path))
        status = fc_fail(err, FC_ERR_INPUT, "%s: a database must be a regular file", path);
    if (status == FC_OK) status = fc_server_db_open(self->db_path, &self->original, err);
    if (status == FC_OK) status = fc_saved_rows_check_database(self->job, self->original, err);
    return fc_wrap(err, status, "--db-out");
}

static fc_status open_client_states(fc_saving *self, const char *path, fc_error *err) {
    if (check_path("--client-state-out", path, err) != FC_OK) return FC_ERR_INPUT;
    const fc_type *type = self->job->client_state_type;
    if (!type)
        return fc_fail(err, FC_ERR_INPUT, "--client-state-out needs a job with client_state");
    return fc_client_state_file_open(path, type, self->options.csv_text, &self->client_states, err);
}

static fc_status open_cohorts(fc_saving *self, const char *path, fc_error *err) {
    if (check_path("--cohorts-out", path, err) != FC_OK) return FC_ERR_INPUT;
    return fc_draft_open(path, &self->cohorts, err);
}

fc_status fc_saving_open(const fc_saving_options *options, const fc_job *job, const char *db_path,
                         fc_saving **out, fc_error *err) {
    fc_saving *self = *out = fc_alloc(1, sizeof *self);
    *self = (fc_saving){.options = *options, .job = job, .db_path = db_path};
    const fc_saving_paths *to = &options->paths;
    fc_status status = to->state ? open_state(self, to->state, err) : FC_OK;
    if (status == FC_OK && to->db) status = open_db(self, to->db, err);
    if (status == FC_OK && to->client_states)
        status = open_client_states(self, to->client_states, err);
    if (status == FC_OK && to->cohorts) status = open_cohorts(self, to->cohorts, err);
    return status;
}

void fc_saving_close(fc_saving *saving) {
    if (!saving) return;
    fc_server_db_close(saving->original);
    fc_result_file_close(saving->client_states);
    fc_draft_close(&saving->cohorts);
    free(saving);
}

fc_status fc_saving_check_submission(fc_saving *saving, fc_submission *submission, bool queue_lasts,
                                     fc_error *err) {
    fc_submission_check_ids_for(submission, saving->client_states);
    const fc_saving_paths *to = &saving->options.paths;
    saving->replaces_resumed_input =
        submission->run_id && queue_lasts &&
        (fc_path_replaces(to->state, submission->server_path) ||
         fc_path_replaces(to->client_states, submission->client_state_path));
    if (to->cohorts && !fc_participants_shared_type(submission))
        return fc_fail(err, FC_ERR_INPUT,
                       "--cohorts-out: every step has clients of its own, so there is no cohort");
    if (submission->save_every == 0 || saving->has_state_file || queue_lasts) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "--save-every needs a place for the states: give --state-out a file, or name a "
                   "queue from which `fedcast results` can fetch them");
}

fc_status fc_saving_attach(fc_saving *saving, fc_board *board, const fc_run_entry *entry,
                           fc_error *err) {
    saving->board = board;
    saving->entry = entry;
    saving->written = entry->run.record.rounds_before;
    const uint64_t wanted = entry->run.record.db_digest;
    if (!saving->original || fc_server_db_digest(saving->original) == wanted) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s has changed, or is not the run's database: its digest is %016" PRIx64
                   ", not %016" PRIx64,
                   saving->db_path, fc_server_db_digest(saving->original), wanted);
}

static fc_status write_numbered_states(fc_saving *self, fc_error *err) {
    if (!self->has_state_file) return FC_OK;
    return fc_saved_states_write_new(self->board->queue, self->entry, self->job,
                                     self->options.paths.state, &self->written, err);
}

static fc_status take(void *context, int64_t round, const fc_results *results, fc_error *err) {
    const fc_output_sink *next = &((const fc_saving *)context)->next;
    return next->take(next->context, round, results, err);
}

/* A queue that does not answer is asked again the next time. */
static fc_status watch(void *context, const fc_run_entry *entry, fc_error *err) {
    fc_saving *self = context;
    fc_status status = self->next.watch ? self->next.watch(self->next.context, entry, err) : FC_OK;
    if (status != FC_OK) return status;
    status = write_numbered_states(self, err);
    return status == FC_ERR_UNAVAILABLE ? FC_OK : status;
}

fc_output_sink fc_saving_sink(fc_saving *saving, const fc_output_sink *next) {
    saving->next = *next;
    return (fc_output_sink){take, watch, saving};
}

/* `state` and `rows` may each be NULL. *state is replaced. */
static fc_status load_checkpoint(const fc_saving *self, fc_shared_value **state, fc_overlay *rows,
                                 fc_error *err) {
    const fc_run_entry *entry = self->entry;
    fc_queue *queue = self->board->queue;
    if (state) fc_shared_value_free(*state);
    fc_status status = state ? fc_run_load_state(queue, entry, self->job, state, err) : FC_OK;
    if (status != FC_OK || !rows) return status;
    fc_shelf_blobs stored = {
        .shelf = {.queue = queue, .topic = FC_TOPIC_BLOBS, .run = entry->run.run}};
    const fc_blobs blobs = fc_shelf_blobs_of(&stored, self->options.pulse);
    bool is_ahead;
    status =
        fc_overlay_catch_up(rows, &blobs, &entry->checkpoint.checkpoint.changes, &is_ahead, err);
    fc_buffer_free(&stored.scratch);
    if (status != FC_OK || !is_ahead) return status;
    return fc_fail(err, FC_ERR_CORRUPT, "the log of changed rows has gone back");
}

/* A run that goes on frees what its newer checkpoints do not need. The rows read so far still
 * count, so each attempt has less to read. */
static fc_status load_newest_checkpoint(const fc_saving *self, fc_shared_value **state,
                                        fc_overlay *rows, fc_error *err) {
    for (int attempt = 1;; attempt++) {
        const int64_t serial = self->entry->checkpoint.checkpoint.serial;
        const fc_status status = load_checkpoint(self, state, rows, err);
        fc_error ignored;
        if (status != FC_ERR_GONE || attempt == ATTEMPTS ||
            fc_board_refresh(self->board, FC_SCAN_SETTLED, &ignored) != FC_OK ||
            self->entry->checkpoint.checkpoint.serial == serial)
            return status;
    }
}

static fc_status commit_db(fc_trained_db *db, const char *path, const fc_buffer *ledger,
                           fc_error *err) {
    fc_status status = fc_ledger_file_begin(path, fc_buffer_bytes(ledger), err);
    if (status == FC_OK) status = fc_trained_db_commit(db, err);
    return status == FC_OK ? fc_ledger_file_finish(path, fc_buffer_bytes(ledger), err) : status;
}

/* What is slow or may fail comes before any file is replaced. */
static fc_status write_checkpoint(const fc_saving *self, const fc_column *state, fc_overlay *rows,
                                  fc_error *err) {
    const fc_saving_options *options = &self->options;
    fc_state_place place = fc_saved_state_place(self->entry, self->job);
    fc_trained_db *db = NULL;
    fc_status status = fc_privacy_write_spent(self->entry, self->job, &place.ledger, err);
    if (status == FC_OK && self->original) {
        status = fc_trained_db_open(self->original, options->paths.db, options->pulse, &db, err);
        if (status == FC_OK) status = fc_saved_rows_train(rows, self->job, db, err);
        status = fc_wrap(err, status, "--db-out");
    }
    if (status == FC_OK && self->client_states)
        status =
            fc_saved_rows_write_states(rows, self->job, options->pulse, self->client_states, err);
    if (status == FC_OK && db) status = commit_db(db, options->paths.db, &place.ledger, err);
    if (status == FC_OK && state)
        status = fc_value_file_write_state(options->paths.state, state, &place, err);
    if (status == FC_OK && self->client_states)
        status = fc_result_file_commit(self->client_states, err);
    fc_trained_db_close(db);
    fc_buffer_free(&place.ledger);
    return status;
}

static fc_status save_checkpoint(const fc_saving *self, bool may_move_on, fc_error *err) {
    fc_shared_value *loaded = NULL, **state = self->options.paths.state ? &loaded : NULL;
    fc_overlay *rows = self->original || self->client_states ? fc_overlay_new(false) : NULL;
    fc_status status = may_move_on ? load_newest_checkpoint(self, state, rows, err)
                                   : load_checkpoint(self, state, rows, err);
    if (status == FC_OK)
        status = write_checkpoint(self, loaded ? fc_shared_value_column(loaded) : NULL, rows, err);
    fc_overlay_free(rows);
    fc_shared_value_free(loaded);
    return status;
}

static fc_status save_cohorts(fc_saving *self, fc_error *err) {
    if (!self->options.paths.cohorts) return FC_OK;
    fc_status status = fc_cohort_list_write(self->board->queue, self->entry, self->job, 0,
                                            self->options.pulse, &self->cohorts, err);
    if (status == FC_OK) status = fc_draft_commit(&self->cohorts, err);
    return fc_wrap(err, status, "--cohorts-out");
}

static void remark_on_going_on(const fc_saving *self) {
    const char *path = self->options.paths.state;
    const fc_run_record *run = &self->entry->run.record;
    if (path && !self->has_state_file && !fc_value_file_holds_place(path) &&
        (run->noised_steps || run->ledger.size > 0))
        fc_remark(self->options.remarks,
                  "%s is not a file, so the state goes without its record of spent privacy", path);
    const fc_state_place place = fc_saved_state_place(self->entry, self->job);
    if (!self->has_state_file || fc_value_file_holds_place(path) || place.step[0]) return;
    fc_remark(self->options.remarks,
              "%s does not hold its round: to go on from it, give --first-round %" PRId64, path,
              place.round + 1);
}

static void remark_on_place(const fc_saving *self, const char *path, const char *content) {
    if (!path) return;
    const fc_state_place place = fc_saved_state_place(self->entry, self->job);
    const int64_t last = fc_run_entry_last_round(self->entry);
    if (place.step[0])
        fc_remark(self->options.remarks,
                  "%s holds %s within round %" PRId64 " of %" PRId64 ", after its step %s", path,
                  content, place.round + 1, last, place.step);
    else
        fc_remark(self->options.remarks, "%s holds %s after %" PRId64 " of %" PRId64 " rounds",
                  path, content, place.round, last);
}

static void save_after_failure(fc_saving *self) {
    const fc_saving_paths *to = &self->options.paths;
    const fc_remarks remarks = self->options.remarks;
    const fc_run_record *run = &self->entry->run.record;
    const bool has_moved =
        self->entry->checkpoint.round > fc_exchange_of_owner(run, fc_run_first_exchange(run));
    fc_error err;
    if (self->replaces_resumed_input && !fc_run_entry_has_ended(self->entry)) {
        fc_remark(remarks, "the state was not saved, since the run needs its input to go on");
    } else if (has_moved && save_checkpoint(self, true, &err) != FC_OK) {
        fc_remark(remarks, "the state was not saved: %s", err.message);
    } else if (has_moved) {
        remark_on_place(self, to->state, "the state");
        remark_on_place(self, to->db, "the trained rows");
        remark_on_place(self, to->client_states, "the clients' states");
        remark_on_going_on(self);
    }
    if (write_numbered_states(self, &err) != FC_OK) fc_remark(remarks, "%s", err.message);
    if (save_cohorts(self, &err) != FC_OK) fc_remark(remarks, "%s", err.message);
}

fc_status fc_saving_finish(fc_saving *saving, fc_status status, fc_error *err) {
    if (status != FC_OK) {
        save_after_failure(saving);
        return status;
    }
    status = save_checkpoint(saving, false, err);
    if (status == FC_OK) status = write_numbered_states(saving, err);
    if (status == FC_OK) status = save_cohorts(saving, err);
    if (status == FC_OK) remark_on_going_on(saving);
    fc_privacy_remark_on_end(saving->entry, saving->options.remarks);
    return status == FC_ERR_INPUT ? FC_ERR_COMPUTE : status; /* The input had been accepted. */
}

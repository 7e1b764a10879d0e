#include "client/saved_states.h"

#include "base/text.h"
#include "messages/exchange.h"

#include <inttypes.h>

fc_state_place fc_saved_state_place(const fc_run_entry *entry, const fc_job *job) {
    const fc_run_record *run = &entry->run.record;
    const int64_t round = fc_exchange_round(run, entry->checkpoint.round);
    fc_state_place place = {.is_known = true, .round = round - 1};
    for (size_t i = 0; i < fc_exchange_step(run, entry->checkpoint.round); i++) {
        if (round % job->steps[i].every == 0 && !fc_step_is_before(&job->steps[i]))
            snprintf(place.step, sizeof place.step, "%s", job->steps[i].name);
    }
    return place;
}

char *fc_saved_state_path(const char *path, int64_t round) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    if (!dot || dot == name) dot = name + strlen(name);
    return fc_format("%.*s-%" PRId64 "%s", (int)(dot - path), path, round, dot);
}

typedef struct chain {
    const fc_run_record *run;
    fc_shelf shelf;
    fc_buffer link_bytes;
    fc_message link; /* Borrows from link_bytes. */
} chain;

static fc_status load_link(chain *self, fc_payload payload, fc_error *err) {
    fc_bytes bytes;
    fc_message_free(&self->link);
    fc_status status = fc_payload_load(&self->shelf, &payload, &self->link_bytes, &bytes, err);
    if (status == FC_OK) status = fc_message_decode(bytes, &self->link, err);
    if (status != FC_OK || (self->link.kind == FC_MESSAGE_SAVEDSTATE && payload.is_stored))
        return status;
    return fc_fail(err, FC_ERR_CORRUPT, "their list is damaged");
}

/* Newest first. */
static fc_status list_links(chain *self, fc_payload at, int64_t written, fc_buffer *payloads,
                            fc_error *err) {
    for (int64_t later = INT64_MAX; at.size > 0; later = self->link.round) {
        const fc_status status = load_link(self, at, err);
        if (status != FC_OK || self->link.round <= written) return status;
        if (self->link.round >= later) return fc_fail(err, FC_ERR_CORRUPT, "they are out of order");
        *FC_PUSH(fc_payload, payloads) = at;
        at = self->link.saved_state.previous;
    }
    return FC_OK;
}

static fc_status write_state(chain *self, const char *path, const fc_type *type, fc_error *err) {
    fc_shared_value *state;
    fc_status status =
        fc_payload_load_value(&self->shelf, &self->link.saved_state.state, type, &state, err);
    if (status != FC_OK) return status;
    char *numbered = fc_saved_state_path(path, self->link.round);
    const fc_bytes ledger = fc_run_ledger(self->run, self->link.saved_state.ledger);
    fc_state_place place = {.is_known = true, .round = self->link.round};
    fc_buffer_append(&place.ledger, ledger.data, ledger.size);
    status = fc_value_file_write_state(numbered, fc_shared_value_column(state), &place, err);
    fc_buffer_free(&place.ledger);
    free(numbered);
    fc_shared_value_free(state);
    return status;
}

fc_status fc_saved_states_write_new(fc_queue *queue, const fc_run_entry *entry, const fc_job *job,
                                    const char *path, int64_t *written, fc_error *err) {
    const fc_run_record *run = &entry->run.record;
    const int64_t done = run->rounds_before + fc_run_entry_rounds_done(entry);
    if (run->save_every == 0 || done / run->save_every <= *written / run->save_every) return FC_OK;
    chain self = {.run = run,
                  .shelf = {.queue = queue, .topic = FC_TOPIC_BLOBS, .run = entry->run.run}};
    fc_buffer links = {0};
    fc_status status =
        list_links(&self, entry->checkpoint.checkpoint.saved_states, *written, &links, err);
    for (size_t i = FC_ITEM_COUNT(fc_payload, &links); status == FC_OK && i-- > 0;) {
        status = load_link(&self, FC_ITEMS(fc_payload, &links)[i], err);
        if (status == FC_OK) status = write_state(&self, path, job->server_type, err);
        if (status == FC_OK) *written = self.link.round;
    }
    fc_buffer_free(&links);
    fc_message_free(&self.link);
    fc_buffer_free(&self.link_bytes);
    return fc_wrap(err, status, "the states of --save-every");
}

void fc_saved_state_remark_on_the_rest(const fc_submission *submission) {
    const fc_job *job = submission->job;
    if (submission->first_round <= 1) return;
    if (job->client_state_type && !submission->client_state_path)
        fc_remark(submission->remarks,
                  "this run begins after round 1, but every client's state starts afresh; to go on "
                  "with those that --client-state-out saved, give --client-state");
    bool trains_rows = false;
    for (size_t i = 0; i < job->step_count; i++)
        trains_rows = trains_rows || job->steps[i].parts[FC_PART_WRITE_BACK];
    if (trains_rows)
        fc_remark(submission->remarks,
                  "trained rows are no part of the state: this run goes on from those in %s, which "
                  "should be what --db-out saved",
                  submission->db_path);
}

fc_status fc_saved_state_choose_first_round(fc_submission *submission, fc_error *err) {
    const char *path = submission->server_path;
    if (!path || submission->server || submission->first_round ||
        !fc_job_has_rounds(submission->job))
        return FC_OK;
    fc_state_place place;
    const fc_status status = fc_value_file_read_place(path, &place, err);
    fc_buffer_free(&place.ledger);
    if (status != FC_OK) return status;
    if (place.is_known && place.round >= FC_MAX_ROUNDS)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s follows the last round that a run may have: give --first-round", path);
    if (place.step[0])
        return fc_fail(err, FC_ERR_INPUT,
                       "%s was saved within round %" PRId64 ", after its step %s: give "
                       "--first-round %" PRId64 " to run all of that round again, or %" PRId64
                       " to leave out its rest",
                       path, place.round + 1, fc_quote(fc_bytes_of(place.step)).text,
                       place.round + 1, place.round + 2);
    if (place.is_known) {
        submission->first_round = place.round + 1;
        fc_remark(submission->remarks,
                  "%s holds the state after round %" PRId64 ", so this run begins with round "
                  "%" PRId64 "; --first-round chooses another",
                  path, place.round, place.round + 1);
    } else if (fc_submission_is_sampled(submission)) {
        fc_remark(submission->remarks,
                  "%s does not tell its round, so this run begins with round 1 and its cohorts; to "
                  "go on after round N, give --first-round N+1",
                  path);
    }
    return FC_OK;
}

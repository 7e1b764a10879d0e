/* Holds a training run's replies, log of changed rows and saved states to the model. */
#include "simulation/simulation.h"

#include "messages/exchange.h"
#include "simulation/training.h"
#include "store/cohort.h"
#include "values/column_codec.h"

#include <inttypes.h>

enum { LOG_SLACK_BYTES = 64 * 1024 };

/* Reads a run's payloads on the reliable handle. */
typedef struct inspection {
    fc_simulation *sim;
    const fc_sim_run *run;
    fc_buffer scratch;
    fc_error err;
} inspection;

static fc_status load(void *context, const fc_payload *payload, fc_bytes *bytes, fc_error *err) {
    inspection *in = context;
    const fc_shelf shelf = {in->sim->board.queue, FC_TOPIC_BLOBS, .run = in->run->id};
    return fc_payload_load(&shelf, payload, &in->scratch, bytes, err);
}

static int64_t number_in(const fc_column *values, size_t row) {
    if (values->dtype != FC_STR) return *(const int64_t *)fc_column_elements(values, row);
    const fc_bytes text = fc_column_text(values, row);
    int64_t number = 0;
    for (size_t i = 0; i < text.size && text.data[i] != ' '; i++)
        number = 10 * number + (text.data[i] - '0');
    return number;
}

void fc_sim_model_training(fc_simulation *sim, const fc_sim_run *run, const fc_message *record) {
    fc_secret key;
    fc_error err;
    if (run->workload->snapshots.size > 0) return;
    if (fc_run_load_key(sim->board.queue, record, &key, &err) != FC_OK) abort();
    fc_training_expect(run->workload, &key);
}

/* Even a reply that comes too late to be used must have the rows of its own exchange. */
void fc_sim_audit_reply(fc_simulation *sim, const fc_sim_run *run, const fc_message *reply) {
    const fc_job *job = run->workload->submission.job;
    const fc_step *step = &job->steps[(size_t)(reply->round - 1) % job->step_count];
    const bool has_states = fc_step_asks_about_clients(step) && reply->slices.batch % 2 == 1;
    const size_t table = !has_states                ? FC_MODEL_WEIGHTS
                         : fc_step_takes_kept(step) ? FC_MODEL_KEPT
                                                    : FC_MODEL_STATES;
    const fc_snapshot *model = fc_training_snapshot(run->workload, reply->round);
    inspection in = {sim, .run = run};
    fc_results rows =
        fc_results_new(has_states ? fc_step_answer_type(step) : step->select->slice_type);
    fc_bytes bytes;
    /* It may have been freed with its exchange. */
    if (load(&in, &reply->slices.slices, &bytes, &in.err) == FC_OK &&
        fc_results_decode(bytes, &rows, &in.err) != FC_OK)
        fc_sim_fail(sim, "%s: a reply cannot be read: %s", run->id, in.err.message);
    for (size_t i = 0; i < rows.values->rows; i++) {
        const int64_t number = number_in(rows.values, i), key = number % FC_MODEL_KEY_RANGE;
        if (!model || model->counts[table][key] != number / FC_MODEL_KEY_RANGE)
            fc_sim_fail(sim,
                        "%s: a reply in exchange %" PRId64 " has row %" PRId64
                        " of table %zu as it is in another",
                        run->id, reply->round, key, table);
    }
    fc_results_free(&rows);
    fc_buffer_free(&in.scratch);
}

/* What a log says, read without the product's overlay. */
typedef struct replica {
    int64_t table;
    fc_column *row;
    fc_snapshot rows;
} replica;

static fc_status take_row(void *context, fc_bytes key, fc_bytes bytes, fc_error *err) {
    replica *r = context;
    const fc_status status = fc_column_decode_one(bytes, r->row, err);
    if (status != FC_OK) return status;
    const int64_t number = number_in(r->row, 0), own_key = number % FC_MODEL_KEY_RANGE;
    char id[32];
    snprintf(id, sizeof id, "c%" PRId64, own_key);
    if (r->table == FC_MODEL_STATES ? !fc_bytes_equal(key, fc_bytes_of(id)) : *key.data != own_key)
        return fc_fail(err, FC_ERR_CORRUPT, "row %" PRId64 " is under another key", own_key);
    r->rows.counts[r->table][own_key] = number / FC_MODEL_KEY_RANGE;
    r->rows.is_changed[r->table][own_key] = true;
    return FC_OK;
}

static bool is_there(const inspection *in, const fc_payload *payload) {
    return !payload->is_stored ||
           fc_world_has(in->sim->world, FC_TOPIC_BLOBS,
                        (fc_place){(int32_t)payload->partition, payload->offset});
}

/* Goes through the links from the serial `oldest`, or with 0 from the head's, to the head. Without
 * a replica it only makes sure that all is there. */
static fc_status read_log(inspection *in, const fc_payload *head, int64_t oldest, replica *into) {
    if (head->size == 0) return FC_OK;
    const fc_blobs blobs = {.load = load, .context = in};
    fc_message link = {0};
    fc_status status = fc_changes_load(&blobs, head, &link, &in->err);
    if (oldest == 0) oldest = link.changes.oldest;
    if (status == FC_OK && link.changes.serial > oldest)
        status = read_log(in, &link.changes.previous, oldest, into);
    for (size_t i = 0; status == FC_OK && i < link.changes.page_count; i++) {
        const fc_changed_page *page = &link.changes.pages[i];
        if (!is_there(in, &page->keys) || !is_there(in, &page->rows))
            status = fc_fail(&in->err, FC_ERR_GONE, "a page has been freed");
        if (status != FC_OK || !into || page->is_original || page->table >= FC_FIRST_KEPT_TABLE)
            continue;
        into->table = page->table;
        status = fc_changed_page_visit(&blobs, page, true, take_row, into, &in->err);
    }
    fc_message_free(&link);
    return status;
}

/* The log may have each row twice, and once more while it is being copied. A storm can keep
 * compacting from ever being committed, and leaves pages that were computed in vain. */
static void audit_log_size(const inspection *in, int64_t exchange) {
    const fc_snapshot *model = fc_training_snapshot(in->run->workload, exchange + 1);
    if (in->sim->weather == FC_WEATHER_STORM || !model) return;
    const int64_t crashes = in->sim->weather == FC_WEATHER_ONE_CRASH;
    const int64_t bytes =
        fc_world_bytes(in->sim->world, in->run->id, FC_FIRST_CHANGES_ROUND, INT64_MAX);
    const int64_t most =
        (3 + crashes) * (model->live_bytes + model->most_written) + LOG_SLACK_BYTES;
    if (bytes > most)
        fc_sim_fail(in->sim, "%s: its log takes %" PRId64 " bytes, not at most %" PRId64,
                    in->run->id, bytes, most);
}

/* The board will not do here: another run's open transaction may hide the latest checkpoint. */
void fc_sim_audit_release(fc_simulation *sim, const fc_sim_run *run, int64_t first, int64_t last) {
    inspection in = {sim, .run = run};
    char key[32];
    snprintf(key, sizeof key, "%s/0/Checkpoint", run->id);
    const fc_record *record = fc_world_last_committed(sim->world, fc_bytes_of(key));
    fc_message latest = {0};
    if (fc_message_decode(record->value, &latest, &in.err) != FC_OK) abort();
    if (read_log(&in, &latest.checkpoint.changes, 0, NULL) != FC_OK ||
        read_log(&in, &latest.checkpoint.pending_changes, 0, NULL) != FC_OK)
        fc_sim_fail(sim, "%s: a part of its log that is needed is gone: %s", run->id,
                    in.err.message);
    /* Workers that hold its state in memory would not miss it. */
    if (first <= latest.round && latest.round <= last)
        fc_sim_fail(sim, "%s: the exchange under way has been freed", run->id);
    audit_log_size(&in, latest.round);
    fc_message_free(&latest);
    fc_buffer_free(&in.scratch);
}

static void audit_tables(inspection *in, const fc_message *checkpoint, const fc_snapshot *model) {
    replica r = {.row = fc_column_new_texts()};
    if (read_log(in, &checkpoint->checkpoint.changes, 0, &r) != FC_OK)
        fc_sim_fail(in->sim, "%s: its log cannot be read: %s", in->run->id, in->err.message);
    for (size_t table = 0; table < FC_MODEL_TABLES; table++) {
        for (size_t key = 0; key < FC_MODEL_MOST_KEYS; key++) {
            const bool is_changed = model->is_changed[table][key];
            if (r.rows.is_changed[table][key] != is_changed ||
                (is_changed && r.rows.counts[table][key] != model->counts[table][key]))
                fc_sim_fail(in->sim, "%s: row %zu of table %zu is wrong in the end", in->run->id,
                            key, table);
        }
    }
    fc_column_free(r.row);
}

static bool is_state_of(inspection *in, const fc_payload *state, int64_t exchange) {
    fc_column *value = fc_column_new(in->run->workload->submission.job->server_type);
    fc_bytes bytes;
    const bool is_right =
        load(in, state, &bytes, &in->err) == FC_OK &&
        fc_column_decode_one(bytes, value, &in->err) == FC_OK &&
        number_in(value, 0) == fc_training_snapshot(in->run->workload, exchange)->server;
    fc_column_free(value);
    return is_right;
}

static void audit_saved_states(inspection *in, const fc_message *checkpoint) {
    const fc_submission *options = &in->run->workload->submission;
    const int64_t steps = (int64_t)options->job->step_count;
    fc_payload at = checkpoint->checkpoint.saved_states;
    fc_message saved = {0}, borrowed = {0};
    for (int64_t round = (checkpoint->round - 1) / steps; round >= FC_MAX(options->first_round, 1);
         round--) {
        if (!options->save_every || round % options->save_every != 0) continue;
        fc_bytes bytes;
        if (load(in, &at, &bytes, &in->err) == FC_OK &&
            fc_message_decode(bytes, &borrowed, &in->err) == FC_OK)
            fc_message_copy(&borrowed, &saved);
        if (saved.round != round || !is_state_of(in, &saved.saved_state.state, round * steps + 1))
            fc_sim_fail(in->sim, "%s: the saved state of round %" PRId64 " is lost or wrong",
                        in->run->id, round);
        at = saved.saved_state.previous;
    }
    if (at.size > 0) fc_sim_fail(in->sim, "%s: too many states are saved", in->run->id);
    fc_message_free(&saved);
    fc_message_free(&borrowed);
}

void fc_sim_audit_training(fc_simulation *sim, const fc_sim_run *run, const fc_message *last) {
    inspection in = {sim, .run = run};
    const fc_snapshot *model = fc_training_snapshot(run->workload, last->round);
    if (!model) {
        fc_sim_fail(sim, "%s: it went on to exchange %" PRId64, run->id, last->round);
        return;
    }
    if (!is_state_of(&in, &last->checkpoint.server_state, last->round))
        fc_sim_fail(sim, "%s: its last state is lost or wrong", run->id);
    audit_tables(&in, last, model);
    audit_saved_states(&in, last);
    audit_log_size(&in, last->round - 1);
    fc_buffer_free(&in.scratch);
}

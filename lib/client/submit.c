#include "client/submit.h"

#include "base/digest.h"
#include "base/headroom.h"
#include "client/first_states.h"
#include "client/forget.h"
#include "client/identity.h"
#include "client/inputs.h"
#include "client/key_file.h"
#include "client/lifecycle.h"
#include "client/output.h"
#include "client/participants.h"
#include "client/privacy.h"
#include "client/saved_states.h"
#include "client/shape.h"
#include "queue/user_topic.h"
#include "store/board.h"
#include "store/page_reader.h"
#include "store/populations.h"
#include "values/column_codec.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum { COMMIT_ATTEMPTS = 8, FIRST_PAUSE_MS = 200 };

typedef struct draft {
    fc_queue *queue, *patient_queue;
    const fc_submission *submission;
    fc_board board;
    bool is_repeat;   /* The id is taken, so the input is only read to be compared. */
    bool is_in_doubt; /* A commit failed, and may have happened. */
    fc_random nonces;
    fc_message run, checkpoint;
    fc_buffer job;     /* Encoded. */
    fc_column *server; /* NULL once the head start has it. */
    fc_pieces encoded_server;
    fc_buffer ledger;
    fc_input_digests digests;
    fc_versions versions;
    fc_db_identity database;
    fc_program program;
    fc_secret users_key;
    fc_hold *hold;
    fc_participants participants;
    fc_step_record steps[FC_MAX_STEPS];
} draft;

static void invent_id(char id[FC_MAX_RUN_ID_BYTES + 1]) {
    const time_t now = time(NULL);
    struct tm utc;
    const size_t size = strftime(id, FC_MAX_RUN_ID_BYTES, "%Y%m%d-%H%M%S", gmtime_r(&now, &utc));
    snprintf(id + size, FC_MAX_RUN_ID_BYTES - size, "-%010" PRIx64, fc_random_nonce() >> 24);
}

static fc_shelf shelf_of(draft *d, fc_topic topic) {
    return (fc_shelf){d->patient_queue, topic, d->run.run, &d->nonces};
}

static fc_status check_id(void *file, fc_bytes id, fc_error *err) {
    return fc_result_file_check_id(file, id, err);
}

void fc_submission_check_ids_for(fc_submission *submission, fc_result_file *file) {
    if (!file || !fc_result_file_checks_ids(file)) return;
    submission->check_id = check_id;
    submission->check_id_context = file;
}

fc_status fc_submission_admit(const fc_submission *submission, fc_bytes id, fc_error *err) {
    if (submission->clients_read) ++*submission->clients_read;
    return submission->check_id ? submission->check_id(submission->check_id_context, id, err)
                                : FC_OK;
}

fc_status fc_submission_admit_stored(const fc_submission *submission, const fc_shelf *shelf,
                                     const fc_run_record *run, const fc_type *type,
                                     fc_grouping *seen, uint64_t place, fc_error *err) {
    fc_page_reader *reader = fc_page_reader_new(shelf, run, type);
    fc_column *ids = fc_column_new_texts(), *data = fc_column_new(type);
    fc_status status = FC_OK;
    for (int64_t done = 0; status == FC_OK && done < run->population; done += (int64_t)ids->rows) {
        fc_column_truncate(ids, 0);
        fc_column_truncate(data, 0);
        status = fc_pulse_beat(submission->clients.pulse)
                     ? fc_page_reader_read(reader, done, SIZE_MAX, ids, data, err)
                     : fc_fail(err, FC_ERR_STOPPED, "interrupted");
        for (size_t i = 0; status == FC_OK && i < ids->rows; i++) {
            const fc_bytes id = fc_column_text(ids, i);
            status = fc_submission_admit(submission, id, err);
            if (status == FC_OK && seen)
                status = fc_grouping_add(seen, id, place, (fc_bytes){0}, err);
        }
    }
    fc_column_free(ids);
    fc_column_free(data);
    fc_page_reader_free(reader);
    return status;
}

static const fc_run_entry *namesake(const draft *d) {
    return fc_board_find(&d->board, fc_bytes_of(d->run.run));
}

/* What the record says before any input has been read. */
static void plan_rounds(draft *d) {
    const fc_submission *s = d->submission;
    fc_run_record *run = &d->run.record;
    run->has_fold = fc_job_has_rounds(s->job);
    run->rounds = FC_MAX(s->rounds, 1);
    run->rounds_before = FC_MAX(s->first_round, 1) - 1;
    run->save_every = s->save_every;
    if (!s->job->steps[0].name) return;
    run->steps = d->steps;
    run->step_count = s->job->step_count;
    for (size_t i = 0; i < run->step_count; i++) {
        d->steps[i].every = s->job->steps[i].every;
        run->before_steps |= (uint64_t)fc_step_is_before(&s->job->steps[i]) << i;
    }
}

static fc_status store_clients(draft *d, fc_error *err) {
    const fc_client_store store = {d->queue,
                                   {d->patient_queue, FC_TOPIC_CLIENTS, d->run.run, &d->nonces},
                                   d->is_repeat ? &namesake(d)->run.record : NULL};
    return fc_participants_store(&store, d->submission, &d->participants, &d->run.record, d->steps,
                                 &d->digests, err);
}

static fc_status store_client_states(draft *d, fc_error *err) {
    if (!d->submission->client_state_path) return FC_OK;
    const fc_shelf shelf = d->is_repeat ? (fc_shelf){0} : shelf_of(d, FC_TOPIC_BLOBS);
    return fc_first_states_store(d->submission, &shelf, &d->run.record.changes,
                                 &d->digests.client_states, err);
}

static void describe_run(draft *d) {
    const fc_submission *s = d->submission;
    fc_run_record *run = &d->run.record;
    run->is_private = s->private_workers > 0;
    if (s->out_topic && !run->is_private) run->out_topic = fc_bytes_of(s->out_topic);
    const int64_t lanes =
        run->is_private ? s->private_workers : fc_queue_partitions(d->queue, FC_TOPIC_TASKS);
    run->window = FC_MAX_WINDOW;
    for (size_t i = 0; i < s->job->step_count; i++)
        run->window = FC_MIN(run->window, fc_window_size(&s->job->steps[i], d->steps[i].shard_size,
                                                         lanes, run->is_private));
    run->max_key = d->steps[0].max_key;
    run->seed = s->seed;
    run->has_seed = s->has_seed;
    run->skips_failures = s->skips_failures;
    run->keeps_rounds = s->keeps_rounds;
    run->client_timeout_ms = s->limits.client_timeout_ms;
    run->server_timeout_ms = s->limits.server_timeout_ms;
    run->client_memory_bytes = s->limits.client_memory_bytes;
    run->client_disk_bytes = s->limits.client_disk_bytes;
    run->versions = fc_bytes_of(d->versions.text);

    d->digests.job = fc_digest(fc_buffer_bytes(&d->job));
    d->digests.shard_size = s->shard_size;
    run->fingerprint = fc_run_fingerprint(run, &d->digests);
}

static fc_status encode_server(draft *d, fc_error *err) {
    d->server = fc_column_new(d->submission->job->server_type);
    const fc_status status = fc_inputs_read_server(d->submission, &d->program, d->server, err);
    if (status == FC_OK) fc_column_encode_pieces(d->server, 0, 1, &d->encoded_server);
    return status;
}

/* The key depends on the clients, so a first state that is drawn from it must come after them. */
static fc_status make_key(draft *d, fc_error *err) {
    d->program.randomness.key = fc_run_derive_key(&d->users_key, &d->run.record, &d->digests);
    d->program.randomness.has_key = true;
    return fc_pieces_size(&d->encoded_server) > 0 ? FC_OK : encode_server(d, err);
}

static fc_status store_job_and_key(draft *d, fc_error *err) {
    const fc_secret *key = &d->program.randomness.key;
    fc_payload_batch batch = {.shelf = shelf_of(d, FC_TOPIC_BLOBS)};
    fc_status status = fc_payload_batch_add(&batch, fc_buffer_bytes(&d->job), err);
    if (status == FC_OK)
        status = fc_payload_batch_add(&batch, (fc_bytes){key->bytes, sizeof key->bytes}, err);
    if (status == FC_OK) status = fc_payload_batch_flush(&batch, err);
    if (status == FC_OK) {
        d->run.record.job = FC_ITEMS(fc_payload, &batch.payloads)[0];
        d->run.record.key = FC_ITEMS(fc_payload, &batch.payloads)[1];
    }
    fc_payload_batch_free(&batch);
    return status;
}

static fc_status place_run(draft *d, fc_error *err) {
    fc_run_record *run = &d->run.record;
    run->home = (int64_t)(fc_digest(fc_bytes_of(d->run.run)) % (uint64_t)fc_home_count(d->queue));
    run->created_ms = d->checkpoint.checkpoint.updated_ms = fc_wall_ms();
    d->checkpoint.round = fc_run_first_exchange(run);
    d->checkpoint.checkpoint.serial = 1;
    d->checkpoint.checkpoint.changes = run->changes;
    d->run.nonce = fc_random_next(&d->nonces) | 1;

    const fc_shelf shelf = shelf_of(d, FC_TOPIC_BLOBS);
    int64_t first;
    fc_status status = fc_queue_bounds(d->patient_queue, FC_TOPIC_OUTPUT, (int32_t)run->home,
                                       &first, &run->output_offset, err);
    if (status == FC_OK) status = store_job_and_key(d, err);
    if (status == FC_OK)
        status = fc_payload_store_pieces(&shelf, 0, &d->encoded_server, FC_SMALL_PAYLOAD_BYTES,
                                         &d->checkpoint.checkpoint.server_state, err);
    return status;
}

static fc_status check_same_as(const draft *d, const fc_run_entry *earlier, fc_error *err) {
    return fc_run_check_same(&earlier->run, &d->run.record, &d->digests, err);
}

static fc_status write_announcement(draft *d, fc_writer *writer, fc_error *err) {
    fc_outbox outbox = {0};
    fc_outbox_add(&outbox, FC_TOPIC_RUNS, 0, &d->run);
    fc_outbox_add(&outbox, FC_TOPIC_RUNS, 0, &d->checkpoint);
    if (!d->run.record.is_private) {
        const int32_t home = (int32_t)d->run.record.home;
        fc_message round =
            fc_message_of(FC_MESSAGE_ROUND, d->run.run, d->checkpoint.round, FC_NO_SHARD);
        round.task.server_state = d->checkpoint.checkpoint.server_state;
        fc_message checkpoint = d->checkpoint;
        checkpoint.nonce = round.nonce = d->run.nonce;
        fc_outbox_add(&outbox, FC_TOPIC_CONTEXTS, home, &checkpoint);
        fc_outbox_add(&outbox, FC_TOPIC_ROUNDS, home, &round);
    }
    fc_status status = fc_outbox_write(&outbox, writer, err);
    fc_outbox_free(&outbox);
    if (status != FC_OK) return status;
    status = fc_writer_commit(writer, err);
    d->is_in_doubt = status != FC_OK;
    return status;
}

static fc_status announce(draft *d, bool may_exist, fc_error *err) {
    fc_writer *writer;
    fc_status status = fc_run_open_writer(d->queue, d->run.run, &writer, err);
    if (status == FC_OK && may_exist) status = fc_board_refresh(&d->board, FC_SCAN_SETTLED, err);
    if (status == FC_OK)
        status =
            namesake(d) ? check_same_as(d, namesake(d), err) : write_announcement(d, writer, err);
    fc_writer_close(writer);
    return status;
}

/* gc frees all of a submission or nothing, so the first that it stored stands for the rest. */
static fc_status check_first_stored(draft *d, fc_error *err) {
    const fc_shelf clients = shelf_of(d, FC_TOPIC_CLIENTS);
    for (size_t i = 0; i < fc_run_population_count(&d->run.record); i++) {
        const fc_run_record own = fc_run_population(&d->run.record, i);
        if (!own.data_nonce && own.population > 0)
            return fc_pages_check_first(&clients, &own.index, own.population, err);
    }
    fc_job *job = NULL;
    const fc_status status = fc_run_load_job(d->queue, &(fc_run_entry){.run = d->run}, &job, err);
    fc_job_free(job);
    return status;
}

static fc_status check_not_freed(draft *d, fc_error *err) {
    if (!fc_hold_has_lapsed(d->hold)) return FC_OK;
    fc_status status = fc_holds_await_gc(d->queue, d->submission->clients.pulse, err);
    if (status != FC_OK) return status;
    status = check_first_stored(d, err);
    if (status != FC_ERR_GONE) return status;
    return fc_wrap(err, status, "gc came by while this submission was stalled; submit it again");
}

static fc_status announce_persistently(draft *d, fc_error *err) {
    const int64_t began_ms = fc_monotonic_ms();
    for (int attempt = 1;; attempt++) {
        fc_status status = announce(d, d->submission->run_id || attempt > 1, err);
        if (status != FC_ERR_FENCED && status != FC_ERR_UNAVAILABLE) return status;
        if (attempt >= COMMIT_ATTEMPTS && !fc_patience_lasts(d->submission->patience, began_ms))
            return status;
        /* Opening the writer again would fence a rival in turn, so it first gets time to finish. */
        const uint64_t pause_ms = (uint64_t)FIRST_PAUSE_MS
                                  << (FC_MIN(attempt, COMMIT_ATTEMPTS - 1) - 1);
        fc_sleep_ms((int64_t)(pause_ms / 2 + fc_random_below(&d->nonces, pause_ms)));
        status = fc_board_refresh(&d->board, FC_SCAN_VISIBLE, err);
        if (namesake(d)) return check_same_as(d, namesake(d), err);
        if (status == FC_ERR_UNAVAILABLE && fc_patience_lasts(d->submission->patience, began_ms))
            continue;
        if (status != FC_OK) return status;
    }
}

static fc_status publish(draft *d, fc_error *err) {
    fc_status status = make_key(d, err);
    if (status == FC_OK) status = place_run(d, err);
    if (status == FC_OK) status = check_not_freed(d, err);
    if (status == FC_OK) status = fc_participants_confirm(&d->participants, d->queue, err);
    return status == FC_OK ? announce_persistently(d, err) : status;
}

static fc_status check_versions(const draft *d, const fc_run_entry *earlier, fc_error *err) {
    fc_error difference;
    if (!fc_versions_differ(earlier->run.record.versions, &d->versions, &difference)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the run %s needs %s, or its bytes could differ: resume it where it began, or "
                   "choose another id",
                   d->run.run, difference.message);
}

/* The submission is that of a run that exists, but may have more rounds. */
static fc_status take_up(draft *d, const fc_run_entry *earlier, fc_receipt *receipt,
                         fc_error *err) {
    const int64_t rounds = d->run.record.rounds;
    if (earlier->is_freed) return FC_OK;
    fc_status status = fc_run_check_rounds(earlier, rounds, err);
    const bool has_more = rounds > fc_run_entry_rounds(earlier);
    if (status != FC_OK || (has_more && fc_run_explain_stop(earlier, &receipt->note)))
        return status;
    if (d->run.record.is_private && (has_more || !fc_run_entry_has_ended(earlier)))
        status = check_versions(d, earlier, err);
    if (status != FC_OK || !has_more) return status;
    bool is_unchanged;
    return fc_retry_run(&d->board, d->run.run, rounds, d->submission->clients.pulse, &is_unchanged,
                        err);
}

static fc_status look_for_namesake(draft *d, fc_error *err) {
    int64_t first;
    if (!d->submission->run_id)
        return fc_queue_bounds(d->queue, FC_TOPIC_RUNS, 0, &first, &d->board.offset, err);
    fc_status status = fc_board_refresh(&d->board, FC_SCAN_VISIBLE, err);
    if (status == FC_OK)
        status = fc_forget_await(&d->board, d->run.run, d->submission->clients.pulse, err);
    d->is_repeat = namesake(d) != NULL;
    return status;
}

/* The context of a large state is left to the stages, which compute it without copying the state.
 */
static void begin_head_start(draft *d) {
    const fc_run_record *run = &d->run.record;
    const int64_t first = fc_run_first_exchange(run);
    fc_program_set_round(&d->program, fc_exchange_round(run, first), fc_exchange_step(run, first));
    fc_column *none = NULL;
    const bool is_small = d->server && fc_column_bytes(d->server) < FC_SMALL_BYTES;
    if (is_small) fc_pieces_join(&d->encoded_server);
    fc_head_start_begin(d->submission->head_start, &d->program, is_small ? &d->server : &none,
                        d->digests.server);
}

static fc_status read_server(draft *d, fc_error *err) {
    const fc_submission *submission = d->submission;
    const bool has_key = !d->is_repeat || fc_run_has_key(&namesake(d)->run.record);
    fc_status status = FC_OK;
    if (!has_key || !fc_inputs_draw_server(submission)) {
        status = encode_server(d, err);
        d->digests.server = fc_pieces_digest(&d->encoded_server);
    }
    if (status == FC_OK && submission->head_start && !d->is_repeat) begin_head_start(d);
    return status;
}

static fc_status read_key(draft *d, fc_error *err) {
    d->users_key = fc_secret_new();
    if (!d->submission->key_path) return FC_OK;
    const fc_status status = fc_key_file_read(d->submission->key_path, &d->users_key, err);
    d->run.record.key_id = fc_run_key_id(&d->users_key);
    return status;
}

/* Workers make no topic of a user's. */
static fc_status make_out_topic(const draft *d, fc_error *err) {
    if (!d->submission->out_topic || d->submission->private_workers > 0) return FC_OK;
    fc_user_topic *topic;
    const fc_status status =
        fc_user_topic_open(d->queue, d->submission->out_topic, FC_USER_TOPIC_CREATE, &topic, err);
    fc_user_topic_close(topic);
    return fc_wrap(err, status, "--out");
}

static fc_status read_all_but_clients(draft *d, fc_error *err) {
    const fc_submission *submission = d->submission;
    fc_status status = fc_inputs_try_computations(&d->program, err);
    if (status == FC_OK && submission->private_workers > 0)
        status = fc_inputs_find_engines(submission->job, err);
    if (status == FC_OK) status = read_key(d, err);
    if (status == FC_OK) status = make_out_topic(d, err);
    if (status == FC_OK) status = look_for_namesake(d, err);
    if (status != FC_OK) return status;
    if (submission->head_start && !d->is_repeat) fc_inputs_load_graphs(&d->program);
    status = fc_inputs_add_versions(&d->program, &d->versions, err);
    if (status == FC_OK)
        status = fc_inputs_read_database(submission, &d->database, d->steps, &d->versions, err);
    d->run.record.db_digest = d->database.digest;
    return status == FC_OK ? read_server(d, err) : status;
}

/* How many map threads will have work at once. Only a cohort tells before the clients are read. */
static int64_t busy_workers(const fc_submission *s) {
    const int64_t shard_size =
        s->shard_size > 0 ? s->shard_size : fc_shard_size(&s->job->steps[0], s->cohort, 0);
    return FC_MAX(FC_MIN(s->private_workers, (s->cohort - 1) / shard_size + 1), 1);
}

static fc_status read_while_children_start(draft *d, fc_error *err) {
    fc_head_start *head_start = d->submission->head_start;
    if (!head_start || d->submission->cohort < 2) return read_all_but_clients(d, err);
    fc_head_start_children(head_start, d->program.policy, (size_t)busy_workers(d->submission) - 1);
    const fc_status status = read_all_but_clients(d, err);
    fc_head_start_await_children(head_start);
    return status;
}

fc_status fc_submit_run(fc_queue *queue, const fc_submission *submission, fc_receipt *receipt,
                        fc_error *err) {
    fc_submission numbered = *submission;
    submission = &numbered;
    fc_status status = fc_saved_state_choose_first_round(&numbered, err);
    if (status == FC_OK) status = fc_inputs_check(submission, err);
    if (status != FC_OK) return status;
    fc_saved_state_remark_on_the_rest(submission);
    *receipt = (fc_receipt){0};
    if (submission->run_id)
        snprintf(receipt->run, sizeof receipt->run, "%s", submission->run_id);
    else
        invent_id(receipt->run);

    draft d = {.queue = queue,
               .patient_queue = fc_patient_queue_new(queue, submission->patience),
               .submission = submission,
               .board.queue = queue,
               .program = fc_inputs_program(submission->job),
               .nonces = {fc_random_nonce()},
               .run = fc_message_of(FC_MESSAGE_RUN, receipt->run, 0, FC_NO_SHARD),
               .checkpoint = fc_message_of(FC_MESSAGE_CHECKPOINT, receipt->run, 1, FC_NO_SHARD)};
    fc_engine_policy policy = *d.program.policy;
    policy.python = submission->python;
    policy.log = fc_log_about(submission->log, "submit", receipt->run);
    d.program.policy = &policy;
    d.program.randomness.seed = submission->seed;
    d.program.limits = submission->limits;
    fc_job_encode(submission->job, &d.job);
    plan_rounds(&d);
    status = fc_hold_take(queue, receipt->run, &d.hold, err);
    if (status == FC_OK) status = read_while_children_start(&d, err);
    receipt->database = d.database;
    if (!submission->run_id) receipt->board_offset = d.board.offset;
    if (status == FC_OK) status = store_clients(&d, err);
    if (status == FC_OK) status = store_client_states(&d, err);
    if (status == FC_OK) status = fc_privacy_begin(submission, &d.run.record, &d.ledger, err);
    if (status == FC_OK) describe_run(&d);
    if (status == FC_OK)
        status = d.is_repeat ? check_same_as(&d, namesake(&d), err) : publish(&d, err);
    if (status == FC_OK && namesake(&d)) status = take_up(&d, namesake(&d), receipt, err);

    receipt->is_in_doubt = status == FC_ERR_UNAVAILABLE && d.is_in_doubt;
    if (receipt->is_in_doubt)
        fc_error_prefix(err,
                        "the run %s may or may not exist (`fedcast status %s` tells, and the same "
                        "command with --run-id %s makes sure of it)",
                        receipt->run, receipt->run, receipt->run);
    if (namesake(&d)) {
        receipt->state = fc_run_entry_state(namesake(&d));
        receipt->is_freed = namesake(&d)->is_freed;
    }
    if (status == FC_OK && submission->private_workers > 0) {
        receipt->hold = d.hold;
        d.hold = NULL;
        fc_participants_give_holds(&d.participants, &receipt->data_holds);
    }
    fc_hold_release(d.hold);
    fc_program_close(&d.program);
    fc_participants_free(&d.participants);
    fc_buffer_free(&d.job);
    if (d.server) fc_column_give_back(d.server);
    fc_column_free(d.server);
    fc_pieces_free(&d.encoded_server);
    fc_buffer_free(&d.ledger);
    fc_board_free(&d.board);
    fc_queue_close(d.patient_queue);
    return status;
}

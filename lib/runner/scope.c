/* The services of runner/stage.h. */
#include "runner/internal.h"

#include "base/headroom.h"

#include <inttypes.h>

enum { RECEIVE_WAIT_MS = 50 };

static fc_slot *slot_of(const fc_scope *scope) {
    return (fc_slot *)scope;
}

static fc_runner *runner_of(const fc_scope *scope) {
    return slot_of(scope)->runner;
}

static fc_workspace *workspace_of(const fc_scope *scope) {
    return slot_of(scope)->workspace;
}

static fc_shelf shelf_of(const fc_scope *scope, fc_topic topic) {
    fc_slot *slot = slot_of(scope);
    return (fc_shelf){slot->runner->options.queue, topic, scope->run, &slot->nonces};
}

int64_t fc_scope_now_ms(const fc_scope *scope) {
    const fc_runner *runner = runner_of(scope);
    return runner->options.now_ms ? fc_runner_now_ms(runner) : fc_wall_ms();
}

size_t fc_scope_key_memory(const fc_scope *scope) {
    const size_t bytes = runner_of(scope)->options.key_memory_bytes;
    return bytes ? bytes : FC_DEFAULT_KEY_MEMORY_BYTES;
}

const fc_message *fc_scope_checkpoint(const fc_scope *scope) {
    const fc_slot *slot = slot_of(scope);
    if (slot->runner->stage->is_transactional) return &slot->checkpoint;
    const fc_run_entry *entry = fc_board_find(&slot->runner->board, fc_bytes_of(scope->run));
    return entry && entry->run.nonce == slot->run.nonce ? &entry->checkpoint : &slot->checkpoint;
}

static fc_status cache_job(fc_slot *slot, fc_error *err) {
    const fc_payload *stored = &slot->scope.record->job;
    slot->cached_job = fc_job_cache_find(slot->runner->jobs, stored->digest);
    if (slot->cached_job) return FC_OK;
    fc_bytes bytes;
    fc_job *job;
    fc_status status = fc_scope_load(&slot->scope, stored, &bytes, err);
    if (status == FC_OK) status = fc_job_decode(bytes, &job, err);
    if (status == FC_OK)
        slot->cached_job = fc_job_cache_add(slot->runner->jobs, stored->digest, job);
    return fc_wrap(err, status, "the job");
}

static fc_status load_job(fc_slot *slot, const fc_job **job, fc_error *err) {
    const fc_job *given = slot->runner->options.job;
    const fc_status status = given || slot->cached_job ? FC_OK : cache_job(slot, err);
    if (status != FC_OK) return status;
    *job = given ? given : slot->cached_job;
    const fc_run_record *run = slot->scope.record;
    if (fc_job_has_rounds(*job) == run->has_fold &&
        (int64_t)(*job)->step_count == fc_run_step_count(run))
        return FC_OK;
    return fc_fail(err, FC_ERR_CORRUPT, "the job is not of the run's form");
}

static fc_status load_program(fc_slot *slot, fc_error *err) {
    const fc_run_record *run = slot->scope.record;
    fc_program program = {.policy = &slot->policy,
                          .randomness = {.seed = run->seed, .clients_follow_seed = run->has_seed},
                          .versions = run->versions,
                          .limits = {run->client_timeout_ms, run->server_timeout_ms,
                                     run->client_memory_bytes, run->client_disk_bytes},
                          .pulse = {fc_slot_beat, slot}};
    const fc_versions here = fc_versions_of_process();
    fc_status status = fc_program_check_versions(&program, &here, err);
    if (status == FC_OK) status = load_job(slot, &program.job, err);
    program.randomness.has_key =
        status == FC_OK && fc_run_has_key(run) && fc_job_draws(program.job);
    if (program.randomness.has_key)
        status =
            fc_run_load_key(slot->runner->options.queue, &slot->run, &program.randomness.key, err);
    if (status == FC_OK) slot->program = program;
    return status;
}

fc_status fc_scope_program(fc_scope *scope, int64_t exchange, fc_program **program, fc_error *err) {
    fc_slot *slot = slot_of(scope);
    fc_status status = slot->program.job ? FC_OK : load_program(slot, err);
    fc_program_set_round(&slot->program, fc_exchange_round(scope->record, exchange),
                         fc_exchange_step(scope->record, exchange));
    *program = &slot->program;
    return status;
}

fc_status fc_scope_read_clients(fc_scope *scope, int64_t position, size_t count, fc_column *ids,
                                fc_column *data, fc_error *err) {
    const size_t step = slot_of(scope)->program.step;
    fc_page_reader **pages = &slot_of(scope)->pages[step];
    if (!*pages) {
        const fc_shelf shelf = shelf_of(scope, FC_TOPIC_CLIENTS);
        const fc_run_record run =
            fc_run_in_exchange(scope->record, fc_exchange_of(scope->record, 1, step), 0);
        *pages = fc_page_reader_new(&shelf, &run, data->type);
    }
    return fc_page_reader_read(*pages, position, count, ids, data, err);
}

fc_status fc_scope_read_cohort(fc_scope *scope, int64_t round, fc_buffer *members, fc_error *err) {
    return fc_cohorts_read(&slot_of(scope)->cohorts, round, members, err);
}

fc_status fc_scope_database(fc_scope *scope, fc_server_db **db, fc_error *err) {
    fc_server_db **own = &workspace_of(scope)->db;
    const char *path = runner_of(scope)->options.db_path;
    if (!path)
        return fc_fail(err, FC_ERR_UNEQUIPPED, "the %s worker was started without --db",
                       runner_of(scope)->stage->name);
    if (*own && fc_server_db_has_changed(*own)) {
        fc_server_db_close(*own);
        *own = NULL;
    }
    if (!*own && fc_server_db_reopen(path, &runner_of(scope)->options.database, own, err) != FC_OK)
        return FC_ERR_UNEQUIPPED;
    *db = *own;
    if (fc_server_db_digest(*db) == scope->record->db_digest) return FC_OK;
    return fc_fail(err, FC_ERR_UNEQUIPPED,
                   "%s has changed, or is not the run's database: its digest is %016" PRIx64
                   ", not %016" PRIx64,
                   path, fc_server_db_digest(*db), scope->record->db_digest);
}

fc_slice_store *fc_scope_slice_store(fc_scope *scope) {
    return runner_of(scope)->slice_store;
}

bool fc_scope_is_unrecorded(const fc_scope *scope) {
    return !scope->record->keeps_rounds && fc_queue_is_temporary(runner_of(scope)->options.queue);
}

fc_received_slices *fc_scope_received_slices(fc_scope *scope) {
    fc_slot *slot = slot_of(scope);
    const size_t step = slot->program.step;
    if (!slot->received[step])
        slot->received[step] = fc_received_slices_open(slot->runner->options.received, scope->run,
                                                       slot->run.nonce, step);
    return slot->received[step];
}

bool fc_scope_recorded_slices(const fc_scope *scope, int64_t exchange, fc_slice_source *source) {
    const fc_runner_options *options = &runner_of(scope)->options;
    return options->find_slices && options->find_slices(options->clock, exchange, source);
}

static fc_status load_blob(void *scope, const fc_payload *payload, fc_bytes *bytes, fc_error *err) {
    return fc_scope_load(scope, payload, bytes, err);
}

static fc_status store_blob(void *scope, int64_t round, fc_bytes bytes, size_t inline_limit,
                            fc_payload *payload, fc_error *err) {
    return fc_scope_store(scope, round, bytes, inline_limit, payload, err);
}

fc_blobs fc_scope_blobs(fc_scope *scope) {
    return (fc_blobs){load_blob, store_blob, scope, {fc_slot_beat, slot_of(scope)}};
}

fc_status fc_scope_overlay(fc_scope *scope, const fc_payload *head, fc_overlay **overlay,
                           fc_error *err) {
    fc_slot *slot = slot_of(scope);
    if (!slot->overlay) slot->overlay = fc_overlay_new(slot->runner->stage->is_transactional);
    const fc_blobs blobs = fc_scope_blobs(scope);
    bool is_ahead = false;
    const fc_status status = fc_overlay_catch_up(slot->overlay, &blobs, head, &is_ahead, err);
    *overlay = is_ahead ? NULL : slot->overlay;
    return status;
}

fc_status fc_scope_store(fc_scope *scope, int64_t round, fc_bytes bytes, size_t inline_limit,
                         fc_payload *payload, fc_error *err) {
    const fc_shelf shelf = shelf_of(scope, FC_TOPIC_BLOBS);
    return fc_payload_store(&shelf, round, bytes, inline_limit, payload, err);
}

fc_status fc_scope_store_pieces(fc_scope *scope, int64_t round, fc_pieces *pieces,
                                size_t inline_limit, fc_payload *payload, fc_error *err) {
    const fc_shelf shelf = shelf_of(scope, FC_TOPIC_BLOBS);
    return fc_payload_store_pieces(&shelf, round, pieces, inline_limit, payload, err);
}

void fc_scope_drop_loaded(fc_scope *scope) {
    fc_buffer *scratch = &workspace_of(scope)->scratch;
    if (scratch->capacity > FC_SMALL_BYTES) fc_buffer_free(scratch);
}

fc_status fc_scope_load(fc_scope *scope, const fc_payload *payload, fc_bytes *bytes,
                        fc_error *err) {
    const fc_shelf shelf = shelf_of(scope, FC_TOPIC_BLOBS);
    return fc_payload_load(&shelf, payload, &workspace_of(scope)->scratch, bytes, err);
}

static fc_outbox *spent_in(const fc_scope *scope, int64_t round) {
    return round < FC_FIRST_CHANGES_ROUND ? &slot_of(scope)->spent : &slot_of(scope)->spent_changes;
}

void fc_scope_spend_payload(fc_scope *scope, const fc_payload *payload) {
    const fc_shelf shelf = shelf_of(scope, FC_TOPIC_BLOBS);
    /* Round 0 belongs to the whole run, though a round's context may be the server data itself. */
    if (payload->round > 0)
        fc_payload_list_records(&shelf, payload, spent_in(scope, payload->round));
}

fc_status fc_scope_release(fc_scope *scope, int64_t round, fc_error *err) {
    size_t count;
    const fc_record *known = fc_outbox_records(spent_in(scope, round), &count);
    const int64_t first = round < FC_FIRST_CHANGES_ROUND ? 1 : FC_FIRST_CHANGES_ROUND;
    fc_status status = fc_queue_release(runner_of(scope)->options.queue, scope->run, first, round,
                                        known, count, err);
    fc_outbox_clear(spent_in(scope, round));
    return status;
}

fc_status fc_scope_open_inbox(fc_scope *scope, int64_t lane, fc_inbox *inbox, fc_error *err) {
    int64_t first;
    inbox->partition = fc_slot_lane_partition(slot_of(scope), FC_TOPIC_SLICES, lane);
    return fc_queue_bounds(runner_of(scope)->options.queue, FC_TOPIC_SLICES, inbox->partition,
                           &first, &inbox->offset, err);
}

typedef struct listener {
    fc_scope *scope;
    fc_message *reply;
} listener;

static bool take_reply(void *context, const fc_record *record) {
    const listener *to = context;
    fc_message message = {0};
    fc_error err;
    if (fc_message_decode(record->value, &message, &err) != FC_OK)
        fc_presence_reject(runner_of(to->scope), record, err.message);
    else if (message.kind == FC_MESSAGE_SLICES && strcmp(message.run, to->scope->run) == 0 &&
             message.nonce == slot_of(to->scope)->run.nonce)
        fc_message_copy(&message, to->reply);
    fc_message_free(&message);
    return to->reply->kind == FC_MESSAGE_NONE;
}

static void set_parked(fc_slot *slot, bool is_parked, int64_t since_us) {
    if (is_parked) slot->parked_us += fc_monotonic_us() - since_us;
    fc_lock_take(slot->runner->lock);
    if (slot->is_parked && !is_parked) slot->began_ms = fc_runner_now_ms(slot->runner);
    slot->is_parked = is_parked;
    fc_lock_release(slot->runner->lock);
}

fc_status fc_scope_receive(fc_scope *scope, fc_inbox *inbox, fc_message *reply, fc_error *err) {
    fc_runner *runner = runner_of(scope);
    const int64_t began_us = fc_monotonic_us();
    fc_message_free(reply);
    fc_scan scan = {.topic = FC_TOPIC_SLICES,
                    .partition = inbox->partition,
                    .offset = inbox->offset,
                    .reach = FC_SCAN_FOLLOW,
                    .wait_ms = RECEIVE_WAIT_MS};
    fc_timesheet_enter(slot_of(scope)->policy.timesheet, FC_ACTIVITY_WAITING);
    fc_status status =
        fc_queue_scan(runner->options.queue, &scan, take_reply, &(listener){scope, reply}, err);
    fc_timesheet_leave(slot_of(scope)->policy.timesheet, FC_ACTIVITY_WAITING);
    inbox->offset = scan.offset;
    set_parked(slot_of(scope), reply->kind == FC_MESSAGE_NONE, began_us);
    if (status != FC_OK || reply->kind != FC_MESSAGE_NONE) return status;

    /* A draining worker cannot count on a reply: the select stage may be draining too. */
    if (fc_slot_beat(slot_of(scope)) && fc_runner_stop_level(runner) == FC_STOP_NEVER) return FC_OK;
    return fc_fail(err, FC_ERR_STOPPED, "stopped while waiting for slices");
}

#include "store/board.h"

#include "base/text.h"
#include "store/populations.h"

#include <stdio.h>

fc_run_state fc_run_entry_state(const fc_run_entry *entry) {
    const fc_checkpoint *latest = &entry->checkpoint.checkpoint;
    if (entry->is_cancelled) return FC_RUN_CANCELLED;
    const bool awaits_extension = latest->state == FC_RUN_SUCCEEDED && !latest->is_stopped &&
                                  !entry->is_freed &&
                                  entry->last_round > fc_run_last_round(&entry->run.record, latest);
    const bool awaits_retry = (latest->state == FC_RUN_FAILED || awaits_extension) &&
                              latest->retries < entry->retries && entry->damaged == FC_MESSAGE_NONE;
    return awaits_retry ? FC_RUN_PENDING : latest->state;
}

int64_t fc_run_entry_last_round(const fc_run_entry *entry) {
    return FC_MAX(entry->last_round,
                  fc_run_last_round(&entry->run.record, &entry->checkpoint.checkpoint));
}

int64_t fc_run_entry_rounds(const fc_run_entry *entry) {
    return fc_run_entry_last_round(entry) - entry->run.record.rounds_before;
}

int64_t fc_run_entry_rounds_done(const fc_run_entry *entry) {
    const fc_run_record *run = &entry->run.record;
    const int64_t ended = fc_exchange_round(run, entry->checkpoint.round) - 1;
    return FC_MAX(0, FC_MIN(ended, fc_run_entry_last_round(entry)) - run->rounds_before);
}

int64_t fc_run_entry_end_exchange(const fc_run_entry *entry) {
    if (entry->checkpoint.checkpoint.is_stopped) return entry->checkpoint.round;
    return fc_exchange_of(&entry->run.record, fc_run_entry_last_round(entry) + 1, 0);
}

fc_run_record fc_run_entry_exchange(const fc_run_entry *entry) {
    const fc_run_record *run = &entry->run.record;
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    const bool knows_cohort = at->next_shard > 0 || at->held_count > 0;
    return fc_run_in_exchange(run, entry->checkpoint.round,
                              knows_cohort ? at->cohort : run->cohort);
}

/* If every cohort is a typical one. */
static int64_t clients_between(const fc_run_record *run, int64_t first, int64_t end) {
    int64_t clients = 0;
    for (int64_t exchange = 1; exchange <= fc_run_step_count(run); exchange++) {
        if (fc_exchange_is_before(run, exchange)) continue;
        clients += fc_exchanges_of_step(run, fc_exchange_step(run, exchange), first, end) *
                   fc_run_in_exchange(run, exchange, run->cohort).cohort;
    }
    return clients;
}

int64_t fc_run_entry_clients_total(const fc_run_entry *entry) {
    const fc_run_record *run = &entry->run.record;
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    const int64_t exchange = entry->checkpoint.round, end = fc_run_entry_end_exchange(entry);
    if (!fc_run_cohort_varies(run)) return clients_between(run, fc_run_first_exchange(run), end);
    /* The client that fails a run is counted, though its shard is not. */
    const int64_t skipped = run->skips_failures ? at->clients_failed : 0;
    const int64_t counted =
        FC_MIN(at->clients_done, INT64_MAX / 4) + FC_MIN(skipped, INT64_MAX / 4);
    if (exchange >= end) return counted;
    if (fc_exchange_is_before(run, exchange)) return counted + clients_between(run, exchange, end);
    const fc_run_record now = fc_run_entry_exchange(entry);
    return counted + FC_MAX(0, now.cohort - at->next_shard * now.shard_size) +
           clients_between(run, exchange + 1, end);
}

bool fc_run_entry_has_ended(const fc_run_entry *entry) {
    return fc_run_entry_state(entry) > FC_RUN_RUNNING;
}

bool fc_run_entry_may_be_retried(const fc_run_entry *entry) {
    return fc_run_entry_state(entry) > FC_RUN_SUCCEEDED && !entry->is_freed;
}

int64_t fc_run_entry_ended_ms(const fc_run_entry *entry) {
    return FC_MAX(entry->written_ms, entry->checkpoint.checkpoint.updated_ms);
}

bool fc_run_entry_needs(const fc_run_entry *entry, const fc_data_catalog_entry *data_set) {
    const fc_run_record *run = &entry->run.record;
    for (size_t i = 0; i < fc_run_population_count(run); i++) {
        const fc_run_record clients = fc_run_population(run, i);
        if (clients.data_nonce && fc_bytes_equal(clients.data_name, fc_bytes_of(data_set->name)))
            return !fc_run_entry_has_ended(entry);
    }
    return false;
}

bool fc_run_entry_awaits_delivery(const fc_run_entry *entry) {
    const fc_mark *mark = &entry->delivery.mark;
    return entry->run.record.out_topic.size > 0 && !entry->is_freed &&
           !(mark->is_complete && mark->retries >= entry->retries);
}

const char *fc_run_state_name(fc_run_state state) {
    static const char *const names[] = {"pending", "running", "succeeded", "failed", "cancelled"};
    return names[state];
}

static bool is_news(const fc_run_entry *entry, const fc_checkpoint *checkpoint) {
    /* A collector may commit once more after gc. The next gc must see that, to replace it too. */
    if (checkpoint->is_freed || entry->is_freed) return true;
    /* A newer checkpoint replaces a damaged one, but nothing replaces the other records. */
    return checkpoint->serial > entry->checkpoint.checkpoint.serial &&
           (entry->damaged == FC_MESSAGE_NONE || entry->damaged == FC_MESSAGE_CHECKPOINT);
}

static void take_checkpoint(fc_run_entry *entry, const fc_message *message) {
    const fc_checkpoint *checkpoint = &message->checkpoint;
    if (!is_news(entry, checkpoint)) return;
    fc_message_copy(message, &entry->checkpoint);
    if (entry->damaged == FC_MESSAGE_CHECKPOINT) entry->damaged = FC_MESSAGE_NONE;
    entry->retries = FC_MAX(entry->retries, checkpoint->retries);
    /* Once the topic is compacted, the marks come before it, and can no longer tell the ending. */
    if (checkpoint->is_freed) {
        entry->is_freed = true;
        entry->is_cancelled = checkpoint->state == FC_RUN_CANCELLED;
    }
}

static void take_mark(fc_run_entry *entry, const fc_mark *mark) {
    if (mark->action == FC_MARK_RETRIED && !entry->is_freed) {
        entry->retries = FC_MAX(entry->retries, mark->retries);
        const int64_t most = fc_most_rounds(fc_run_step_count(&entry->run.record));
        if (entry->run.record.has_fold)
            entry->last_round = FC_MAX(entry->last_round, FC_MIN(mark->last_round, most));
        entry->is_cancelled = false;
    }
    if (mark->action == FC_MARK_FREED) entry->is_freed = true;
    if (mark->action != FC_MARK_RETRIED && !fc_run_entry_has_ended(entry))
        entry->is_cancelled = true;
}

void fc_run_entry_apply(fc_run_entry *entry, const fc_message *message) {
    if (message->kind == FC_MESSAGE_CHECKPOINT) take_checkpoint(entry, message);
    if (message->kind != FC_MESSAGE_MARK) return;
    if (message->mark.action != FC_MARK_DELIVERY)
        take_mark(entry, &message->mark);
    else if (message->nonce == entry->run.nonce)
        fc_message_copy(message, &entry->delivery);
}

static fc_run_entry **entries_of(const fc_board *board) {
    return FC_ITEMS(fc_run_entry *, &board->entries);
}

size_t fc_board_count(const fc_board *board) {
    return FC_ITEM_COUNT(fc_run_entry *, &board->entries);
}

const fc_run_entry *fc_board_entry(const fc_board *board, size_t index) {
    return entries_of(board)[index];
}

static fc_work_counts work_of(const fc_run_entry *entry) {
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    return (fc_work_counts){(double)at->clients_done, (double)at->clients_failed,
                            (double)fc_run_entry_rounds_done(entry), (double)at->slice_bytes};
}

/* Adds whatever `work` has more than `rest`. */
static void add_excess(fc_work_counts *sum, fc_work_counts work, fc_work_counts rest) {
    sum->clients_done += FC_MAX(0, work.clients_done - rest.clients_done);
    sum->clients_failed += FC_MAX(0, work.clients_failed - rest.clients_failed);
    sum->rounds += FC_MAX(0, work.rounds - rest.rounds);
    sum->slice_bytes += FC_MAX(0, work.slice_bytes - rest.slice_bytes);
}

fc_work_counts fc_board_work(const fc_board *board) {
    fc_work_counts sum = board->dropped;
    for (size_t i = 0; i < fc_board_count(board); i++)
        add_excess(&sum, work_of(fc_board_entry(board, i)), (fc_work_counts){0});
    return sum;
}

static void free_entries(fc_buffer *entries) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_run_entry *, entries); i++) {
        fc_run_entry *entry = FC_ITEMS(fc_run_entry *, entries)[i];
        fc_message_free(&entry->run);
        fc_message_free(&entry->checkpoint);
        fc_message_free(&entry->delivery);
        free(entry);
    }
    fc_buffer_free(entries);
}

void fc_board_sweep(fc_board *board) {
    free_entries(&board->forgotten);
    fc_buffer_free(&board->forgettings);
}

void fc_board_free(fc_board *board) {
    fc_board_sweep(board);
    free_entries(&board->entries);
    fc_buffer_free(&board->too_new);
    fc_data_catalog_free(&board->catalog);
}

typedef struct run_id {
    char text[FC_MAX_RUN_ID_BYTES + 1];
} run_id;

static size_t find_too_new(const fc_board *board, fc_bytes run) {
    size_t index = 0;
    while (index < FC_ITEM_COUNT(run_id, &board->too_new) &&
           !fc_bytes_equal(fc_bytes_of(FC_ITEMS(run_id, &board->too_new)[index].text), run))
        index++;
    return index;
}

bool fc_board_is_too_new(const fc_board *board, fc_bytes run) {
    return find_too_new(board, run) < FC_ITEM_COUNT(run_id, &board->too_new);
}

bool fc_board_may_be_live(const fc_board *board, fc_bytes run) {
    const fc_run_entry *entry = fc_board_find(board, run);
    return fc_board_is_too_new(board, run) || (entry && !fc_run_entry_has_ended(entry));
}

/* Gives the run's entry, or NULL and the index at which it belongs. */
static fc_run_entry *search(const fc_board *board, const char *run, size_t *index) {
    size_t low = 0, high = fc_board_count(board);
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const int order = strcmp(entries_of(board)[middle]->run.run, run);
        *index = middle;
        if (order == 0) return entries_of(board)[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return NULL;
}

const fc_run_entry *fc_board_find(const fc_board *board, fc_bytes run) {
    char id[FC_MAX_RUN_ID_BYTES + 1] = {0};
    size_t index;
    if (!fc_run_id_is_valid(run)) return NULL;
    memcpy(id, run.data, run.size);
    return search(board, id, &index);
}

static void insert(fc_board *board, size_t index, const fc_message *run) {
    fc_run_entry *entry = fc_alloc(1, sizeof *entry);
    fc_message_copy(run, &entry->run);
    entry->checkpoint = fc_message_of(FC_MESSAGE_CHECKPOINT, run->run,
                                      fc_run_first_exchange(&run->record), FC_NO_SHARD);
    const size_t later = fc_board_count(board) - index;
    fc_buffer_extend(&board->entries, sizeof entry);
    memmove(entries_of(board) + index + 1, entries_of(board) + index, later * sizeof entry);
    entries_of(board)[index] = entry;
}

/* Whoever still has the entry sees a run that gc has freed. */
static void forget(fc_board *board, size_t index) {
    fc_run_entry *entry = entries_of(board)[index];
    take_mark(entry, &(fc_mark){.action = FC_MARK_FREED});
    add_excess(&board->dropped, work_of(entry), (fc_work_counts){0});
    FC_REMOVE(fc_run_entry *, &board->entries, index);
    *FC_PUSH(fc_run_entry *, &board->forgotten) = entry;
}

static void take_forgetting(fc_board *board, const char *run, int64_t time_ms) {
    fc_forgetting forgetting = {.time_ms = time_ms};
    snprintf(forgetting.run, sizeof forgetting.run, "%s", run);
    *FC_PUSH(fc_forgetting, &board->forgettings) = forgetting;
    size_t index;
    if (search(board, run, &index)) forget(board, index);
    if (fc_board_is_too_new(board, fc_bytes_of(run)))
        FC_REMOVE(run_id, &board->too_new, find_too_new(board, fc_bytes_of(run)));
}

static void update(fc_board *board, fc_run_entry *entry, const fc_message *message,
                   int64_t time_ms) {
    const fc_work_counts before = work_of(entry);
    fc_run_entry_apply(entry, message);
    add_excess(&board->dropped, before, work_of(entry));
    if (!entry->is_freed) entry->written_ms = FC_MAX(entry->written_ms, time_ms);
}

static fc_status apply(fc_board *board, const fc_message *message, int64_t time_ms, fc_error *err) {
    size_t index = 0;
    fc_run_entry *entry = search(board, message->run, &index);
    switch (message->kind) {
    case FC_MESSAGE_RUN:
        if (fc_run_last_round(&message->record, &(fc_checkpoint){0}) >
            fc_most_rounds(fc_run_step_count(&message->record)))
            return fc_fail(err, FC_ERR_CORRUPT, "a run with too many rounds");
        if (entry && entry->run.nonce == message->nonce) return FC_OK;
        /* The id was used again, and this reader was too slow to hear that it had become free. */
        if (entry) forget(board, index);
        insert(board, index, message);
        return FC_OK;
    case FC_MESSAGE_CHECKPOINT:
    case FC_MESSAGE_MARK:
        if (message->kind == FC_MESSAGE_MARK && message->mark.action == FC_MARK_FORGOTTEN)
            take_forgetting(board, message->run, time_ms);
        else if (entry)
            update(board, entry, message, time_ms);
        return FC_OK;
    default:
        return fc_fail(err, FC_ERR_CORRUPT, "a %s does not belong here",
                       fc_message_name(message->kind));
    }
}

static fc_message_kind kind_in_key(fc_bytes key, const char *run) {
    static const fc_message_kind kinds[] = {FC_MESSAGE_RUN, FC_MESSAGE_CHECKPOINT, FC_MESSAGE_MARK};
    fc_message_kind found = FC_MESSAGE_NONE;
    for (size_t i = 0; i < FC_COUNT_OF(kinds); i++) {
        char *start = fc_format("%s/0/%s", run, fc_message_name(kinds[i]));
        if (key.size >= strlen(start) && memcmp(key.data, start, strlen(start)) == 0)
            found = kinds[i];
        free(start);
    }
    return found;
}

/* Passing over the record could revive a run that has ended, so the run that its key names fails.
 */
static void take_damaged(fc_board *board, const fc_record *record) {
    fc_bytes id;
    int64_t round;
    if (!fc_key_parse(record->key, &id, &round) || !fc_run_id_is_valid(id)) return;
    fc_message run = fc_message_of(FC_MESSAGE_RUN, "", 0, FC_NO_SHARD);
    memcpy(run.run, id.data, id.size);
    const fc_message_kind kind = kind_in_key(record->key, run.run);
    size_t index = 0;
    if (!search(board, run.run, &index) && kind == FC_MESSAGE_RUN) {
        run.record.rounds = run.record.shard_size = run.record.window = 1;
        insert(board, index, &run);
    }
    fc_run_entry *entry = search(board, run.run, &index);
    if (!entry || kind == FC_MESSAGE_NONE || entry->damaged != FC_MESSAGE_NONE) return;

    fc_error cause;
    fc_error_set(&cause, "the run's %s record is damaged: %s", fc_message_name(kind),
                 record->damage);
    fc_message failed = entry->checkpoint;
    failed.checkpoint.state = FC_RUN_FAILED;
    failed.checkpoint.error = fc_bytes_of(cause.message);
    fc_message_copy(&failed, &entry->checkpoint);
    entry->damaged = kind;
    entry->written_ms = FC_MAX(entry->written_ms, record->timestamp_ms);
}

static bool take_too_new(fc_board *board, const fc_record *record) {
    fc_bytes id;
    int64_t round;
    if (!fc_message_has_unknown_schema(record->value) || !fc_key_parse(record->key, &id, &round) ||
        !fc_run_id_is_valid(id))
        return false;
    run_id run = {0};
    memcpy(run.text, id.data, id.size);
    if (kind_in_key(record->key, run.text) == FC_MESSAGE_NONE) return false;
    if (!fc_board_is_too_new(board, id)) *FC_PUSH(run_id, &board->too_new) = run;
    return true;
}

static bool take_record(void *context, const fc_record *record) {
    fc_board *board = context;
    if (fc_data_catalog_take(&board->catalog, record)) return true;
    if (record->damage) take_damaged(board, record);
    fc_message message = {0};
    fc_error err;
    fc_status status = fc_message_decode(record->value, &message, &err);
    if (status == FC_OK) status = apply(board, &message, record->timestamp_ms, &err);
    if (status != FC_OK && !take_too_new(board, record) && board->on_reject.reject)
        board->on_reject.reject(board->on_reject.context, record,
                                record->damage ? record->damage : err.message);
    fc_message_free(&message);
    return true;
}

fc_status fc_board_refresh(fc_board *board, fc_scan_reach reach, fc_error *err) {
    fc_scan scan = {.topic = FC_TOPIC_RUNS, .offset = board->offset, .reach = reach};
    fc_status status = fc_queue_scan(board->queue, &scan, take_record, board, err);
    board->offset = scan.offset;
    return status;
}

fc_status fc_board_require(fc_board *board, const char *run, const fc_run_entry **entry,
                           fc_error *err) {
    fc_status status = fc_board_refresh(board, FC_SCAN_VISIBLE, err);
    /* A run that was just submitted may lie behind a transaction that is still open. */
    if (status == FC_OK && !fc_board_find(board, fc_bytes_of(run)))
        status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    if (status != FC_OK) return status;
    if (fc_board_is_too_new(board, fc_bytes_of(run)))
        return fc_fail(err, FC_ERR_UNEQUIPPED,
                       "the run %s has records of a newer fedcast: upgrade this one", run);
    *entry = fc_board_find(board, fc_bytes_of(run));
    if (*entry && (*entry)->damaged != FC_MESSAGE_NONE) {
        const fc_bytes cause = (*entry)->checkpoint.checkpoint.error;
        return fc_fail(err, FC_ERR_CORRUPT, "%.*s; `fedcast gc` frees the run", (int)cause.size,
                       (const char *)cause.data);
    }
    if (*entry) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "there is no run %s in this queue and namespace",
                   fc_quote(fc_bytes_of(run)).text);
}

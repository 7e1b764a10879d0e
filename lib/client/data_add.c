#include "client/data_add.h"

#include "client/data_set.h"
#include "client/inputs.h"
#include "client/part_list.h"
#include "client/source.h"
#include "client/upload.h"
#include "queue/kafka/inspect.h"
#include "store/page_writer.h"

enum { COMMIT_ATTEMPTS = 12, MOST_PAUSE_MS = 1000 };

typedef struct draft {
    fc_queue *queue, *patient_queue;
    const fc_addition *addition;
    fc_board board;
    fc_hold *hold;
    fc_message set;
    /* A run's key and shards follow from its pages, whose size depends on whether it has a cohort.
     * So pages of the size that is not stored are made too, only to be measured. */
    fc_page_writer pages, other_pages;
} draft;

fc_status fc_addition_check(const fc_addition *addition, fc_error *err) {
    if (addition->name && fc_data_set_check_name(addition->name, err) != FC_OK) return FC_ERR_INPUT;
    if (!fc_inputs_name_clients(addition->source))
        return fc_fail(err, FC_ERR_INPUT, "--clients is required");
    if (addition->name && strlen(fc_type_compact(addition->type)) > FC_MAX_DATA_SET_TYPE_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "a data set's type may have at most %zu bytes",
                       (size_t)FC_MAX_DATA_SET_TYPE_BYTES);
    return fc_wrap(err, fc_column_check_type(addition->type, err), "the clients' type");
}

static fc_status check_retention(fc_queue *queue, fc_error *err) {
    if (!fc_queue_is_kafka(queue)) return FC_OK;
    fc_kafka_report report;
    const fc_status status = fc_kafka_inspect(queue, &report, err);
    if (status != FC_OK) return status;
    fc_buffer_free(&report.brokers);
    const fc_kafka_topic_report *topic = &report.topics[FC_TOPIC_CLIENTS];
    if (!topic->has_settings || !topic->deletes ||
        (topic->retention_ms < 0 && topic->retention_bytes < 0))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the retention of the topic %s would delete the data set: set its retention.ms "
                   "and retention.bytes to -1, or use a namespace that is made without --retention",
                   topic->name);
}

fc_status fc_addition_begin(const fc_addition *addition, fc_board *board, fc_hold **hold,
                            fc_error *err) {
    const fc_bytes name = fc_bytes_of(addition->name);
    fc_status status = check_retention(board->queue, err);
    if (status == FC_OK)
        status = fc_hold_take(board->queue, fc_data_set_hold_id(name).text, hold, err);
    if (status == FC_OK) status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    if (status != FC_OK) return status;
    const fc_data_catalog_entry *entry = fc_data_catalog_find(&board->catalog, name);
    if (!entry || entry->state != FC_DATA_SET_REMOVED) return FC_OK;
    /* Whoever removed it may still be freeing all that nobody held under the name. */
    status = fc_holds_await_gc(board->queue, addition->source->clients.pulse, err);
    return status == FC_OK ? fc_board_refresh(board, FC_SCAN_SETTLED, err) : status;
}

/* *earlier is NULL if the name is free. */
static fc_status find_namesake(const draft *d, const fc_message **earlier, fc_error *err) {
    *earlier = NULL;
    const fc_status status = fc_data_set_find(&d->board, d->set.data_set.name, earlier, err);
    return status == FC_ERR_INPUT ? FC_OK : status;
}

static fc_status refuse_namesake(const draft *d, const char *difference, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT,
                   "the data set %s exists, with %s: remove it first, or choose another name",
                   d->addition->name, difference);
}

static fc_status check_same_type(const draft *d, const fc_message *earlier, fc_error *err) {
    return fc_bytes_equal(earlier->data_set.type, d->set.data_set.type)
               ? FC_OK
               : refuse_namesake(d, "another type", err);
}

static fc_status check_same_as(const draft *d, const fc_message *earlier, fc_error *err) {
    if (check_same_type(d, earlier, err) != FC_OK) return FC_ERR_INPUT;
    if (earlier->data_set.population != d->set.data_set.population ||
        earlier->data_set.digest != d->set.data_set.digest)
        return refuse_namesake(d, "other clients", err);
    return fc_data_set_check_pages(d->queue, earlier, err);
}

static fc_status client_added(void *context, fc_error *err) {
    draft *d = context;
    const size_t row = d->pages.ids->rows - 1;
    fc_column_append(d->other_pages.ids, d->pages.ids, row, 1);
    fc_column_append(d->other_pages.data, d->pages.data, row, 1);
    fc_status status =
        fc_submission_admit(d->addition->source, fc_column_text(d->pages.ids, row), err);
    if (status == FC_OK) status = fc_page_writer_added(&d->other_pages, err);
    return status == FC_OK ? fc_page_writer_added(&d->pages, err) : status;
}

/* Only the uploads saw the clients of parts, so their pages stand for both sizes. */
static void describe(draft *d, bool is_of_parts) {
    const fc_page_writer *other = is_of_parts ? &d->pages : &d->other_pages;
    const fc_page_writer *large = d->addition->is_sampled ? other : &d->pages;
    const fc_page_writer *small = d->addition->is_sampled ? &d->pages : other;
    fc_data_set_record *record = &d->set.data_set;
    record->created_ms = fc_wall_ms();
    record->population = d->pages.clients;
    record->digest = large->digest;
    record->size = large->bytes;
    record->sampled_digest = small->digest;
    record->sampled_size = small->bytes;
}

/* If the name is taken, the clients are only read to be compared. */
static fc_status store_clients(draft *d, const fc_message *earlier, fc_error *err) {
    const fc_addition *addition = d->addition;
    const fc_bytes name = d->set.data_set.name;
    const bool is_of_parts = fc_part_list_is_named(&addition->source->clients);
    if (earlier)
        d->set.nonce = earlier->nonce;
    else if (is_of_parts)
        d->set.nonce = fc_data_catalog_parts_nonce(&d->board.catalog, name);
    else
        d->set.nonce = fc_random_nonce() | 1;

    const fc_owner owner = fc_data_set_owner(name, d->set.nonce);
    fc_random nonces = {fc_random_nonce()};
    const fc_shelf shelf = {earlier ? NULL : d->patient_queue, FC_TOPIC_CLIENTS, owner.text,
                            &nonces};
    d->pages = fc_page_writer_new(&shelf, addition->type, addition->is_sampled);
    d->other_pages = fc_page_writer_new(&(fc_shelf){0}, addition->type, !addition->is_sampled);
    const fc_client_sink sink = {d->pages.ids, d->pages.data, client_added, d};
    fc_status status = is_of_parts ? fc_upload_join(addition->source, &d->pages, err)
                                   : fc_source_read(d->queue, addition->source, &sink, err);
    if (status == FC_OK) status = fc_page_writer_finish(&d->other_pages, &(fc_payload){0}, err);
    if (status == FC_OK) status = fc_page_writer_finish(&d->pages, &d->set.data_set.index, err);
    if (status == FC_OK) describe(d, is_of_parts);
    fc_page_writer_free(&d->pages);
    fc_page_writer_free(&d->other_pages);
    return status;
}

static fc_status check_not_freed(const draft *d, fc_error *err) {
    if (!fc_hold_has_lapsed(d->hold)) return FC_OK;
    fc_status status = fc_holds_await_gc(d->queue, d->addition->source->clients.pulse, err);
    if (status == FC_OK) status = fc_data_set_check_pages(d->patient_queue, &d->set, err);
    if (status != FC_ERR_GONE) return status;
    return fc_fail(err, status, "gc came by while the data set was being added: add it again");
}

/* The writer fences any other adder of this name, so looking and writing are one step. */
static fc_status announce(draft *d, bool *was_there, fc_error *err) {
    fc_writer *writer = NULL;
    const fc_message *earlier = NULL;
    fc_status status = fc_data_set_open_writer(d->queue, d->set.data_set.name, &writer, err);
    if (status == FC_OK) status = fc_board_refresh(&d->board, FC_SCAN_SETTLED, err);
    if (status == FC_OK) status = find_namesake(d, &earlier, err);
    if (status == FC_OK)
        status =
            earlier ? check_same_as(d, earlier, err) : fc_data_set_commit(writer, &d->set, err);
    *was_there = earlier && earlier->nonce != d->set.nonce;
    fc_writer_close(writer);
    return status;
}

static fc_status announce_persistently(draft *d, bool *was_there, fc_error *err) {
    const int64_t began_ms = fc_monotonic_ms();
    for (int attempt = 1;; attempt++) {
        const fc_status status = announce(d, was_there, err);
        if (status != FC_ERR_FENCED && status != FC_ERR_UNAVAILABLE) return status;
        const bool may_go_on = (status == FC_ERR_FENCED && attempt < COMMIT_ATTEMPTS) ||
                               fc_patience_lasts(d->addition->source->patience, began_ms);
        if (!may_go_on)
            return fc_wrap(err, status,
                           "the data set may or may not exist; the same command makes sure of it");
        fc_sleep_ms((int64_t)(fc_random_nonce() % MOST_PAUSE_MS));
    }
}

fc_status fc_data_set_add(fc_queue *queue, const fc_addition *addition, fc_addition_report *report,
                          fc_error *err) {
    *report = (fc_addition_report){0};
    fc_status status = fc_addition_check(addition, err);
    if (status != FC_OK) return status;
    draft d = {.queue = queue,
               .patient_queue = fc_patient_queue_new(queue, addition->source->patience),
               .addition = addition,
               .board.queue = queue,
               .set = fc_message_of(FC_MESSAGE_DATASET, "", 0, FC_NO_SHARD)};
    d.set.data_set = (fc_data_set_record){.name = fc_bytes_of(addition->name),
                                          .type = fc_bytes_of(fc_type_compact(addition->type)),
                                          .is_sampled = addition->is_sampled};
    const fc_message *earlier = NULL;

    status = fc_addition_begin(addition, &d.board, &d.hold, err);
    if (status == FC_OK) status = find_namesake(&d, &earlier, err);
    if (status == FC_OK && earlier) status = check_same_type(&d, earlier, err);
    if (status == FC_OK) status = store_clients(&d, earlier, err);
    if (status != FC_OK) goto done;
    *report = (fc_addition_report){d.set.data_set.population, earlier != NULL};
    status = earlier ? check_same_as(&d, earlier, err) : check_not_freed(&d, err);
    if (status == FC_OK && !earlier) status = announce_persistently(&d, &report->was_there, err);
done:
    fc_hold_release(d.hold);
    fc_board_free(&d.board);
    fc_queue_close(d.patient_queue);
    return status;
}

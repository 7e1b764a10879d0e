#include "client/upload.h"

#include "base/text.h"
#include "client/forget.h"
#include "client/part_list.h"
#include "client/source.h"
#include "formats/grouping.h"
#include "formats/input.h"
#include "store/board.h"

#include <inttypes.h>

/* The data of the pages that hold only ids. */
static fc_type *new_empty_type(void) {
    fc_error err;
    fc_type *type;
    if (fc_type_new_struct(NULL, NULL, 0, &type, &err) != FC_OK) abort();
    return type;
}

typedef struct uploader {
    const fc_submission *submission;
    fc_page_writer pages, id_pages;
} uploader;

static fc_status client_added(void *context, fc_error *err) {
    uploader *self = context;
    if (self->submission->clients_read) ++*self->submission->clients_read;
    const fc_column *ids = self->pages.ids;
    fc_column_add_text(self->id_pages.ids, fc_column_text(ids, ids->rows - 1));
    fc_column_end_row(self->id_pages.ids);
    fc_column_end_row(self->id_pages.data);
    const fc_status status = fc_page_writer_added(&self->id_pages, err);
    return status == FC_OK ? fc_page_writer_added(&self->pages, err) : status;
}

static fc_status store_part(fc_queue *queue, const fc_addition *part, fc_part_receipt *receipt,
                            fc_error *err) {
    const fc_submission *submission = part->source;
    fc_queue *patient = fc_patient_queue_new(queue, submission->patience);
    /* The two writers store from different threads. */
    fc_random nonces = {fc_random_nonce()}, id_nonces = {fc_random_nonce()};
    const fc_shelf shelf = {patient, FC_TOPIC_CLIENTS, receipt->run, &nonces};
    const fc_shelf id_shelf = {patient, FC_TOPIC_CLIENTS, receipt->run, &id_nonces};
    fc_type *empty = new_empty_type();
    uploader self = {submission, fc_page_writer_new(&shelf, part->type, part->is_sampled),
                     fc_page_writer_new(&id_shelf, empty, false)};
    const fc_client_sink sink = {self.pages.ids, self.pages.data, client_added, &self};
    fc_status status = fc_source_read(queue, submission, &sink, err);
    if (status == FC_OK) status = fc_page_writer_finish(&self.pages, &receipt->index, err);
    if (status == FC_OK) status = fc_page_writer_finish(&self.id_pages, &receipt->id_index, err);
    fc_page_writer_free(&self.pages);
    fc_page_writer_free(&self.id_pages);
    fc_type_free(empty);
    fc_queue_close(patient);
    receipt->clients = self.pages.clients;
    receipt->bytes = self.pages.bytes;
    receipt->digest = self.pages.digest;
    return status;
}

/* These two take a hold on what the part is for, which must not exist yet, and give its owner. */

static fc_status claim_run(fc_board *board, const fc_submission *submission, fc_hold **hold,
                           fc_owner *owner, fc_error *err) {
    const char *run = submission->run_id;
    *owner = fc_clients_owner(run, &(fc_run_record){0});
    fc_status status = fc_hold_take(board->queue, run, hold, err);
    if (status == FC_OK) status = fc_board_refresh(board, FC_SCAN_VISIBLE, err);
    if (status == FC_OK) status = fc_forget_await(board, run, submission->clients.pulse, err);
    if (status == FC_OK && fc_board_find(board, fc_bytes_of(run)))
        status = fc_fail(err, FC_ERR_INPUT, "the run %s exists already: choose another id", run);
    return status;
}

static fc_status claim_data_set(fc_board *board, const fc_addition *part, fc_hold **hold,
                                fc_owner *owner, fc_error *err) {
    const fc_status status = fc_addition_begin(part, board, hold, err);
    if (status != FC_OK) return status;
    const fc_bytes name = fc_bytes_of(part->name);
    *owner = fc_data_set_owner(name, fc_data_catalog_parts_nonce(&board->catalog, name));
    const fc_data_catalog_entry *entry = fc_data_catalog_find(&board->catalog, name);
    if (!entry || entry->state == FC_DATA_SET_REMOVED) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the data set %s exists already: remove it first, or choose another name",
                   part->name);
}

fc_status fc_upload_part(fc_queue *queue, const fc_addition *part, int64_t number, int64_t count,
                         fc_buffer *line, fc_error *err) {
    const fc_submission *submission = part->source;
    if (fc_part_list_is_named(&submission->clients))
        return fc_fail(err, FC_ERR_INPUT, "%s lists parts that are uploaded already: give it to %s",
                       fc_input_name(submission->clients.path),
                       part->name ? "`data add`" : "`submit` or `run`");
    fc_board board = {.queue = queue};
    fc_hold *hold = NULL;
    fc_owner owner;
    fc_part_receipt receipt = {.part = number,
                               .parts = count,
                               .run = owner.text,
                               .type = fc_type_compact(part->type),
                               .file = submission->clients.path};
    fc_status status = part->name ? claim_data_set(&board, part, &hold, &owner, err)
                                  : claim_run(&board, submission, &hold, &owner, err);
    fc_board_free(&board);
    if (status == FC_OK) status = store_part(queue, part, &receipt, err);
    fc_hold_release(hold);
    receipt.uploaded_ms = fc_wall_ms();
    if (status == FC_OK) fc_part_receipt_write(&receipt, line);
    return status;
}

static fc_status note_ids(const fc_submission *submission, const fc_shelf *shelf,
                          const fc_part_receipt *part, fc_grouping *seen, fc_error *err) {
    const fc_run_record run = {
        .population = part->clients, .cohort = part->clients, .index = part->id_index};
    fc_type *empty = new_empty_type();
    const fc_status status =
        fc_submission_admit_stored(submission, shelf, &run, empty, seen, (uint64_t)part->part, err);
    fc_type_free(empty);
    return status;
}

static fc_status add_part(const fc_submission *submission, const fc_part_receipt *part,
                          fc_page_writer *pages, fc_grouping *seen, fc_error *err) {
    const fc_shelf shelf = pages->batch.shelf;
    fc_status status =
        fc_page_writer_adopt(pages, &part->index, part->clients, part->bytes, part->digest, err);
    if (status == FC_OK && shelf.queue) status = note_ids(submission, &shelf, part, seen, err);
    if (status == FC_ERR_GONE)
        status = fc_fail(err, FC_ERR_INPUT,
                         "it is not in this queue and namespace: name those that it was uploaded "
                         "to or, if gc has freed it, upload it again");
    return fc_wrap(err, status, "part %" PRId64 " (%s)", part->part,
                   fc_quote(fc_bytes_of(part->file)).text);
}

static fc_status refuse_repeat(void *context, const fc_group *group, fc_error *err) {
    const fc_part_receipt *parts = ((const fc_part_list *)context)->parts;
    return fc_fail(err, FC_ERR_INPUT,
                   "the client id %s is in part %" PRIu64 " (%s) and in part %" PRIu64
                   " (%s): all of a client's data must be in one part",
                   fc_quote(group->key).text, group->first_place,
                   fc_quote(fc_bytes_of(parts[group->first_place - 1].file)).text,
                   group->second_place,
                   fc_quote(fc_bytes_of(parts[group->second_place - 1].file)).text);
}

fc_status fc_upload_join(const fc_submission *submission, fc_page_writer *pages, fc_error *err) {
    fc_part_list list = {0};
    fc_grouping *seen = fc_grouping_of_ids(submission->clients.pulse);
    fc_status status = fc_part_list_read(&submission->clients, pages->batch.shelf.run,
                                         pages->data->type, &list, err);
    /* The parts are older than our hold on them. */
    fc_queue *queue = pages->batch.shelf.queue;
    if (status == FC_OK && queue) status = fc_holds_await_gc(queue, submission->clients.pulse, err);
    for (int64_t i = 0; status == FC_OK && i < list.count; i++)
        status = add_part(submission, &list.parts[i], pages, seen, err);
    if (status == FC_OK) status = fc_grouping_visit(seen, refuse_repeat, &list, err);
    fc_grouping_free(seen);
    fc_part_list_free(&list);
    return status;
}

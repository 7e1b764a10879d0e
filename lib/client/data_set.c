/* A user of a data set takes a hold, fences the name's writer, and then reads the catalog. A
 * remover opens that writer, reads the holds and then the runs, and commits. So either the remover
 * sees the hold or the run that followed it, or its commit is fenced, or the user sees the removal.
 */
#include "client/data_set.h"

#include "base/digest.h"
#include "base/text.h"
#include "store/page_reader.h"
#include "store/populations.h"

#include <inttypes.h>
#include <stdio.h>

enum { OPEN_ATTEMPTS = 20, MOST_PAUSE_MS = 400 };

fc_status fc_data_set_check_name(const char *name, fc_error *err) {
    if (fc_run_id_is_valid(fc_bytes_of(name))) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the data set's name %s must be 1 to %d letters, digits, '.', '_' or '-', and "
                   "may not begin with '.'",
                   fc_quote(fc_bytes_of(name)).text, FC_MAX_RUN_ID_BYTES);
}

fc_status fc_data_set_find(const fc_board *board, fc_bytes name, const fc_message **set,
                           fc_error *err) {
    const fc_data_catalog_entry *entry = fc_data_catalog_find(&board->catalog, name);
    if (!entry || entry->state == FC_DATA_SET_REMOVED)
        return fc_fail(err, FC_ERR_INPUT, "there is no data set %s in this queue and namespace%s",
                       fc_quote(name).text, entry ? ": it has been removed" : "");
    if (entry->state == FC_DATA_SET_DAMAGED)
        return fc_fail(err, FC_ERR_CORRUPT,
                       "the record of the data set %s is damaged: remove it, and add it again",
                       entry->name);
    if (entry->state == FC_DATA_SET_TOO_NEW)
        return fc_fail(err, FC_ERR_UNEQUIPPED,
                       "the data set %s was stored by a newer fedcast: upgrade this one",
                       entry->name);
    *set = &entry->message;
    return FC_OK;
}

fc_status fc_data_set_find_again(const fc_board *board, fc_bytes name, uint64_t nonce,
                                 const fc_message **set, fc_error *err) {
    const fc_status status = fc_data_set_find(board, name, set, err);
    if (status == FC_OK ? (*set)->nonce == nonce : status != FC_ERR_INPUT) return status;
    return fc_fail(err, FC_ERR_GONE, "the data set %s has been removed%s", fc_quote(name).text,
                   status == FC_OK ? ", and the one that has its name now is another" : "");
}

fc_status fc_data_set_check_pages(fc_queue *queue, const fc_message *set, fc_error *err) {
    const fc_data_set_record *record = &set->data_set;
    const fc_owner owner = fc_data_set_owner(record->name, set->nonce);
    const fc_shelf shelf = {.queue = queue, .topic = FC_TOPIC_CLIENTS, .run = owner.text};
    const fc_status status = fc_pages_check_first(&shelf, &record->index, record->population, err);
    if (status != FC_ERR_GONE && status != FC_ERR_CORRUPT) return status;
    return fc_wrap(err, status, "the data set %s is no longer whole; remove it, and add it again",
                   fc_quote(record->name).text);
}

fc_hold_id fc_data_set_hold_id(fc_bytes name) {
    fc_hold_id id;
    snprintf(id.text, sizeof id.text, "data.%016" PRIx64, fc_digest(name));
    return id;
}

/* On Kafka, those who open one name at the same moment may fence each other even at that. */
fc_status fc_data_set_open_writer(fc_queue *queue, fc_bytes name, fc_writer **out, fc_error *err) {
    for (int attempt = 1;; attempt++) {
        const fc_status status =
            fc_writer_open_brief(queue, fc_data_set_hold_id(name).text, out, err);
        if (status != FC_ERR_FENCED || attempt == OPEN_ATTEMPTS) return status;
        fc_sleep_ms((int64_t)(fc_random_nonce() % MOST_PAUSE_MS));
    }
}

fc_status fc_data_set_commit(fc_writer *writer, const fc_message *set, fc_error *err) {
    fc_outbox outbox = {0};
    fc_outbox_add(&outbox, FC_TOPIC_RUNS, 0, set);
    const fc_status status = fc_outbox_write(&outbox, writer, err);
    fc_outbox_free(&outbox);
    return status == FC_OK ? fc_writer_commit(writer, err) : status;
}

/* With a `nonce`, no other data set of the name will do. */
static fc_status look_up(fc_queue *queue, fc_bytes name, uint64_t nonce, fc_message *copy,
                         fc_error *err) {
    fc_board board = {.queue = queue};
    fc_writer *writer = NULL;
    const fc_message *set = NULL;

    fc_status status = fc_data_set_open_writer(queue, name, &writer, err);
    fc_writer_close(writer);
    if (status != FC_OK) goto done;
    status = fc_board_refresh(&board, FC_SCAN_SETTLED, err);
    if (status != FC_OK) goto done;
    status = nonce ? fc_data_set_find_again(&board, name, nonce, &set, err)
                   : fc_data_set_find(&board, name, &set, err);
    if (status == FC_OK) fc_message_copy(set, copy);
done:
    fc_board_free(&board);
    return status;
}

static fc_status hold(fc_queue *queue, fc_bytes name, uint64_t nonce, fc_held_data_set *held,
                      fc_error *err) {
    fc_status status = fc_hold_take(queue, fc_data_set_hold_id(name).text, &held->hold, err);
    if (status == FC_OK) status = look_up(queue, name, nonce, &held->set, err);
    return status == FC_OK ? fc_data_set_check_pages(queue, &held->set, err) : status;
}

fc_status fc_data_set_hold(fc_queue *queue, const char *name, fc_held_data_set *held,
                           fc_error *err) {
    return hold(queue, fc_bytes_of(name), 0, held, err);
}

fc_status fc_data_set_confirm(fc_queue *queue, fc_held_data_set *held, fc_error *err) {
    if (!held->hold || !fc_hold_has_lapsed(held->hold)) return FC_OK;
    fc_message again = {0};
    const fc_status status = look_up(queue, held->set.data_set.name, held->set.nonce, &again, err);
    fc_message_free(&again);
    return status;
}

void fc_data_set_release(fc_held_data_set *held) {
    fc_hold_release(held->hold);
    held->hold = NULL;
    fc_message_free(&held->set);
}

fc_status fc_data_sets_hold_for_run(fc_queue *queue, const fc_message *run, fc_held_data_sets *held,
                                    fc_error *err) {
    held->items = fc_alloc(fc_run_population_count(&run->record), sizeof *held->items);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_run_population_count(&run->record); i++) {
        const fc_run_record clients = fc_run_population(&run->record, i);
        if (!clients.data_nonce) continue;
        status =
            hold(queue, clients.data_name, clients.data_nonce, &held->items[held->count++], err);
    }
    return status;
}

void fc_data_sets_release(fc_held_data_sets *held) {
    for (size_t i = 0; i < held->count; i++)
        fc_data_set_release(&held->items[i]);
    free(held->items);
    *held = (fc_held_data_sets){0};
}

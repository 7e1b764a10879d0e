/* data_set.c says how a removal and a submission keep out of each other's way. */
#include "client/data_remove.h"

#include "base/random.h"
#include "client/data_set.h"
#include "store/stretches.h"

typedef struct removal {
    const char *name;
    fc_board board;
    fc_holds holds;
    bool was_removed; /* By an earlier command. */
} removal;

static bool is_owner(fc_bytes owner, fc_bytes name, uint64_t nonce) {
    return fc_bytes_equal(owner, fc_bytes_of(fc_data_set_owner(name, nonce).text));
}

bool fc_data_set_may_go(const fc_board *board, const fc_holds *holds, fc_bytes owner,
                        bool is_old_enough) {
    fc_bytes name;
    if (!fc_owner_parse(owner, &name)) return false;
    const fc_data_catalog_entry *entry = fc_data_catalog_find(&board->catalog, name);
    if (entry && (entry->state == FC_DATA_SET_DAMAGED || entry->state == FC_DATA_SET_TOO_NEW))
        return false;
    if (entry && is_owner(owner, name, entry->message.nonce))
        return entry->state == FC_DATA_SET_REMOVED;
    return is_old_enough && !fc_holds_include(holds, fc_bytes_of(fc_data_set_hold_id(name).text));
}

static bool is_on_the_name(void *context, fc_bytes run) {
    const removal *r = context;
    return fc_bytes_equal(run, fc_bytes_of(fc_data_set_hold_id(fc_bytes_of(r->name)).text));
}

static fc_status check_unused(const removal *r, const fc_data_catalog_entry *set, fc_error *err) {
    const fc_bytes name = fc_bytes_of(r->name);
    for (size_t i = 0; i < fc_board_count(&r->board); i++) {
        const fc_run_entry *entry = fc_board_entry(&r->board, i);
        if (fc_run_entry_needs(entry, set))
            return fc_fail(err, FC_ERR_UNAVAILABLE,
                           "the run %s uses the data set %s, and is still %s: wait for it, or "
                           "cancel it",
                           entry->run.run, r->name, fc_run_state_name(fc_run_entry_state(entry)));
    }
    if (r->board.too_new.size > 0)
        return fc_fail(err, FC_ERR_UNEQUIPPED,
                       "runs of a newer fedcast may use the data set %s: upgrade this one",
                       r->name);
    return fc_holds_include(&r->holds, fc_bytes_of(fc_data_set_hold_id(name).text)) ? FC_ERR_FENCED
                                                                                    : FC_OK;
}

/* FC_ERR_FENCED, without a message: another command holds the name. */
static fc_status commit_removal(removal *r, fc_writer *writer, fc_error *err) {
    const fc_bytes name = fc_bytes_of(r->name);
    const fc_data_catalog_entry *entry = fc_data_catalog_find(&r->board.catalog, name);
    const fc_message *unused;
    if (!entry || entry->state == FC_DATA_SET_TOO_NEW)
        return fc_data_set_find(&r->board, name, &unused, err);
    r->was_removed = entry->state == FC_DATA_SET_REMOVED;
    if (r->was_removed) return FC_OK;
    const fc_status status = check_unused(r, entry, err);
    if (status != FC_OK) return status;
    fc_message removed = fc_message_of(FC_MESSAGE_DATASET, "", 0, FC_NO_SHARD);
    removed.nonce = entry->message.nonce ? entry->message.nonce : fc_random_nonce() | 1;
    removed.data_set = (fc_data_set_record){.name = name, .is_removed = true};
    return fc_data_set_commit(writer, &removed, err);
}

static fc_status look(removal *r, fc_error *err) {
    const fc_status status = fc_holds_refresh(&r->holds, is_on_the_name, r, err);
    return status == FC_OK ? fc_board_refresh(&r->board, FC_SCAN_SETTLED, err) : status;
}

static fc_status mark_removed(removal *r, fc_error *err) {
    fc_writer *writer = NULL;
    fc_status status = fc_data_set_open_writer(r->board.queue, fc_bytes_of(r->name), &writer, err);
    if (status == FC_OK) status = look(r, err);
    if (status == FC_OK) status = commit_removal(r, writer, err);
    fc_writer_close(writer);
    if (status != FC_ERR_FENCED) return status;
    return fc_fail(err, FC_ERR_UNAVAILABLE,
                   "another command is using the data set %s: try again when it has ended",
                   r->name);
}

/* Parts that were uploaded since the removal are for the name's next data set. */
static bool may_go(void *context, fc_bytes owner, int64_t newest_ms) {
    (void)newest_ms;
    const removal *r = context;
    fc_bytes name;
    return fc_owner_parse(owner, &name) && fc_bytes_equal(name, fc_bytes_of(r->name)) &&
           !is_owner(owner, name, fc_data_catalog_parts_nonce(&r->board.catalog, name)) &&
           fc_data_set_may_go(&r->board, &r->holds, owner, true);
}

static void list_kept(void *context, fc_buffer *stretches) {
    fc_board_list_stretches(&((const removal *)context)->board, stretches);
}

fc_status fc_data_set_remove(fc_queue *queue, const char *name, uint64_t *freed_bytes,
                             fc_error *err) {
    *freed_bytes = 0;
    if (fc_data_set_check_name(name, err) != FC_OK) return FC_ERR_INPUT;
    removal r = {.name = name, .board.queue = queue, .holds.queue = queue};
    fc_hold *own = NULL;

    fc_status status = fc_hold_take(queue, "", &own, err);
    if (status == FC_OK) status = mark_removed(&r, err);
    if (status != FC_OK) goto done;
    status = look(&r, err);
    if (status == FC_OK)
        status = fc_queue_purge(queue, &(fc_purge){may_go, &r, list_kept}, freed_bytes, err);
    status = fc_wrap(err, status, "the data set is removed, but not freed until this is repeated");
    if (status == FC_OK && r.was_removed && *freed_bytes == 0)
        status = fc_fail(err, FC_ERR_INPUT, "the data set %s has been removed already", name);
done:
    fc_hold_release(own);
    fc_holds_free(&r.holds);
    fc_board_free(&r.board);
    return status;
}

#include "table/overlay.h"

#include "table/row_file.h"
#include "values/column_codec.h"

/* A log may be twice its rows and this much more, so compacting copies at most what was written. */
#define SLACK_BYTES ((int64_t)(64 * FC_KIB))

enum { CLIENT_STATES = 0, LINK_BYTES = 256 };

typedef struct link_use {
    fc_payload payload;
    int64_t bytes, live_bytes;
} link_use;

struct fc_overlay {
    bool for_compacting;
    fc_row_file *file;
    int64_t serial;  /* Of the last link that was applied whole. */
    int64_t reached; /* Of the last that was begun. */
    fc_payload head; /* Empty unless the rows are just those of this head. */

    /* For compacting. */
    fc_buffer links; /* link_use, by serial from `oldest`, up to `reached`. */
    fc_buffer needless;
    int64_t oldest;
};

fc_overlay *fc_overlay_new(bool for_compacting) {
    fc_overlay *overlay = fc_alloc(1, sizeof *overlay);
    overlay->for_compacting = for_compacting;
    return overlay;
}

static void forget_all(fc_overlay *overlay) {
    fc_row_file_close(overlay->file);
    fc_buffer_free(&overlay->links);
    fc_buffer_free(&overlay->needless);
    *overlay = (fc_overlay){.for_compacting = overlay->for_compacting};
}

void fc_overlay_free(fc_overlay *overlay) {
    if (overlay) forget_all(overlay);
    free(overlay);
}

static size_t link_count(const fc_overlay *overlay) {
    return FC_ITEM_COUNT(link_use, &overlay->links);
}

/* NULL for a link that is no longer needed. */
static link_use *use_of(const fc_overlay *overlay, int64_t serial) {
    const bool is_listed =
        serial >= overlay->oldest && serial < overlay->oldest + (int64_t)link_count(overlay);
    return is_listed ? &FC_ITEMS(link_use, &overlay->links)[serial - overlay->oldest] : NULL;
}

typedef struct page_place {
    fc_overlay *overlay;
    const fc_changed_page *page;
    int64_t link, index;
    fc_change_writer *writer;
    bool has_live_row;
} page_place;

static fc_status apply_row(void *context, fc_bytes key, fc_bytes bytes, fc_error *err) {
    const page_place *at = context;
    fc_overlay *overlay = at->overlay;
    const fc_changed_page *page = at->page;
    const fc_filed_row row = {at->link, at->index,
                              (page->keys.size + page->rows.size) / page->count, bytes};
    if (overlay->for_compacting) {
        fc_filed_row old;
        const fc_status status = fc_row_file_find(overlay->file, page->table, key, &old, err);
        if (status != FC_OK) return status;
        link_use *before = use_of(overlay, old.link);
        if (before) before->live_bytes -= old.size;
        use_of(overlay, at->link)->live_bytes += row.size;
    }
    return fc_row_file_put(overlay->file, page->table, key, &row, err);
}

/* Applying a link again, after a failure in it, gives the same rows and counts. */
static fc_status apply_link(fc_overlay *overlay, const fc_blobs *blobs, const fc_payload *payload,
                            fc_error *err) {
    fc_message link = {0};
    fc_status status = fc_changes_load(blobs, payload, &link, err);
    if (status != FC_OK) return status;
    const fc_changes *changes = &link.changes;
    overlay->reached = changes->serial;
    if (overlay->for_compacting && !use_of(overlay, changes->serial)) {
        link_use *use = FC_PUSH(link_use, &overlay->links);
        *use = (link_use){*payload, LINK_BYTES, 0};
        for (size_t i = 0; i < changes->page_count; i++)
            use->bytes += changes->pages[i].keys.size + changes->pages[i].rows.size;
    }
    for (size_t i = 0; status == FC_OK && i < changes->page_count; i++) {
        const fc_changed_page *page = &changes->pages[i];
        const bool is_kept = page->table >= FC_FIRST_KEPT_TABLE;
        if (page->is_original || (is_kept && overlay->for_compacting)) continue;
        if (is_kept)
            status = fc_row_file_remove(overlay->file, FC_FIRST_KEPT_TABLE, page->table, err);
        if (status != FC_OK) break;
        page_place at = {overlay, page, changes->serial, (int64_t)i, NULL, false};
        const bool wants_rows = !overlay->for_compacting || page->table != CLIENT_STATES;
        status = fc_changed_page_visit(blobs, page, wants_rows, apply_row, &at, err);
    }
    if (status == FC_OK) overlay->serial = changes->serial;
    fc_message_free(&link);
    return status;
}

static void drop_links_before(fc_overlay *overlay, int64_t oldest) {
    const size_t count = FC_MIN(link_count(overlay), (size_t)FC_MAX(oldest - overlay->oldest, 0));
    for (size_t i = 0; i < count; i++)
        *FC_PUSH(fc_payload, &overlay->needless) = FC_ITEMS(link_use, &overlay->links)[i].payload;
    if (count) fc_buffer_remove(&overlay->links, 0, count * sizeof(link_use));
    overlay->oldest = FC_MAX(overlay->oldest, oldest);
}

/* Lists the links that are yet to be applied, newest first. Every row that counts is in a link from
 * the head's oldest on, so whatever came before that may be passed over. */
static fc_status list_new_links(fc_overlay *overlay, const fc_blobs *blobs, const fc_payload *head,
                                fc_buffer *payloads, bool *is_ahead, fc_error *err) {
    fc_message link = {0};
    fc_status status = fc_changes_load(blobs, head, &link, err);
    *is_ahead = status == FC_OK && link.changes.serial < overlay->reached;
    if (status == FC_OK && !*is_ahead) drop_links_before(overlay, link.changes.oldest);
    const int64_t first = FC_MAX(overlay->serial + 1, overlay->oldest);
    fc_payload at = *head;
    for (int64_t serial = link.changes.serial; status == FC_OK && !*is_ahead && serial >= first;) {
        *FC_PUSH(fc_payload, payloads) = at;
        if (serial-- == first) break;
        at = link.changes.previous;
        status = fc_pulse_beat(blobs->pulse)
                     ? fc_changes_load(blobs, &at, &link, err)
                     : fc_fail(err, FC_ERR_STOPPED, "stopped while reading the changed rows");
        if (status == FC_OK && link.changes.serial != serial)
            status = fc_fail(err, FC_ERR_CORRUPT, "the log of changed rows is out of order");
    }
    fc_message_free(&link);
    return status;
}

/* Without a journal, nothing in a file that has failed can be trusted. */
static fc_status settle(fc_overlay *overlay, fc_status status) {
    if (status == FC_ERR_UNEQUIPPED) forget_all(overlay);
    return status;
}

fc_status fc_overlay_catch_up(fc_overlay *overlay, const fc_blobs *blobs, const fc_payload *head,
                              bool *is_ahead, fc_error *err) {
    *is_ahead = head->size == 0 && overlay->reached > 0;
    if (head->size == 0 || (overlay->head.size && overlay->head.digest == head->digest))
        return FC_OK;
    fc_buffer payloads = {0};
    fc_status status = overlay->file ? FC_OK : fc_row_file_open(&overlay->file, err);
    if (status == FC_OK) status = list_new_links(overlay, blobs, head, &payloads, is_ahead, err);
    for (size_t i = FC_ITEM_COUNT(fc_payload, &payloads); status == FC_OK && i-- > 0;) {
        overlay->head = (fc_payload){0};
        status = apply_link(overlay, blobs, &FC_ITEMS(fc_payload, &payloads)[i], err);
    }
    if (status == FC_OK && !*is_ahead) overlay->head = *head;
    fc_buffer_free(&payloads);
    return settle(overlay, status);
}

static fc_status find_row(fc_overlay *overlay, size_t table, fc_bytes key, fc_filed_row *row,
                          fc_error *err) {
    *row = (fc_filed_row){0};
    if (!overlay->file) return FC_OK;
    return settle(overlay, fc_row_file_find(overlay->file, (int64_t)table, key, row, err));
}

static fc_status decode_row(fc_bytes row, fc_column *values, fc_error *err) {
    fc_wire in = fc_wire_over(row);
    const size_t before = values->rows;
    const fc_status decoded = fc_wrap(err, fc_column_decode(&in, values, err), "a changed row");
    if (decoded != FC_OK || values->rows == before + 1) return decoded;
    return fc_fail(err, FC_ERR_CORRUPT, "a changed row is damaged");
}

fc_status fc_overlay_find(fc_overlay *overlay, size_t table, fc_bytes key, fc_column *values,
                          bool *found, fc_error *err) {
    fc_filed_row row;
    const fc_status status = find_row(overlay, table, key, &row, err);
    *found = row.link > 0;
    return *found ? decode_row(row.bytes, values, err) : status;
}

fc_status fc_overlay_find_kept(fc_overlay *overlay, int64_t exchange, fc_bytes id,
                               fc_column *values, bool *found, fc_bytes *cause, fc_error *err) {
    fc_filed_row row;
    const fc_status status = find_row(overlay, fc_kept_table(exchange), id, &row, err);
    const bool is_skipped = row.bytes.size > 0 && row.bytes.data[0] == FC_FAILED_ROW;
    *cause = is_skipped ? (fc_bytes){row.bytes.data + 1, row.bytes.size - 1} : (fc_bytes){0};
    *found = row.link > 0 && !is_skipped;
    return *found ? decode_row(row.bytes, values, err) : status;
}

fc_status fc_overlay_visit(fc_overlay *overlay, size_t table, fc_changed_row_visitor *visit,
                           void *context, fc_error *err) {
    if (!overlay->file) return FC_OK;
    return fc_row_file_visit(overlay->file, (int64_t)table, visit, context, err);
}

/* Without a writer it only looks. */
static fc_status copy_if_live(void *context, fc_bytes key, fc_bytes bytes, fc_error *err) {
    page_place *at = context;
    fc_filed_row row;
    const fc_status status = fc_row_file_find(at->overlay->file, at->page->table, key, &row, err);
    if (status != FC_OK || row.link != at->link || row.page != at->index) return status;
    at->has_live_row = true;
    if (!at->writer) return FC_OK;
    return fc_change_writer_add_encoded(at->writer, (size_t)at->page->table, false, key, bytes,
                                        err);
}

static fc_status copy_live_rows(fc_overlay *overlay, const link_use *use, fc_change_writer *writer,
                                fc_error *err) {
    const fc_blobs *blobs = &writer->blobs;
    fc_message link = {0};
    fc_status status = fc_changes_load(blobs, &use->payload, &link, err);
    for (size_t i = 0; status == FC_OK && i < link.changes.page_count; i++) {
        const fc_changed_page *page = &link.changes.pages[i];
        if (page->table >= FC_FIRST_KEPT_TABLE) continue;
        page_place at = {overlay, page, link.changes.serial, (int64_t)i, NULL, false};
        status = fc_changed_page_visit(blobs, page, false, copy_if_live, &at, err);
        at.writer = writer;
        if (status == FC_OK && at.has_live_row)
            status = fc_changed_page_visit(blobs, page, true, copy_if_live, &at, err);
    }
    fc_message_free(&link);
    return status;
}

fc_status fc_overlay_compact(fc_overlay *overlay, fc_change_writer *writer, int64_t *oldest,
                             fc_error *err) {
    const link_use *links = FC_ITEMS(const link_use, &overlay->links);
    int64_t excess = -SLACK_BYTES;
    for (size_t i = 0; i < link_count(overlay); i++)
        excess += links[i].bytes - 2 * links[i].live_bytes;
    fc_status status = FC_OK;
    size_t done = 0;
    for (; status == FC_OK && done + 1 < link_count(overlay); done++) {
        const link_use *use = &links[done];
        if (use->live_bytes > 0 && excess <= 0) break;
        if (use->live_bytes > 0) status = copy_live_rows(overlay, use, writer, err);
        excess -= use->bytes - use->live_bytes;
    }
    *oldest = status == FC_OK && done > 0 ? overlay->oldest + (int64_t)done : 0;
    return settle(overlay, status);
}

int64_t fc_overlay_take_needless(fc_overlay *overlay, fc_buffer *links) {
    if (link_count(overlay) == 0) return 0;
    const int64_t needed_round = FC_ITEMS(link_use, &overlay->links)[0].payload.round;
    size_t count = 0;
    while (count < FC_ITEM_COUNT(fc_payload, &overlay->needless) &&
           FC_ITEMS(fc_payload, &overlay->needless)[count].round < needed_round)
        count++;
    fc_buffer_append(links, overlay->needless.data, count * sizeof(fc_payload));
    if (count) fc_buffer_remove(&overlay->needless, 0, count * sizeof(fc_payload));
    return needed_round;
}

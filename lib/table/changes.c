#include "table/changes.h"

#include "values/column_codec.h"

#define PAGE_BYTES (2 * FC_MIB)
#define INLINE_PAGE_BYTES (4 * FC_SMALL_PAYLOAD_BYTES)

fc_status fc_changes_load(const fc_blobs *blobs, const fc_payload *payload, fc_message *link,
                          fc_error *err) {
    fc_bytes bytes;
    fc_message borrowed = {0};
    fc_status status = blobs->load(blobs->context, payload, &bytes, err);
    if (status == FC_OK) status = fc_message_decode(bytes, &borrowed, err);
    if (status == FC_OK && (borrowed.kind != FC_MESSAGE_CHANGES || !payload->is_stored))
        status =
            fc_fail(err, FC_ERR_CORRUPT, "a %s stands in its log", fc_message_name(borrowed.kind));
    if (status == FC_OK) fc_message_copy(&borrowed, link);
    fc_message_free(&borrowed);
    return fc_wrap(err, status, "the changed rows");
}

fc_status fc_changed_page_visit(const fc_blobs *blobs, const fc_changed_page *page, bool wants_rows,
                                fc_changed_row_visitor *visit, void *context, fc_error *err) {
    if (!fc_pulse_beat(blobs->pulse))
        return fc_fail(err, FC_ERR_STOPPED, "stopped while reading the changed rows");
    fc_buffer kept_keys = {0};
    fc_bytes bytes, row_bytes = {0};
    fc_status status = blobs->load(blobs->context, &page->keys, &bytes, err);
    if (status == FC_OK) fc_buffer_append(&kept_keys, bytes.data, bytes.size);
    if (status == FC_OK && wants_rows)
        status = blobs->load(blobs->context, &page->rows, &row_bytes, err);
    status = fc_wrap(err, status, "the changed rows");

    fc_wire keys = fc_wire_over(fc_buffer_bytes(&kept_keys)), rows = fc_wire_over(row_bytes);
    for (int64_t i = 0; status == FC_OK && i < page->count && !keys.broken && !rows.broken; i++) {
        const fc_bytes key = fc_wire_get_bytes(&keys);
        const fc_bytes row = wants_rows ? fc_wire_get_bytes(&rows) : (fc_bytes){0};
        if (!keys.broken && !rows.broken) status = visit(context, key, row, err);
    }
    if (status == FC_OK && !(fc_wire_finished(&keys) && fc_wire_finished(&rows)))
        status = fc_fail(err, FC_ERR_CORRUPT, "a page of changed rows is damaged");
    fc_buffer_free(&kept_keys);
    return status;
}

void fc_change_writer_clear(fc_change_writer *writer) {
    for (size_t i = 0; i < FC_ITEM_COUNT(uint8_t *, &writer->inline_bytes); i++)
        free(FC_ITEMS(uint8_t *, &writer->inline_bytes)[i]);
    writer->inline_bytes.size = writer->pages.size = writer->keys.size = writer->rows.size = 0;
    writer->open.count = 0;
}

void fc_change_writer_free(fc_change_writer *writer) {
    fc_change_writer_clear(writer);
    fc_buffer_free(&writer->pages);
    fc_buffer_free(&writer->keys);
    fc_buffer_free(&writer->rows);
    fc_buffer_free(&writer->encoded);
    fc_buffer_free(&writer->inline_bytes);
}

static void own_bytes(fc_change_writer *writer, fc_payload *payload) {
    if (payload->is_stored || payload->bytes.size == 0) return;
    uint8_t *copy = fc_alloc(payload->bytes.size, 1);
    payload->bytes.data = memcpy(copy, payload->bytes.data, payload->bytes.size);
    *FC_PUSH(uint8_t *, &writer->inline_bytes) = copy;
}

static void list_page(fc_change_writer *writer, fc_changed_page page) {
    own_bytes(writer, &page.keys);
    own_bytes(writer, &page.rows);
    *FC_PUSH(fc_changed_page, &writer->pages) = page;
}

static fc_status store(const fc_change_writer *writer, const fc_buffer *bytes, size_t inline_limit,
                       fc_payload *payload, fc_error *err) {
    return writer->blobs.store(writer->blobs.context, FC_FIRST_CHANGES_ROUND + writer->exchange,
                               fc_buffer_bytes(bytes), inline_limit, payload, err);
}

fc_status fc_change_writer_close_page(fc_change_writer *writer, fc_error *err) {
    fc_changed_page *page = &writer->open;
    if (page->count == 0) return FC_OK;
    /* Only a short page rides in the message that lists it, since there may be many full ones. */
    const size_t inline_limit = writer->rows.size < PAGE_BYTES ? INLINE_PAGE_BYTES : 0;
    fc_status status = store(writer, &writer->keys, inline_limit, &page->keys, err);
    if (status == FC_OK) status = store(writer, &writer->rows, inline_limit, &page->rows, err);
    if (status == FC_OK) list_page(writer, *page);
    writer->keys.size = writer->rows.size = 0;
    page->count = 0;
    return status;
}

fc_status fc_change_writer_add_encoded(fc_change_writer *writer, size_t table, bool is_original,
                                       fc_bytes key, fc_bytes row, fc_error *err) {
    fc_changed_page *page = &writer->open;
    if (page->table != (int64_t)table || page->is_original != is_original ||
        writer->keys.size >= PAGE_BYTES || writer->rows.size >= PAGE_BYTES) {
        const fc_status status = fc_change_writer_close_page(writer, err);
        if (status != FC_OK) return status;
    }
    *page = (fc_changed_page){(int64_t)table, is_original, .count = page->count + 1};
    fc_wire_put_bytes(&writer->keys, key);
    fc_wire_put_bytes(&writer->rows, row);
    return FC_OK;
}

fc_status fc_change_writer_add(fc_change_writer *writer, size_t table, bool is_original,
                               fc_bytes key, const fc_column *values, size_t row, fc_error *err) {
    writer->encoded.size = 0;
    fc_column_encode(values, row, 1, &writer->encoded);
    return fc_change_writer_add_encoded(writer, table, is_original, key,
                                        fc_buffer_bytes(&writer->encoded), err);
}

fc_status fc_change_writer_add_failure(fc_change_writer *writer, size_t table, fc_bytes key,
                                       const char *cause, fc_error *err) {
    writer->encoded.size = 0;
    *FC_PUSH(uint8_t, &writer->encoded) = FC_FAILED_ROW;
    fc_buffer_append_text(&writer->encoded, cause);
    return fc_change_writer_add_encoded(writer, table, table < FC_FIRST_KEPT_TABLE, key,
                                        fc_buffer_bytes(&writer->encoded), err);
}

fc_status fc_change_writer_adopt(fc_change_writer *writer, const fc_changed_page *page,
                                 fc_error *err) {
    const fc_status status = fc_change_writer_close_page(writer, err);
    if (status == FC_OK) list_page(writer, *page);
    return status;
}

fc_status fc_change_writer_link(fc_change_writer *writer, int64_t oldest, fc_payload *head,
                                fc_error *err) {
    fc_status status = fc_change_writer_close_page(writer, err);
    if (status != FC_OK || (writer->pages.size == 0 && oldest == 0)) return status;
    fc_message before = {0}, link = fc_message_of(FC_MESSAGE_CHANGES, "", 0, FC_NO_SHARD);
    if (head->size) status = fc_changes_load(&writer->blobs, head, &before, err);
    link.changes = (fc_changes){.serial = before.changes.serial + 1,
                                .oldest = FC_MAX(FC_MAX(oldest, before.changes.oldest), 1),
                                .previous = *head,
                                .pages = FC_ITEMS(fc_changed_page, &writer->pages),
                                .page_count = FC_ITEM_COUNT(fc_changed_page, &writer->pages)};
    fc_message_free(&before);
    if (status != FC_OK) return status;
    writer->encoded.size = 0;
    fc_message_encode(&link, &writer->encoded);
    fc_change_writer_clear(writer);
    return store(writer, &writer->encoded, 0, head, err);
}

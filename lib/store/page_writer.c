#include "store/page_writer.h"

#include "base/digest.h"
#include "messages/results.h"
#include "store/client_index.h"

#include <inttypes.h>

enum { PAGES_IN_NODE = 512 };
#define PILE_BYTES FC_MIB

fc_page_writer fc_page_writer_new(const fc_shelf *shelf, const fc_type *type, bool sampled) {
    return (fc_page_writer){.ids = fc_column_new_texts(),
                            .data = fc_column_new(type),
                            .most_clients = sampled ? 64 : FC_PAGE_CLIENTS,
                            .most_bytes = sampled ? 8 * FC_KIB : 256 * FC_KIB,
                            .batch.shelf = *shelf};
}

static void free_pile(fc_page_pile *pile) {
    fc_buffer_free(&pile->bytes);
    fc_buffer_free(&pile->pages);
}

void fc_page_writer_free(fc_page_writer *writer) {
    fc_error ignored;
    fc_errand_wait(&writer->errand, &ignored);
    free_pile(&writer->filling);
    free_pile(&writer->storing);
    fc_column_free(writer->ids);
    fc_column_free(writer->data);
    fc_payload_batch_free(&writer->batch);
    fc_buffer_free(&writer->pages);
    fc_buffer_free(&writer->nodes);
    fc_buffer_free(&writer->scratch);
}

static fc_status store_node(fc_page_writer *writer, const fc_buffer *entries, fc_payload *payload,
                            fc_error *err) {
    writer->scratch.size = 0;
    fc_client_index_encode(FC_ITEMS(fc_index_entry, entries),
                           FC_ITEM_COUNT(fc_index_entry, entries), &writer->scratch);
    return fc_payload_store(&writer->batch.shelf, 0, fc_buffer_bytes(&writer->scratch), 0, payload,
                            err);
}

static fc_status close_node(fc_page_writer *writer, fc_error *err) {
    if (writer->pages.size == 0) return FC_OK;
    fc_status status = fc_payload_batch_flush(&writer->batch, err);
    if (status != FC_OK) return status;
    fc_index_entry *pages = FC_ITEMS(fc_index_entry, &writer->pages), node = {0};
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_index_entry, &writer->pages); i++) {
        pages[i].payload = FC_ITEMS(fc_payload, &writer->batch.payloads)[i];
        node.clients += pages[i].clients;
    }
    status = store_node(writer, &writer->pages, &node.payload, err);
    *FC_PUSH(fc_index_entry, &writer->nodes) = node;
    writer->pages.size = writer->batch.payloads.size = 0;
    return status;
}

static fc_status store_page(fc_page_writer *writer, fc_bytes page, int64_t clients, fc_error *err) {
    if (!writer->batch.shelf.queue) {
        writer->digest = fc_random_derive(writer->digest, fc_digest(page));
        return FC_OK;
    }
    const size_t index = FC_ITEM_COUNT(fc_index_entry, &writer->pages);
    *FC_PUSH(fc_index_entry, &writer->pages) = (fc_index_entry){.clients = clients};
    const fc_status status = fc_payload_batch_add(&writer->batch, page, err);
    writer->digest = fc_random_derive(writer->digest,
                                      FC_ITEMS(fc_payload, &writer->batch.payloads)[index].digest);
    return status == FC_OK && index + 1 == PAGES_IN_NODE ? close_node(writer, err) : status;
}

static fc_status store_pile(void *context, fc_error *err) {
    fc_page_writer *writer = context;
    const fc_page_pile *pile = &writer->storing;
    const uint8_t *at = pile->bytes.data;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < FC_ITEM_COUNT(fc_index_entry, &pile->pages); i++) {
        const fc_index_entry *page = &FC_ITEMS(const fc_index_entry, &pile->pages)[i];
        status = store_page(writer, (fc_bytes){at, (size_t)page->payload.size}, page->clients, err);
        at += page->payload.size;
    }
    if (status != FC_OK || !writer->batch.shelf.queue) return status;
    return fc_payload_batch_flush(&writer->batch, err);
}

/* Makes the pile that was being filled the one to store. */
static fc_status turn_piles(fc_page_writer *writer, fc_error *err) {
    const fc_status status = fc_errand_wait(&writer->errand, err);
    const fc_page_pile full = writer->filling;
    writer->filling = writer->storing;
    writer->filling.bytes.size = writer->filling.pages.size = 0;
    writer->storing = full;
    return status;
}

static fc_status count(fc_page_writer *writer, int64_t clients, int64_t bytes, fc_error *err) {
    writer->clients += clients;
    writer->bytes += bytes;
    if (writer->clients <= FC_MAX_CLIENTS) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "more than %" PRId64 " clients", FC_MAX_CLIENTS);
}

static fc_status close_page(fc_page_writer *writer, fc_error *err) {
    const int64_t clients = (int64_t)writer->ids->rows;
    if (clients == 0) return FC_OK;
    fc_page_pile *pile = &writer->filling;
    const size_t start = pile->bytes.size;
    fc_page_encode(writer->ids, writer->data, &pile->bytes);
    fc_column_truncate(writer->ids, 0);
    fc_column_truncate(writer->data, 0);

    const int64_t size = (int64_t)(pile->bytes.size - start);
    *FC_PUSH(fc_index_entry, &pile->pages) =
        (fc_index_entry){.clients = clients, .payload.size = size};
    return count(writer, clients, size, err);
}

fc_status fc_page_writer_added(fc_page_writer *writer, fc_error *err) {
    if (writer->ids->rows < writer->most_clients &&
        writer->ids->data.size + fc_column_bytes(writer->data) < writer->most_bytes)
        return FC_OK;
    fc_status status = close_page(writer, err);
    if (status != FC_OK || writer->filling.bytes.size < PILE_BYTES) return status;
    status = turn_piles(writer, err);
    if (status == FC_OK) fc_errand_start(&writer->errand, store_pile, writer);
    return status;
}

fc_status fc_page_writer_adopt(fc_page_writer *writer, const fc_payload *index, int64_t clients,
                               int64_t bytes, uint64_t digest, fc_error *err) {
    writer->digest = fc_random_derive(writer->digest, digest);
    fc_status status = count(writer, clients, bytes, err);
    if (status != FC_OK || !writer->batch.shelf.queue) return status;
    fc_bytes encoded;
    fc_client_index root = {0};
    status = fc_payload_load(&writer->batch.shelf, index, &writer->scratch, &encoded, err);
    if (status == FC_OK) status = fc_client_index_decode(encoded, 0, clients, &root, err);
    fc_buffer_append(&writer->nodes, root.entries, root.count * sizeof *root.entries);
    fc_client_index_free(&root);
    return status;
}

fc_status fc_page_writer_finish(fc_page_writer *writer, fc_payload *index, fc_error *err) {
    *index = (fc_payload){0};
    fc_status status = close_page(writer, err);
    if (status == FC_OK) status = turn_piles(writer, err);
    if (status == FC_OK) status = store_pile(writer, err);
    if (status != FC_OK || !writer->batch.shelf.queue) return status;
    status = close_node(writer, err);
    return status == FC_OK ? store_node(writer, &writer->nodes, index, err) : status;
}

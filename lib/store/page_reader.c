#include "store/page_reader.h"

#include "messages/exchange.h"
#include "messages/results.h"
#include "store/catalog.h"
#include "store/client_index.h"
#include "store/projection.h"

#include <inttypes.h>

enum { CACHED_NODES = 64 };

struct fc_page_reader {
    fc_owner owner;
    fc_shelf shelf;
    fc_type *type;
    fc_projection *projection; /* If the clients are stored as another type. */
    fc_run_record run;
    fc_client_index root, nodes[CACHED_NODES];
    size_t
        node_slots; /* A run that reads all clients in order needs only the node that it is in. */
    fc_buffer scratch;

    /* The last page that was only partly wanted, as it is stored. */
    int64_t page_first;
    fc_column *page_ids, *page_data;
};

fc_page_reader *fc_page_reader_new(const fc_shelf *shelf, const fc_run_record *run,
                                   const fc_type *type) {
    fc_page_reader *reader = fc_alloc(1, sizeof *reader);
    reader->owner = fc_clients_owner(shelf->run, run);
    reader->shelf = *shelf;
    reader->shelf.run = reader->owner.text;
    reader->type = fc_type_copy(type);
    reader->run = *run;
    reader->node_slots = fc_run_is_sampled(run) ? CACHED_NODES : 1;
    reader->page_first = -1;
    reader->page_ids = fc_column_new_texts();
    return reader;
}

void fc_page_reader_free(fc_page_reader *reader) {
    if (!reader) return;
    fc_client_index_free(&reader->root);
    for (size_t i = 0; i < CACHED_NODES; i++)
        fc_client_index_free(&reader->nodes[i]);
    fc_buffer_free(&reader->scratch);
    fc_column_free(reader->page_ids);
    fc_column_free(reader->page_data);
    fc_projection_free(reader->projection);
    fc_type_free(reader->type);
    free(reader);
}

static fc_status learn_stored_type(fc_page_reader *reader, fc_error *err) {
    const fc_bytes stored = reader->run.data_type;
    if (stored.size && fc_projection_new(reader->type, stored, &reader->projection, err) != FC_OK)
        return fc_wrap(err, FC_ERR_CORRUPT, "the data set's type");
    reader->page_data = fc_column_new(
        reader->projection ? fc_projection_stored_type(reader->projection) : reader->type);
    return FC_OK;
}

static fc_status load_node(fc_page_reader *reader, const fc_index_entry *entry,
                           fc_client_index *node, fc_error *err) {
    if (node->count > 0 && node->entries[0].first == entry->first) return FC_OK;
    fc_bytes bytes;
    fc_status status =
        fc_payload_load(&reader->shelf, &entry->payload, &reader->scratch, &bytes, err);
    if (status != FC_OK) return status;
    return fc_client_index_decode(bytes, entry->first, entry->clients, node, err);
}

static fc_status find_page(fc_page_reader *reader, int64_t position, const fc_index_entry **page,
                           fc_error *err) {
    if (position >= reader->run.population)
        return fc_fail(err, FC_ERR_CORRUPT, "the run has no client number %" PRId64, position);
    const fc_index_entry all = {.clients = reader->run.population, .payload = reader->run.index};
    fc_status status = load_node(reader, &all, &reader->root, err);
    if (status != FC_OK) return status;

    const fc_index_entry *entry = fc_client_index_find(&reader->root, position);
    fc_client_index *node =
        &reader->nodes[(size_t)(entry - reader->root.entries) % reader->node_slots];
    status = load_node(reader, entry, node, err);
    if (status == FC_OK) *page = fc_client_index_find(node, position);
    return status;
}

static fc_status load_page(fc_page_reader *reader, const fc_index_entry *page, fc_column *ids,
                           fc_column *data, fc_error *err) {
    fc_bytes bytes;
    fc_status status =
        fc_payload_load(&reader->shelf, &page->payload, &reader->scratch, &bytes, err);
    if (status != FC_OK) return status;
    return fc_page_decode(bytes, (size_t)page->clients, ids, data, err);
}

fc_status fc_page_reader_read(fc_page_reader *reader, int64_t position, size_t count,
                              fc_column *ids, fc_column *data, fc_error *err) {
    const fc_index_entry *page;
    fc_status status = reader->page_data ? FC_OK : learn_stored_type(reader, err);
    if (status == FC_OK) status = find_page(reader, position, &page, err);
    if (status != FC_OK) return status;
    const size_t skipped = (size_t)(position - page->first);
    count = FC_MIN(count, (size_t)page->clients - skipped);
    if (count == (size_t)page->clients && !reader->projection)
        return load_page(reader, page, ids, data, err);

    if (reader->page_first != page->first) {
        reader->page_first = -1;
        fc_column_truncate(reader->page_ids, 0);
        fc_column_truncate(reader->page_data, 0);
        status = load_page(reader, page, reader->page_ids, reader->page_data, err);
        if (status != FC_OK) return status;
        reader->page_first = page->first;
    }
    fc_column_append(ids, reader->page_ids, skipped, count);
    if (reader->projection)
        fc_projection_append(reader->projection, data, reader->page_data, skipped, count);
    else
        fc_column_append(data, reader->page_data, skipped, count);
    return FC_OK;
}

fc_status fc_page_reader_find_end(fc_page_reader *reader, int64_t position, int64_t *end,
                                  fc_error *err) {
    const fc_index_entry *page;
    const fc_status status = find_page(reader, position, &page, err);
    if (status == FC_OK) *end = page->first + page->clients;
    return status;
}

fc_status fc_pages_check_first(const fc_shelf *shelf, const fc_payload *index, int64_t clients,
                               fc_error *err) {
    const fc_run_record run = {.population = clients, .cohort = clients, .index = *index};
    fc_page_reader *reader = fc_page_reader_new(shelf, &run, NULL);
    const fc_index_entry *first = &(fc_index_entry){.payload = *index};
    fc_bytes bytes;
    fc_status status = clients > 0 ? find_page(reader, 0, &first, err) : FC_OK;
    if (status == FC_OK)
        status = fc_payload_load(shelf, &first->payload, &reader->scratch, &bytes, err);
    fc_page_reader_free(reader);
    return status;
}

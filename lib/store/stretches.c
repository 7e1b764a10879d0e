#include "store/stretches.h"

#include "store/client_index.h"
#include "store/payload.h"
#include "store/populations.h"

#define LEAST_BYTES (2 * FC_MIB) /* One fetch would bring a shorter stretch anyway. */

typedef struct growing {
    fc_stretch stretch;
    size_t bytes;
} growing;

typedef struct listing {
    fc_shelf shelf;
    size_t least_bytes;
    growing *latest; /* For each partition. */
    fc_buffer *stretches;
    fc_buffer scratch;
} listing;

static void finish(listing *self, growing *done) {
    if (done->bytes >= self->least_bytes) *FC_PUSH(fc_stretch, self->stretches) = done->stretch;
    done->bytes = 0;
}

static void add_payload(listing *self, const fc_payload *payload) {
    if (!payload->is_stored ||
        payload->partition >= fc_queue_partitions(self->shelf.queue, self->shelf.topic))
        return;
    growing *latest = &self->latest[payload->partition];
    fc_stretch next = fc_payload_stretch(&self->shelf, payload);
    if (latest->bytes > 0 && latest->stretch.last + 1 == next.first)
        next.first = latest->stretch.first;
    else
        finish(self, latest);
    *latest = (growing){next, latest->bytes + (size_t)payload->size};
}

/* In the order in which they were stored: a node comes after all that it lists. */
static void add_tree(listing *self, const fc_index_entry *entry, int levels) {
    fc_bytes bytes;
    fc_error unreadable;
    fc_client_index node = {0};
    if (levels > 0 && entry->clients > 0 &&
        fc_payload_load(&self->shelf, &entry->payload, &self->scratch, &bytes, &unreadable) ==
            FC_OK)
        fc_client_index_decode(bytes, entry->first, entry->clients, &node, &unreadable);
    for (size_t i = 0; i < node.count; i++)
        add_tree(self, &node.entries[i], levels - 1);
    add_payload(self, &entry->payload);
    fc_client_index_free(&node);
}

static void list_above(const fc_shelf *shelf, const fc_index_entry *root, int levels,
                       size_t least_bytes, fc_buffer *stretches) {
    const int32_t partitions = fc_queue_partitions(shelf->queue, shelf->topic);
    listing self = {*shelf, least_bytes, fc_alloc((size_t)partitions, sizeof(growing)),
                    .stretches = stretches};
    add_tree(&self, root, levels);
    for (int32_t i = 0; i < partitions; i++)
        finish(&self, &self.latest[i]);
    free(self.latest);
    fc_buffer_free(&self.scratch);
}

static void list(const fc_shelf *shelf, const fc_index_entry *root, int levels,
                 fc_buffer *stretches) {
    list_above(shelf, root, levels, LEAST_BYTES, stretches);
}

void fc_pages_list_stretches(const fc_shelf *shelf, const fc_run_record *clients,
                             fc_buffer *stretches) {
    list_above(shelf, &(fc_index_entry){.clients = clients->population, .payload = clients->index},
               2, 1, stretches);
}

static void list_run(fc_queue *queue, const fc_run_entry *entry, fc_buffer *stretches) {
    const fc_run_record *run = &entry->run.record;
    const fc_shelf clients = {.queue = queue, .topic = FC_TOPIC_CLIENTS, .run = entry->run.run};
    const fc_shelf blobs = {.queue = queue, .topic = FC_TOPIC_BLOBS, .run = entry->run.run};
    for (size_t i = 0; i < fc_run_population_count(run); i++) {
        const fc_run_record own = fc_run_population(run, i);
        if (own.data_nonce || own.population == 0) continue;
        list(&clients, &(fc_index_entry){.clients = own.population, .payload = own.index}, 2,
             stretches);
    }
    list(&blobs, &(fc_index_entry){.payload = run->job}, 0, stretches);
    list(&blobs, &(fc_index_entry){.payload = entry->checkpoint.checkpoint.server_state}, 0,
         stretches);
}

static void list_data_set(fc_queue *queue, const fc_message *set, fc_buffer *stretches) {
    const fc_data_set_record *record = &set->data_set;
    const fc_owner owner = fc_data_set_owner(record->name, set->nonce);
    list(&(fc_shelf){.queue = queue, .topic = FC_TOPIC_CLIENTS, .run = owner.text},
         &(fc_index_entry){.clients = record->population, .payload = record->index}, 2, stretches);
}

void fc_board_list_stretches(const fc_board *board, fc_buffer *stretches) {
    for (size_t i = 0; i < fc_board_count(board); i++) {
        const fc_run_entry *entry = fc_board_entry(board, i);
        if (!entry->is_freed) list_run(board->queue, entry, stretches);
    }
    for (size_t i = 0; i < fc_data_catalog_count(&board->catalog); i++) {
        const fc_data_catalog_entry *entry = fc_data_catalog_at(&board->catalog, i);
        if (entry->state == FC_DATA_SET_STORED)
            list_data_set(board->queue, &entry->message, stretches);
    }
}

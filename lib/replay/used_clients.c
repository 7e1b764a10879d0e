#include "replay/used_clients.h"

#include "messages/exchange.h"
#include "store/client_index.h"
#include "store/payload.h"

enum { MOST_BITS = 1 << 27 };

typedef struct copier {
    const fc_message *run;
    fc_shelf data_set;
    fc_record_visitor visit;
    void *context;
    /* A bit for each `grain` clients, set if any of them was in a cohort. NULL if all count. */
    uint8_t *used;
    int64_t grain;
    fc_buffer scratch;
    fc_outbox chunks;
} copier;

static bool note_members(void *context, const fc_record *record) {
    copier *c = context;
    fc_message message = {0};
    fc_error foreign;
    const bool is_task = fc_message_decode(record->value, &message, &foreign) == FC_OK &&
                         message.kind == FC_MESSAGE_TASK && strcmp(message.run, c->run->run) == 0;
    for (size_t i = 0; is_task && i < message.task.member_count; i++) {
        if (message.task.members[i] >= c->run->record.population) continue;
        const int64_t bit = message.task.members[i] / c->grain;
        c->used[bit / 8] |= (uint8_t)(1U << bit % 8);
    }
    fc_message_free(&message);
    return true;
}

static fc_status find_used(copier *c, fc_error *err) {
    fc_queue *queue = c->data_set.queue;
    c->grain = c->run->record.population / MOST_BITS + 1;
    c->used = fc_alloc((size_t)(c->run->record.population / c->grain / 8 + 1), 1);
    fc_status status = FC_OK;
    for (int32_t i = 0; status == FC_OK && i < fc_queue_partitions(queue, FC_TOPIC_TASKS); i++) {
        fc_scan scan = {
            .topic = FC_TOPIC_TASKS, .partition = i, .reach = FC_SCAN_SETTLED, .run = c->run->run};
        status = fc_queue_scan(queue, &scan, note_members, c, err);
    }
    return status;
}

static bool is_used(const copier *c, const fc_index_entry *page) {
    if (!c->used) return true;
    const int64_t last = (page->first + page->clients - 1) / c->grain;
    for (int64_t bit = page->first / c->grain; bit <= last; bit++)
        if (c->used[bit / 8] >> bit % 8 & 1) return true;
    return false;
}

static fc_status deliver(copier *c, const fc_payload *payload, fc_bytes bytes, fc_error *err) {
    const fc_shelf own = {.topic = FC_TOPIC_CLIENTS, .run = c->run->run};
    for (size_t chunk = 0; chunk * FC_CHUNK_BYTES < bytes.size; chunk++) {
        fc_outbox_clear(&c->chunks);
        fc_payload_add_chunk(&own, payload, bytes, chunk, &c->chunks);
        fc_record *record = fc_outbox_records(&c->chunks, &(size_t){0});
        record->offset = payload->offset + (int64_t)chunk;
        record->timestamp_ms = c->run->record.created_ms;
        if (!c->visit(c->context, record)) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    }
    return FC_OK;
}

/* `levels` is 0 for a page. */
static fc_status copy_tree(copier *c, const fc_index_entry *entry, int levels, fc_error *err) {
    if (levels == 0 && !is_used(c, entry)) return FC_OK;
    fc_bytes bytes;
    fc_client_index node = {0};
    fc_status status = fc_payload_load(&c->data_set, &entry->payload, &c->scratch, &bytes, err);
    if (status == FC_OK) status = deliver(c, &entry->payload, bytes, err);
    if (status == FC_OK && levels > 0)
        status = fc_client_index_decode(bytes, entry->first, entry->clients, &node, err);
    for (size_t i = 0; status == FC_OK && i < node.count; i++)
        status = copy_tree(c, &node.entries[i], levels - 1, err);
    fc_client_index_free(&node);
    return status;
}

/* `clients` is the run as a step sees it that has the data set. */
static fc_status copy_data_set(copier *c, const fc_run_record *clients, bool needs_only_cohorts,
                               fc_error *err) {
    const fc_owner owner = fc_clients_owner(c->run->run, clients);
    c->data_set.run = owner.text;
    fc_status status = needs_only_cohorts ? find_used(c, err) : FC_OK;
    const fc_index_entry root = {.clients = clients->population, .payload = clients->index};
    if (status == FC_OK) status = copy_tree(c, &root, 2, err);
    free(c->used);
    c->used = NULL;
    c->data_set.run = NULL;
    return status;
}

/* Whether one of the first `count` steps has the data set as its own. */
static bool is_a_steps_own(const fc_run_record *run, size_t count, uint64_t data_nonce) {
    for (size_t i = 0; i < count; i++) {
        if (run->steps[i].data_nonce == data_nonce) return true;
    }
    return false;
}

fc_status fc_used_clients_visit(fc_queue *queue, const fc_run_entry *entry, fc_record_visitor visit,
                                void *context, fc_error *err) {
    const fc_run_record *run = &entry->run.record;
    copier c = {.run = &entry->run,
                .data_set = {.queue = queue, .topic = FC_TOPIC_CLIENTS},
                .visit = visit,
                .context = context};
    /* With a mended job or a retry, any other run may go on to cohorts that it never drew. */
    const bool needs_only_cohorts =
        fc_run_is_sampled(run) && fc_run_entry_state(entry) == FC_RUN_SUCCEEDED;
    fc_status status = FC_OK;
    if (run->data_nonce && !is_a_steps_own(run, run->step_count, run->data_nonce))
        status = copy_data_set(&c, run, needs_only_cohorts, err);
    for (size_t i = 0; status == FC_OK && i < run->step_count; i++) {
        const uint64_t nonce = run->steps[i].data_nonce;
        if (!nonce || is_a_steps_own(run, i, nonce)) continue;
        const fc_run_record view = fc_run_in_exchange(run, fc_exchange_of(run, 1, i), 0);
        status = copy_data_set(&c, &view, false, err);
    }
    fc_buffer_free(&c.scratch);
    fc_outbox_free(&c.chunks);
    return status;
}

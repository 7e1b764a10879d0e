#include "simulation/faulty_queue_world.h"

const char *fc_fault_name(fc_fault fault) {
    static const char *const names[FC_FAULT_COUNT] = {
        "repeat",    "delay",   "interleave",   "lost acknowledgement", "reassign", "zombie",
        "duplicate", "compact", "crash before", "crash after",          "outage",
    };
    return names[fault];
}

fc_world *fc_world_new(const fc_world_options *options) {
    fc_world *world = fc_alloc(1, sizeof *world);
    *world = (fc_world){.options = *options, .random = {options->seed}, .now_ms = 1000000};
    fc_world_options *filled = &world->options;
    if (!filled->partitions) filled->partitions = 3;
    if (!filled->max_delay_ms) filled->max_delay_ms = 1000;
    if (!filled->session_timeout_ms) filled->session_timeout_ms = 10000;
    if (!filled->transaction_timeout_ms) filled->transaction_timeout_ms = 60000;
    world->logs = fc_alloc(FC_TOPIC_COUNT * (size_t)filled->partitions, sizeof *world->logs);
    return world;
}

static void empty(fc_world *world) {
    for (size_t i = 0; i < FC_TOPIC_COUNT * (size_t)world->options.partitions; i++) {
        fc_sim_log *log = &world->logs[i];
        for (int64_t offset = 0; offset < fc_sim_log_end(log); offset++)
            free(FC_ITEMS(fc_sim_entry, &log->entries)[offset].record);
        fc_buffer_free(&log->entries);
        *log = (fc_sim_log){0};
    }
    for (size_t i = 0; i < FC_TOPIC_COUNT; i++)
        fc_buffer_free(&world->groups[i].members);
}

void fc_world_remake(fc_world *world) {
    empty(world);
    world->remakes++;
}

void fc_world_free(fc_world *world) {
    if (!world) return;
    empty(world);
    for (size_t i = 0; i < FC_ITEM_COUNT(void *, &world->owned); i++)
        free(FC_ITEMS(void *, &world->owned)[i]);
    fc_buffer_free(&world->owned);
    fc_buffer_free(&world->writers);
    free(world->logs);
    free(world);
}

int64_t fc_world_now_ms(const fc_world *world) {
    return world->now_ms;
}

void fc_world_advance(fc_world *world, int64_t duration_ms) {
    world->now_ms += duration_ms;
}

void fc_world_set_rate(fc_world *world, fc_fault fault, double rate) {
    world->options.rates[fault] = rate;
}

uint64_t fc_world_fault_count(const fc_world *world, fc_fault fault) {
    return world->fault_counts[fault];
}

uint64_t fc_world_version(const fc_world *world, fc_topic topic) {
    return world->versions[topic];
}

bool fc_world_has(fc_world *world, fc_topic topic, fc_place place) {
    const fc_sim_log *log = fc_sim_log_of(world, topic, place.partition);
    return place.offset < fc_sim_log_end(log) &&
           FC_ITEMS(fc_sim_entry, &log->entries)[place.offset].record;
}

const fc_record *fc_world_last_committed(fc_world *world, fc_bytes key) {
    const fc_sim_log *log = fc_sim_log_of(world, FC_TOPIC_RUNS, 0);
    for (int64_t offset = fc_sim_log_end(log); offset-- > 0;) {
        const fc_sim_entry *entry = &FC_ITEMS(fc_sim_entry, &log->entries)[offset];
        if (entry->record && fc_bytes_equal(entry->record->key, key) &&
            (!entry->transaction || entry->transaction->state == FC_SIM_COMMITTED))
            return entry->record;
    }
    return NULL;
}

void *fc_sim_alloc(fc_world *world, size_t size) {
    return *FC_PUSH(void *, &world->owned) = fc_alloc(1, size);
}

bool fc_sim_strikes(fc_world *world, fc_fault fault) {
    const double rate = world->options.rates[fault];
    if (rate <= 0 || (double)(fc_random_next(&world->random) >> 11) * 0x1p-53 >= rate) return false;
    world->fault_counts[fault]++;
    return true;
}

fc_status fc_sim_check_alive(const fc_sim_handle *handle, fc_error *err) {
    if (!fc_sim_is_cut_off(handle)) return FC_OK;
    return fc_fail(err, FC_ERR_UNAVAILABLE, "the process has crashed, or lost its queue");
}

bool fc_sim_wait(fc_sim_handle *handle, fc_topic topic, int64_t deadline_ms) {
    const fc_world_options *options = &handle->world->options;
    return handle->world->now_ms < deadline_ms && options->wait &&
           options->wait(options->context, &handle->base, topic) && !fc_sim_is_cut_off(handle);
}

const fc_record *fc_sim_next_visible(const fc_world *world, fc_sim_log *log, int64_t offset) {
    const fc_sim_entry *entries = FC_ITEMS(fc_sim_entry, &log->entries);
    for (; log->stable < fc_sim_log_end(log); log->stable++) {
        fc_sim_transaction *transaction = entries[log->stable].transaction;
        if (!transaction || transaction->state != FC_SIM_OPEN) continue;
        if (world->now_ms < transaction->deadline_ms) break;
        transaction->state = FC_SIM_ABORTED;
    }
    for (; offset < log->stable; offset++) {
        const fc_sim_entry *entry = &entries[offset];
        if (entry->record && (!entry->transaction || entry->transaction->state == FC_SIM_COMMITTED))
            return entry->record;
    }
    return NULL;
}

static fc_bytes copy_bytes(uint8_t **room, fc_bytes bytes) {
    if (bytes.size) memcpy(*room, bytes.data, bytes.size);
    *room += bytes.size;
    return (fc_bytes){*room - bytes.size, bytes.size};
}

fc_record *fc_sim_copy_record(const fc_record *record) {
    size_t size = sizeof *record + record->key.size + record->value.size;
    for (size_t i = 0; i < record->header_count; i++)
        size += sizeof(fc_header) + record->headers[i].name.size + record->headers[i].value.size;
    fc_record *copy = fc_realloc(NULL, 1, size);
    fc_header *headers = (fc_header *)(copy + 1);
    uint8_t *room = (uint8_t *)(headers + record->header_count);
    *copy = *record;
    copy->headers = headers;
    for (size_t i = 0; i < record->header_count; i++) {
        headers[i].name = copy_bytes(&room, record->headers[i].name);
        headers[i].value = copy_bytes(&room, record->headers[i].value);
    }
    copy->key = copy_bytes(&room, record->key);
    copy->value = copy_bytes(&room, record->value);
    return copy;
}

fc_record *fc_sim_copy_for_reader(const fc_sim_handle *reader, const fc_record *record) {
    const fc_world_options *options = &reader->world->options;
    fc_record *copy = fc_sim_copy_record(record);
    if (options->disguise && !reader->is_reliable) options->disguise(options->context, copy);
    return copy;
}

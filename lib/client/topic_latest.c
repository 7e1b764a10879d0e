#include "client/topic_latest.h"

#include "formats/grouping.h"
#include "formats/spool.h"

#include <inttypes.h>

/* Comes before each value in the temporary file. */
typedef struct stored_record {
    int64_t partition, offset;
    uint64_t size;
} stored_record;

typedef struct table {
    const char *name;
    fc_spool spool;
    fc_tape values;
    uint64_t records;
    uint64_t count;       /* Of the values, which are numbered from 1. */
    fc_grouping *by_key;  /* The number of each of a key's records; 0 for a tombstone. */
    fc_buffer key, value; /* Scratch. */
    uint8_t *is_latest;   /* A bit for each number. */
} table;

static fc_status store(void *context, const fc_record *record, fc_error *err) {
    table *self = context;
    if (!record->key.data)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s: partition %" PRId32 ", offset %" PRId64 ": the record has no key, so "
                       "it cannot be the latest of one; --clients-keep all reads every record",
                       self->name, record->partition, record->offset);
    const uint64_t number = record->value.data ? ++self->count : 0;
    if (number) {
        const stored_record head = {record->partition, record->offset, record->value.size};
        fc_tape_write(&self->spool, &self->values, &head, sizeof head);
        fc_tape_write(&self->spool, &self->values, record->value.data, record->value.size);
    }
    self->key.size = 0;
    fc_buffer_append(&self->key, &record->partition, sizeof record->partition);
    fc_buffer_append(&self->key, record->key.data, record->key.size);
    const fc_status status = fc_spool_status(&self->spool, err);
    if (status != FC_OK) return status;
    return fc_grouping_add(self->by_key, fc_buffer_bytes(&self->key), ++self->records,
                           (fc_bytes){(const uint8_t *)&number, sizeof number}, err);
}

static fc_status note_latest(void *context, const fc_group *group, fc_error *err) {
    const table *self = context;
    uint64_t number;
    (void)err;
    memcpy(&number, group->content.data + group->content.size - sizeof number, sizeof number);
    self->is_latest[number / 8] |= (uint8_t)(1U << (number % 8));
    return FC_OK;
}

static fc_status deliver(table *self, fc_user_record_visitor *visit, void *context, fc_error *err) {
    fc_status status = FC_OK;
    fc_tape_rewind(&self->spool, &self->values);
    for (uint64_t number = 1; status == FC_OK && number <= self->count; number++) {
        stored_record head;
        fc_tape_read(&self->spool, &self->values, &head, sizeof head);
        self->value.size = 0;
        if (self->spool.fault == FC_OK)
            fc_tape_read(&self->spool, &self->values, fc_buffer_extend(&self->value, head.size),
                         head.size);
        status = fc_spool_status(&self->spool, err);
        if (status != FC_OK || !(self->is_latest[number / 8] & (1U << (number % 8)))) continue;
        const fc_record record = {.partition = (int32_t)head.partition,
                                  .offset = head.offset,
                                  .value = fc_buffer_bytes(&self->value)};
        status = visit(context, &record, err);
    }
    return status;
}

fc_status fc_topic_read_latest(fc_user_topic *topic, const char *name, fc_pulse pulse,
                               fc_user_record_visitor *visit, void *context, fc_error *err) {
    table self = {.name = name,
                  .spool = {.block_bytes = 256 * FC_KIB, .pulse = pulse},
                  .by_key = fc_grouping_new((fc_grouping_options){.pulse = pulse})};
    fc_status status = fc_user_topic_read(topic, pulse, store, &self, err);
    if (status != FC_OK) goto done;
    self.is_latest = fc_alloc(self.count / 8 + 1, 1);
    status = fc_grouping_visit(self.by_key, note_latest, &self, err);
    if (status == FC_OK) status = deliver(&self, visit, context, err);
done:
    free(self.is_latest);
    fc_buffer_free(&self.key);
    fc_buffer_free(&self.value);
    fc_grouping_free(self.by_key);
    fc_tape_free(&self.values);
    fc_spool_free(&self.spool);
    return status;
}

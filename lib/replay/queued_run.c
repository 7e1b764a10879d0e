#include "replay/queued_run.h"

#include "base/text.h"

#include <inttypes.h>

static bool error_has(const fc_run_entry *entry, const char *words) {
    const fc_bytes error = entry->checkpoint.checkpoint.error;
    return fc_run_entry_state(entry) == FC_RUN_FAILED && error.size > 0 &&
           memmem(error.data, error.size, words, strlen(words));
}

/* The collector lists it last, and names it in the run's cause. */
const fc_client_failure *fc_run_fatal_failure(const fc_run_entry *entry) {
    const fc_checkpoint *last = &entry->checkpoint.checkpoint;
    if (last->failure_count == 0) return NULL;
    const fc_client_failure *failure = &last->failures[last->failure_count - 1];
    char *words = fc_format("client %s: ", fc_quote(failure->client_id).text);
    const bool is_named = error_has(entry, words);
    free(words);
    return is_named ? failure : NULL;
}

bool fc_run_failed_for_a_client(const fc_run_entry *entry) {
    return fc_run_fatal_failure(entry) || error_has(entry, "every client failed");
}

typedef struct search {
    uint64_t nonce;
    fc_message_kind kind;
    fc_buffer key;
    fc_message *found;
} search;

static bool check_record(void *context, const fc_record *record) {
    const search *s = context;
    if (!fc_bytes_equal(record->key, fc_buffer_bytes(&s->key))) return true;
    fc_message message = {0};
    fc_error foreign;
    if (fc_message_decode(record->value, &message, &foreign) == FC_OK && message.kind == s->kind &&
        (!message.nonce || message.nonce == s->nonce))
        fc_message_copy(&message, s->found);
    fc_message_free(&message);
    return s->found->kind == FC_MESSAGE_NONE;
}

fc_status fc_queued_find(const fc_rig *rig, fc_message_kind kind, int64_t exchange, int64_t shard,
                         fc_message *found, fc_error *err) {
    const fc_message *run = &rig->recording.entry.run;
    const fc_message identity = fc_message_of(kind, run->run, exchange, shard);
    const fc_topic topic = fc_rig_topic_of(kind);
    const int32_t partitions = fc_queue_partitions(rig->source, topic);
    /* Only the tasks of standing workers are dealt beyond the run's own partition. */
    const int32_t lanes = kind == FC_MESSAGE_TASK && !run->record.is_private ? partitions : 1;
    search s = {run->nonce, kind, .found = found};
    fc_message_key(&identity, &s.key);
    fc_message_free(found);
    fc_status status = FC_OK;
    for (int32_t lane = 0; status == FC_OK && !found->kind && lane < lanes; lane++) {
        fc_scan scan = {.topic = topic,
                        .partition = (int32_t)((run->record.home + lane) % partitions),
                        .reach = FC_SCAN_VISIBLE};
        status = fc_queue_scan(rig->source, &scan, check_record, &s, err);
    }
    fc_buffer_free(&s.key);
    return status;
}

fc_status fc_queued_fail_as_freed(const fc_rig *rig, int64_t exchange, fc_error *err) {
    const fc_run_entry *entry = &rig->recording.entry;
    const fc_run_record *run = &entry->run.record;
    const int64_t round = fc_exchange_round(run, exchange);
    if (run->keeps_rounds || !run->has_fold || exchange >= entry->checkpoint.round)
        return fc_fail(err, FC_ERR_GONE,
                       "the queue no longer has what round %" PRId64 " began with: gc has freed "
                       "it, or it was lost to the topic's retention",
                       round);
    return fc_fail(err, FC_ERR_GONE,
                   "what the client got in round %" PRId64 " has been freed, since the run went "
                   "on. To debug a client that is skipped, run the job with --keep, or without "
                   "--on-client-error skip",
                   round);
}

#include "client/topic_output.h"

#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"
#include "client/defaults.h"
#include "client/lifecycle.h"
#include "client/topic_status.h"
#include "formats/result_json.h"

#include <inttypes.h>
#include <stdio.h>

enum { BATCH_BYTES = 2 << 20, BATCH_RECORDS = 20000, PAUSE_MS = 100, FENCED_PAUSE_MS = 1000 };

/* Its key and then its value follow those of the record before. */
typedef struct record_size {
    size_t key, value;
} record_size;

struct fc_topic_output {
    fc_queue *queue;
    char *name;
    int64_t outage_ms;
    fc_user_topic *topic; /* NULL after a failure. */
    size_t most_record_bytes;

    const fc_run_entry *entry;
    fc_output_sink next;
    char nonce[17], key[FC_MAX_RUN_ID_BYTES + 18];
    fc_header headers[2];

    bool is_writer;         /* It has fenced the others, so that */
    fc_topic_status stored; /* this is what the status topic says. */
    int64_t outputs, seen;  /* The Results and the records that have been read. */
    fc_buffer text, sizes;  /* The last of those records, which are yet to be sent. */
    bool has_dropped;       /* Records that could not be sent. */
    bool is_complete;
};

static fc_status open_output(fc_queue *queue, const char *topic, fc_user_topic_use use,
                             int64_t outage_ms, fc_topic_output **out, fc_error *err) {
    fc_user_topic *opened;
    *out = NULL;
    const fc_status status = fc_user_topic_open(queue, topic, use, &opened, err);
    if (status != FC_OK) return fc_wrap(err, status, "--out");
    *out = fc_alloc(1, sizeof **out);
    **out =
        (fc_topic_output){.queue = queue,
                          .name = fc_strdup(topic),
                          .outage_ms = outage_ms,
                          .topic = opened,
                          .most_record_bytes = fc_user_topic_facts_of(opened).most_record_bytes};
    return FC_OK;
}

fc_status fc_topic_output_open(fc_queue *queue, const char *topic, fc_topic_output **out,
                               fc_error *err) {
    return open_output(queue, topic, FC_USER_TOPIC_CREATE, FC_DEFAULT_OUTAGE_MS, out, err);
}

fc_status fc_topic_output_open_existing(fc_queue *queue, const char *topic, fc_topic_output **out,
                                        fc_error *err) {
    return open_output(queue, topic, FC_USER_TOPIC_WRITE, 0, out, err);
}

void fc_topic_output_close(fc_topic_output *output) {
    if (!output) return;
    fc_user_topic_close(output->topic);
    fc_buffer_free(&output->text);
    fc_buffer_free(&output->sizes);
    free(output->name);
    free(output);
}

static fc_status watch_next(const fc_topic_output *self, fc_error *err) {
    return self->next.watch ? self->next.watch(self->next.context, self->entry, err) : FC_OK;
}

static bool goes_on(void *self) {
    fc_error ignored;
    return watch_next(self, &ignored) == FC_OK;
}

static int64_t first_unsent(const fc_topic_output *self) {
    return self->seen - (int64_t)FC_ITEM_COUNT(record_size, &self->sizes);
}

static fc_status report_remade(const fc_topic_output *self, fc_error *err) {
    return fc_fail(err, FC_ERR_GONE,
                   "the topic was deleted and made again; `fedcast results %s --out kafka:%s` "
                   "writes all results to the new one",
                   self->entry->run.run, self->name);
}

/* A producer would go on in the new topic, whose status would then count records that it lacks. */
static fc_status check_same_topic(const fc_topic_output *self, fc_error *err) {
    bool is_short = false;
    const fc_status status =
        self->stored.records > 0
            ? fc_user_topic_ends_before(self->topic, self->stored.last, &is_short, err)
            : FC_OK;
    return is_short ? report_remade(self, err) : status;
}

static fc_status read_stored(fc_topic_output *self, fc_bytes text, fc_error *err) {
    fc_status status = fc_wrap(err, fc_topic_status_read(text, &self->stored, err),
                               "the record %s in %s" FC_STATUS_TOPIC_SUFFIX, self->key, self->name);
    bool was_remade = false;
    if (status == FC_OK && self->stored.records > 0)
        status = fc_user_topic_was_remade(self->topic, self->stored.last, self->headers[1],
                                          &was_remade, err);
    if (was_remade) self->stored = (fc_topic_status){0};
    if (status != FC_OK || self->stored.records >= first_unsent(self)) return status;
    return report_remade(self, err);
}

static fc_status become_writer(fc_topic_output *self, fc_error *err) {
    fc_status status = FC_OK;
    if (!self->topic)
        status =
            fc_user_topic_open(self->queue, self->name, FC_USER_TOPIC_WRITE, &self->topic, err);
    if (status != FC_OK || self->is_writer) return status;

    char *writer = fc_format("out.%s.%s.%016" PRIx64, self->entry->run.run, self->nonce,
                             fc_digest(fc_bytes_of(self->name)));
    fc_buffer text = {0};
    status = fc_user_topic_take_over(self->topic, writer, fc_bytes_of(self->key),
                                     (fc_pulse){goes_on, self}, &text, err);
    if (status == FC_OK) status = read_stored(self, fc_buffer_bytes(&text), err);
    self->is_writer = status == FC_OK;
    fc_buffer_free(&text);
    free(writer);
    return status;
}

static void list_new_records(const fc_topic_output *self, fc_buffer *records) {
    const uint8_t *at = self->text.data;
    for (size_t i = 0; i < FC_ITEM_COUNT(record_size, &self->sizes); i++) {
        const record_size size = FC_ITEMS(record_size, &self->sizes)[i];
        if (first_unsent(self) + (int64_t)i >= self->stored.records)
            *FC_PUSH(fc_record, records) = (fc_record){.key = {at, size.key},
                                                       .value = {at + size.key, size.value},
                                                       .headers = self->headers,
                                                       .header_count = FC_COUNT_OF(self->headers)};
        at += size.key + size.value;
    }
}

static bool has_rounds_to_come(const fc_topic_output *self) {
    const fc_run_entry *entry = self->entry;
    return entry->run.record.has_fold && !entry->checkpoint.checkpoint.is_stopped &&
           fc_run_entry_last_round(entry) - entry->run.record.rounds_before > self->stored.records;
}

/* An ending stands until there are more records, as after a retry, or another ending. Success gives
 * way only to an extension, and a copier that has not heard of one must not restore it. */
static bool is_news(const fc_topic_output *self, fc_run_state state) {
    if (self->seen > self->stored.records || self->stored.state == FC_RUN_PENDING) return true;
    if (self->stored.state == FC_RUN_SUCCEEDED) return has_rounds_to_come(self);
    if (state == FC_RUN_SUCCEEDED && self->seen < self->stored.records) return false;
    return state != FC_RUN_RUNNING && (state != self->stored.state || state == FC_RUN_FAILED);
}

static fc_status commit_once(fc_topic_output *self, fc_run_state state, const char *error,
                             fc_error *err) {
    fc_status status = become_writer(self, err);
    if (status != FC_OK || !is_news(self, state)) return status;
    status = check_same_topic(self, err);
    if (status != FC_OK) return status;

    fc_buffer records = {0}, text = {0};
    fc_topic_status next = {state, FC_MAX(self->seen, self->stored.records), self->stored.last};
    list_new_records(self, &records);
    status = fc_user_topic_send(self->topic, FC_ITEMS(fc_record, &records),
                                FC_ITEM_COUNT(fc_record, &records), &next.last, err);
    if (status != FC_OK) goto done;
    fc_topic_status_write(&next, self->entry->run.run, self->nonce, error, &text);
    status = fc_user_topic_commit(self->topic, fc_bytes_of(self->key), fc_buffer_bytes(&text), err);
    if (status == FC_OK) self->stored = next;
done:
    fc_buffer_free(&records);
    fc_buffer_free(&text);
    return status;
}

static bool passes(fc_status status) {
    return status == FC_ERR_UNAVAILABLE || status == FC_ERR_FENCED;
}

/* Opening again would fence a rival in turn, so it first gets time to write. */
static fc_status pause_after(const fc_topic_output *self, fc_status failure, fc_error *err) {
    const int64_t rival_ms = FENCED_PAUSE_MS + (int64_t)(fc_random_nonce() % FENCED_PAUSE_MS);
    fc_status status = FC_OK;
    for (int64_t left_ms = failure == FC_ERR_FENCED ? rival_ms : PAUSE_MS;
         status == FC_OK && left_ms > 0; left_ms -= PAUSE_MS) {
        fc_sleep_ms(PAUSE_MS);
        status = watch_next(self, err);
    }
    return status;
}

/* Sends the records in hand with this state. They are dropped in any case. */
static fc_status commit(fc_topic_output *self, fc_run_state state, const char *error,
                        fc_error *err) {
    const int64_t began_ms = fc_monotonic_ms();
    fc_status status;
    while ((status = commit_once(self, state, error, err)) != FC_OK) {
        fc_user_topic_close(self->topic);
        self->topic = NULL;
        self->is_writer = false;
        if (!passes(status) || fc_monotonic_ms() - began_ms >= self->outage_ms) break;
        status = pause_after(self, status, err);
        if (status != FC_OK) break;
    }
    if (status != FC_OK && self->sizes.size > 0) {
        self->seen = first_unsent(self);
        self->has_dropped = true;
    }
    self->text.size = self->sizes.size = 0;
    /* The options were right when the run began. */
    return fc_wrap(err, status == FC_ERR_INPUT ? FC_ERR_GONE : status, "--out kafka:%s",
                   self->name);
}

static fc_status refuse_large(fc_topic_output *self, const fc_result_entry *entry, size_t size,
                              fc_error *err) {
    const fc_status status = commit(self, FC_RUN_RUNNING, NULL, err);
    if (status != FC_OK) return status;
    return fc_fail(
        err, FC_ERR_SYSTEM,
        "--out kafka:%s: the record of %s %s has %zu bytes, and the topic takes %zu: "
        "raise its max.message.bytes, and go on with `fedcast results %s --out kafka:%s`",
        self->name, self->entry->run.record.has_fold ? "round" : "client",
        fc_quote(entry->label).text, size, self->most_record_bytes, self->entry->run.run,
        self->name);
}

static fc_status add(fc_topic_output *self, const fc_result_entry *entry, fc_error *err) {
    if (self->seen < self->stored.records && self->sizes.size == 0) {
        self->seen++;
        return FC_OK;
    }
    const size_t start = self->text.size;
    fc_buffer_append(&self->text, entry->label.data, entry->label.size);
    fc_result_entry_write_json(entry, self->entry->run.record.has_fold, &self->text);
    size_t size = self->text.size - start;
    const record_size sizes = {entry->label.size, size - entry->label.size};
    for (size_t i = 0; i < FC_COUNT_OF(self->headers); i++)
        size += self->headers[i].name.size + self->headers[i].value.size;
    if (size > self->most_record_bytes) return refuse_large(self, entry, size, err);

    *FC_PUSH(record_size, &self->sizes) = sizes;
    self->seen++;
    const bool is_full =
        self->text.size >= BATCH_BYTES || FC_ITEM_COUNT(record_size, &self->sizes) >= BATCH_RECORDS;
    return is_full ? commit(self, FC_RUN_RUNNING, NULL, err) : FC_OK;
}

static fc_status add_clients(fc_topic_output *self, const fc_results *results, fc_error *err) {
    const fc_failures *failures = &results->failures;
    fc_status status = FC_OK;
    for (size_t i = 0, failed = 0; status == FC_OK && i < results->ids->rows; i++) {
        fc_result_entry entry = {fc_column_text(results->ids, i), results->values,
                                 .row = i - failed};
        if (failed < failures->count && fc_failures_position(failures, failed) == i)
            entry.error = fc_failures_cause(failures, failed++);
        status = add(self, &entry, err);
    }
    return status;
}

static fc_status add_round(fc_topic_output *self, int64_t round, const fc_results *results,
                           fc_error *err) {
    if (results->ids->rows > 0) return FC_OK; /* Its skipped clients, which have no line. */
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, round);
    return add(
        self, &(fc_result_entry){fc_bytes_of(number), results->values, .epsilon = results->epsilon},
        err);
}

static fc_status take(void *context, int64_t round, const fc_results *results, fc_error *err) {
    fc_topic_output *self = context;
    fc_status status = self->is_writer ? FC_OK : commit(self, FC_RUN_RUNNING, NULL, err);
    if (status != FC_OK) return status;
    status = self->entry->run.record.has_fold ? add_round(self, round, results, err)
                                              : add_clients(self, results, err);
    if (status != FC_OK) return status;
    self->outputs++;
    return self->next.take ? self->next.take(self->next.context, round, results, err) : FC_OK;
}

/* A transaction begins and ends within one call, so that waiting for the run never keeps one open.
 */
static fc_status watch(void *context, const fc_run_entry *entry, fc_error *err) {
    fc_topic_output *self = context;
    (void)entry;
    const fc_status status = commit(self, FC_RUN_RUNNING, NULL, err);
    return status == FC_OK ? watch_next(self, err) : status;
}

fc_output_sink fc_topic_output_sink(fc_topic_output *output, const fc_run_entry *entry,
                                    const fc_output_sink *next) {
    /* A run of version 1 has no nonce. */
    const uint64_t nonce =
        entry->run.nonce ? entry->run.nonce : (uint64_t)entry->run.record.created_ms;
    output->entry = entry;
    output->next = *next;
    snprintf(output->nonce, sizeof output->nonce, "%016" PRIx64, nonce);
    snprintf(output->key, sizeof output->key, "%s/%s", entry->run.run, output->nonce);
    output->headers[0] = (fc_header){fc_bytes_of("fedcast.run"), fc_bytes_of(entry->run.run)};
    output->headers[1] = (fc_header){fc_bytes_of("fedcast.nonce"), fc_bytes_of(output->nonce)};
    return (fc_output_sink){take, watch, output};
}

bool fc_topic_output_has_caught_up(const fc_topic_output *output) {
    return output->is_writer && output->seen >= output->stored.records;
}

static fc_status commit_ending(fc_topic_output *self, fc_error *err) {
    const fc_run_state state = fc_run_entry_state(self->entry);
    const fc_bytes cause = self->entry->checkpoint.checkpoint.error;
    fc_error text = {0};
    if (cause.size) fc_error_set(&text, "%.*s", (int)cause.size, (const char *)cause.data);
    const fc_status status = commit(self, state, state == FC_RUN_FAILED ? text.message : NULL, err);
    self->is_complete = status == FC_OK;
    return status;
}

/* Standing workers need not look at the run again, and gc may free it. If this is lost they find
 * nothing left to write. */
static void mark_delivered(const fc_topic_output *self) {
    fc_error ignored;
    if (fc_run_entry_awaits_delivery(self->entry) &&
        fc_bytes_equal(self->entry->run.record.out_topic, fc_bytes_of(self->name)))
        fc_run_mark_delivery(self->queue, self->entry, true, "", &ignored);
}

fc_status fc_topic_output_finish(fc_topic_output *output, fc_status status, fc_error *err) {
    const fc_run_entry *entry = output->entry;
    fc_error second;
    if (fc_run_entry_has_ended(entry) && output->outputs >= entry->checkpoint.checkpoint.outputs &&
        !output->has_dropped) {
        const fc_status written = commit_ending(output, &second);
        if (written == FC_OK) {
            mark_delivered(output);
            return status;
        }
        *err = second;
        return written;
    }
    output->outage_ms = 0;
    if (status == FC_ERR_STOPPED && fc_run_entry_state(entry) == FC_RUN_CANCELLED)
        commit(output, FC_RUN_CANCELLED, NULL, &second);
    else if (status != FC_ERR_STOPPED && !passes(status))
        commit(output, FC_RUN_FAILED, err->message, &second);
    return status;
}

bool fc_topic_output_is_complete(const fc_topic_output *output) {
    return output->is_complete;
}

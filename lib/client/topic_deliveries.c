#include "client/topic_deliveries.h"

#include "base/thread.h"
#include "client/lifecycle.h"
#include "client/topic_output.h"
#include "store/collector.h"

enum {
    MOST_AT_ONCE = 16,
    TURN_MS = 10000, /* While other runs wait for a thread. */
    FIRST_REST_MS = 1000,
    LONGEST_REST_MS = 60000,
};

typedef struct delivery {
    fc_topic_deliveries *all;
    char run[FC_MAX_RUN_ID_BYTES + 1];
    uint64_t nonce;
    atomic_bool is_unwanted;

    /* The hook's. */
    fc_errand errand;
    bool is_running;
    int64_t due_ms, rest_ms;

    /* The errand's. */
    fc_topic_output *output;
    int64_t caught_up_ms;
    bool has_worked, has_yielded;
} delivery;

struct fc_topic_deliveries {
    fc_queue *queue;
    fc_log log;
    fc_buffer list; /* delivery * */
    atomic_bool are_others_waiting;
};

static size_t count_of(const fc_topic_deliveries *all) {
    return FC_ITEM_COUNT(delivery *, &all->list);
}

static delivery *item_of(const fc_topic_deliveries *all, size_t index) {
    return FC_ITEMS(delivery *, &all->list)[index];
}

static fc_status watch(void *context, const fc_run_entry *entry, fc_error *err) {
    delivery *self = context;
    if (!self->caught_up_ms && fc_topic_output_has_caught_up(self->output))
        self->caught_up_ms = fc_monotonic_ms();
    const bool had_worked = self->has_worked;
    self->has_worked = self->caught_up_ms && fc_monotonic_ms() - self->caught_up_ms > TURN_MS;
    fc_error ignored;
    if (self->has_worked && !had_worked && entry->delivery.mark.cause.size > 0)
        fc_run_mark_delivery(self->all->queue, entry, false, "", &ignored);
    self->has_yielded |= self->is_unwanted || (self->has_worked && self->all->are_others_waiting);
    return self->has_yielded ? fc_fail(err, FC_ERR_STOPPED, "left for later") : FC_OK;
}

/* It creates no topic, so that whoever can submit a run cannot thereby write wherever the worker
 * may: only to a topic that has a status topic. */
static fc_status copy(delivery *self, fc_board *board, const fc_run_entry *entry, fc_error *err) {
    const fc_bytes name = entry->run.record.out_topic;
    char *topic = fc_strndup((const char *)name.data, name.size);
    fc_job *job = NULL;
    fc_status status = fc_run_load_job(board->queue, entry, &job, err);
    if (status != FC_OK) goto done;
    status = fc_topic_output_open_existing(board->queue, topic, &self->output, err);
    if (status != FC_OK) goto done;

    const fc_output_sink sink = fc_topic_output_sink(
        self->output, entry, &(fc_output_sink){.watch = watch, .context = self});
    status = fc_follow_run(board, entry, job, &sink, err);
    if (!self->has_yielded) status = fc_topic_output_finish(self->output, status, err);
    if (fc_topic_output_is_complete(self->output)) status = FC_OK;
done:
    fc_topic_output_close(self->output);
    self->output = NULL;
    fc_job_free(job);
    free(topic);
    return status;
}

static void report(const delivery *self, const fc_run_entry *entry, const char *cause) {
    fc_error text;
    if (fc_bytes_equal(entry->delivery.mark.cause, fc_bytes_of(cause))) return;
    fc_run_mark_delivery(self->all->queue, entry, false, cause, &text);
    fc_error_set(&text, "its results are held: %s", cause);
    fc_log_text(fc_log_about(self->all->log, "collect", self->run), FC_LOG_WARNING, text.message);
}

static fc_status deliver(void *context, fc_error *err) {
    delivery *self = context;
    fc_board board = {.queue = self->all->queue};
    const fc_run_entry *entry = NULL;
    self->caught_up_ms = 0;
    self->has_worked = self->has_yielded = false;
    fc_status status = fc_board_require(&board, self->run, &entry, err);
    if (entry && entry->run.nonce == self->nonce && fc_run_entry_awaits_delivery(entry)) {
        if (status == FC_OK) status = copy(self, &board, entry, err);
        if (status != FC_OK && status != FC_ERR_STOPPED && status != FC_ERR_FENCED)
            report(self, entry, err->message);
    }
    fc_board_free(&board);
    return status;
}

static bool is_ours(const fc_topic_deliveries *all, const fc_board *board,
                    const fc_run_entry *entry, const bool *owned) {
    if (!entry || !fc_run_entry_awaits_delivery(entry) ||
        fc_run_entry_state(entry) == FC_RUN_PENDING ||
        fc_board_is_too_new(board, fc_bytes_of(entry->run.run)))
        return false;
    const int32_t partition = fc_collector_partition(all->queue, entry);
    return partition < fc_queue_partitions(all->queue, FC_TOPIC_PARTIALS) && owned[partition];
}

static void add_if_new(fc_topic_deliveries *all, const fc_run_entry *entry) {
    for (size_t i = 0; i < count_of(all); i++)
        if (strcmp(item_of(all, i)->run, entry->run.run) == 0) return;
    delivery *added = fc_alloc(1, sizeof *added);
    added->all = all;
    added->nonce = entry->run.nonce;
    added->due_ms = fc_monotonic_ms();
    memcpy(added->run, entry->run.run, sizeof added->run);
    *FC_PUSH(delivery *, &all->list) = added;
}

/* Even success is followed by a rest, in which the board hears of it. */
static void collect_if_ended(delivery *self) {
    if (!self->is_running || !fc_errand_ends_within(&self->errand, 0)) return;
    fc_error ignored;
    const fc_status status = fc_errand_wait(&self->errand, &ignored);
    const bool is_stuck = status != FC_OK && status != FC_ERR_STOPPED && !self->has_worked;
    self->rest_ms =
        FC_MIN(FC_MAX(is_stuck ? 2 * self->rest_ms : 0, FIRST_REST_MS), LONGEST_REST_MS);
    self->due_ms = fc_monotonic_ms() + self->rest_ms;
    self->is_running = false;
}

static delivery *longest_due(const fc_topic_deliveries *all) {
    delivery *first = NULL;
    for (size_t i = 0; i < count_of(all); i++) {
        delivery *each = item_of(all, i);
        if (!each->is_running && (!first || each->due_ms < first->due_ms)) first = each;
    }
    return first && first->due_ms <= fc_monotonic_ms() ? first : NULL;
}

void fc_topic_deliveries_tend(void *deliveries, const fc_board *board, const bool *owned) {
    fc_topic_deliveries *all = deliveries;
    size_t running = 0;
    for (size_t i = count_of(all); i-- > 0;) {
        delivery *each = item_of(all, i);
        const fc_run_entry *entry = fc_board_find(board, fc_bytes_of(each->run));
        if (!is_ours(all, board, entry, owned) || entry->run.nonce != each->nonce)
            each->is_unwanted = true;
        collect_if_ended(each);
        running += each->is_running;
        if (each->is_running || !each->is_unwanted) continue;
        FC_REMOVE(delivery *, &all->list, i);
        free(each);
    }
    for (size_t i = 0; i < fc_board_count(board); i++) {
        const fc_run_entry *entry = fc_board_entry(board, i);
        if (is_ours(all, board, entry, owned)) add_if_new(all, entry);
    }
    for (delivery *next; running < MOST_AT_ONCE && (next = longest_due(all)); running++) {
        next->is_running = true;
        fc_errand_start(&next->errand, deliver, next);
    }
    all->are_others_waiting = longest_due(all) != NULL;
}

fc_topic_deliveries *fc_topic_deliveries_new(fc_queue *queue, fc_log log) {
    fc_topic_deliveries *all = fc_alloc(1, sizeof *all);
    all->queue = queue;
    all->log = log;
    return all;
}

void fc_topic_deliveries_free(fc_topic_deliveries *deliveries) {
    if (!deliveries) return;
    for (size_t i = 0; i < count_of(deliveries); i++)
        item_of(deliveries, i)->is_unwanted = true;
    for (size_t i = 0; i < count_of(deliveries); i++) {
        fc_error ignored;
        fc_errand_wait(&item_of(deliveries, i)->errand, &ignored);
        free(item_of(deliveries, i));
    }
    fc_buffer_free(&deliveries->list);
    free(deliveries);
}

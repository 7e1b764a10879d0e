#include "replay/lone_client.h"

fc_id_reader fc_id_reader_new(fc_rig *rig, size_t step) {
    const fc_shelf shelf = {.queue = &rig->queue, .topic = FC_TOPIC_CLIENTS, .run = rig->run.run};
    const fc_type *type = rig->recorded_job->steps[step].data_type;
    const fc_run_record run =
        fc_run_in_exchange(&rig->run.record, fc_exchange_of(&rig->run.record, 1, step), 0);
    return (fc_id_reader){run, fc_page_reader_new(&shelf, &run, type), fc_column_new_texts(),
                          fc_column_new(type)};
}

void fc_id_reader_free(fc_id_reader *reader) {
    fc_column_free(reader->data);
    fc_column_free(reader->ids);
    fc_page_reader_free(reader->pages);
}

static fc_status read_ids(fc_id_reader *reader, int64_t position, size_t count, fc_error *err) {
    fc_column_truncate(reader->ids, 0);
    fc_column_truncate(reader->data, 0);
    return fc_page_reader_read(reader->pages, position, count, reader->ids, reader->data, err);
}

fc_status fc_id_reader_read(fc_id_reader *reader, int64_t position, fc_bytes *id, fc_error *err) {
    const fc_status status = read_ids(reader, position, 1, err);
    if (status == FC_OK) *id = fc_column_text(reader->ids, 0);
    return status;
}

static fc_status find_between(fc_id_reader *reader, fc_bytes id, int64_t first, int64_t end,
                              int64_t *position, fc_error *err) {
    /* A recording leaves out those of a data set's pages that no cohort touched. */
    const bool may_lack_pages = reader->run.data_name.size && !reader->run.data_nonce;
    for (int64_t at = first, page_end; *position < 0 && at < end; at = page_end) {
        fc_status status = fc_page_reader_find_end(reader->pages, at, &page_end, err);
        if (status != FC_OK) return status;
        status = read_ids(reader, at, SIZE_MAX, err);
        if (status != FC_OK && !(status == FC_ERR_GONE && may_lack_pages)) return status;
        for (size_t i = 0; i < reader->ids->rows; i++) {
            if (fc_bytes_equal(fc_column_text(reader->ids, i), id)) *position = at + (int64_t)i;
        }
    }
    return FC_OK;
}

fc_status fc_id_reader_find(fc_id_reader *reader, fc_bytes id, int64_t from, int64_t *position,
                            fc_error *err) {
    const int64_t population = reader->run.population;
    *position = -1;
    const fc_status status = find_between(reader, id, from, population, position, err);
    if (status != FC_OK) return status;
    return find_between(reader, id, 0, FC_MIN(from, population), position, err);
}

fc_status fc_finding_read(fc_finding *finding, fc_rig *rig, fc_side side, fc_bytes id,
                          fc_error *err) {
    finding->outcomes = fc_outcomes_new(rig, side, &finding->partial);
    while (fc_outcomes_next(&finding->outcomes, &finding->outcome, err)) {
        if (fc_bytes_equal(finding->outcome.client_id, id)) return FC_OK;
    }
    finding->outcome = (fc_outcome_view){0};
    /* A private step has no parts, and names its failures in this list alone. */
    const fc_partial *partial = &finding->partial.partial;
    for (size_t i = 0; finding->outcomes.status == FC_OK && i < partial->failure_count; i++) {
        if (!fc_bytes_equal(partial->failures[i].client_id, id)) continue;
        const fc_bytes cause = partial->failures[i].cause;
        fc_buffer_append(&finding->cause, cause.data, cause.size);
        finding->outcome.error = fc_buffer_text(&finding->cause);
    }
    return finding->outcomes.status;
}

void fc_finding_free(fc_finding *finding) {
    fc_outcomes_free(&finding->outcomes);
    fc_message_free(&finding->partial);
    fc_buffer_free(&finding->cause);
}

static void show(const fc_lone_client *c, const char *name, const fc_column *values, size_t row) {
    const fc_client_value value = {c->id, fc_exchange_round(&c->rig->run.record, c->exchange), name,
                                   values, row};
    if (c->options->show) c->options->show(c->options->context, &value);
}

static void show_argument(const fc_lone_client *c, const char *name, const fc_argument *argument) {
    show(c, name, argument->column, argument->first);
}

static void show_text(const fc_lone_client *c, const char *name, const char *words) {
    fc_column *text = fc_column_new_texts();
    fc_column_add_text(text, fc_bytes_of(words));
    fc_column_end_row(text);
    show(c, name, text, 0);
    fc_column_free(text);
}

/* Stands around one of the client's computations. Inputs are shown before the call, which may well
 * be the end of the process. */
typedef struct tap {
    fc_computation base;
    fc_computation *inner;
    fc_lone_client *client;
    bool gives_keys;
} tap;

static void show_inputs(const tap *self, const fc_step *step, const fc_calls *calls) {
    fc_lone_client *c = self->client;
    if (!c->has_shown_inputs) {
        if (step->name) show_text(c, "step", step->name);
        show_argument(c, "context", &calls->arguments[step->context_index]);
        show_argument(c, "data", &calls->arguments[step->data_index]);
        c->has_shown_inputs = true;
    }
    if (step->select && !self->gives_keys) show_argument(c, "selected", &calls->arguments[2]);
    if (step->own_type && self->gives_keys == fc_step_keys_take_own(step))
        show_argument(c, fc_step_takes_kept(step) ? "kept" : "client_state",
                      &calls->arguments[calls->argument_count - 1]);
}

static void show_result(const tap *self, const fc_step *step, const fc_column *results,
                        size_t row) {
    if (self->gives_keys || !fc_step_gives_own(step)) {
        show(self->client, self->gives_keys ? "keys" : "result", results, row);
        return;
    }
    show(self->client, "result", &results->children[0], row);
    show(self->client, step->keeps ? "keeps" : "new_client_state", &results->children[1], row);
}

static fc_status map_tapped(fc_computation *base, const fc_calls *calls, fc_column *results,
                            fc_failures *failures, size_t *done, fc_error *err) {
    const tap *self = (const tap *)base;
    const fc_step *step = fc_rig_step(self->client->rig, FC_REPLAYED, self->client->exchange);
    show_inputs(self, step, calls);
    const size_t row = results->rows;
    const fc_status status = fc_computation_map(self->inner, calls, results, failures, done, err);
    if (status == FC_OK && results->rows > row) show_result(self, step, results, row);
    return status;
}

static void close_tapped(fc_computation *base) {
    fc_computation_close(((tap *)base)->inner);
    free(base);
}

static fc_computation *add_tap(void *context, const fc_computation_spec *spec,
                               fc_computation *opened) {
    fc_lone_client *c = context;
    fc_computation_spec *const *parts = fc_rig_step(c->rig, FC_REPLAYED, c->exchange)->parts;
    if (spec != parts[FC_PART_CLIENT] && spec != parts[FC_PART_CLIENT_KEYS]) return opened;
    tap *made = fc_alloc(1, sizeof *made);
    *made = (tap){
        {.map = map_tapped, .close = close_tapped}, opened, c, spec == parts[FC_PART_CLIENT_KEYS]};
    return &made->base;
}

fc_status fc_lone_client_start(fc_lone_client *client, bool calls_select_fn, fc_error *err) {
    fc_rig *rig = client->rig;
    fc_run_record *run = &rig->run.record;
    fc_step_record *step = &rig->steps[fc_exchange_step(run, client->exchange)];
    *run = fc_run_in_exchange(run, client->exchange, 0);
    run->cohort = run->shard_size = step->shard_size = 1;
    run->cohorts = step->index = (fc_payload){0};
    run->sample_rate = 0;
    if (!client->options->isolates) {
        /* A person may be stepping through it. */
        run->client_timeout_ms = run->server_timeout_ms = 0;
        rig->policy.in_process = true;
    }
    rig->policy.wrap = add_tap;
    rig->policy.wrap_context = client;
    return fc_rig_start(rig, calls_select_fn, err);
}

fc_status fc_lone_client_compute(fc_lone_client *client, const fc_task *shared,
                                 fc_finding *replayed, fc_error *err) {
    fc_rig *rig = client->rig;
    fc_message task = fc_message_of(FC_MESSAGE_TASK, rig->run.run, client->exchange, 0);
    task.task = *shared;
    task.task.cohort = 0;
    task.task.members = &client->position;
    task.task.member_count = rig->run.record.population > 1 ? 1 : 0;
    fc_status status =
        fc_rig_ask(rig, FC_STAGE_MAP, &task, FC_MESSAGE_PARTIAL, &replayed->partial, err);
    if (status == FC_OK) status = fc_finding_read(replayed, rig, FC_REPLAYED, client->id, err);
    if (status == FC_OK && replayed->outcome.error)
        show_text(client, "error", replayed->outcome.error);
    return status;
}

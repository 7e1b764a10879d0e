/* Compares two runs exchange by exchange, as far as both have come, and then their endings. */
#include "replay/compare.h"

#include "job/privacy.h"
#include "replay/links.h"
#include "values/column_codec.h"

typedef struct comparison {
    fc_rig *rig;
    fc_report *report;
    const fc_message *last[FC_SIDE_COUNT]; /* Checkpoints. */
    fc_outcomes outcomes[FC_SIDE_COUNT];
    bool has_stopped_apart;
} comparison;

int64_t fc_counted_shards(fc_rig *rig, fc_side side, const fc_message *checkpoint) {
    const fc_run_record *run = &rig->run.record;
    int64_t shards = checkpoint->checkpoint.next_shard;
    for (int64_t exchange = fc_run_first_exchange(run); exchange < checkpoint->round;
         exchange = fc_exchange_after(run, exchange))
        shards += fc_rig_shard_count(rig, side, exchange);
    return shards;
}

typedef struct log_filer {
    fc_archive *archive;
    fc_side side;
    fc_buffer encoded;
} log_filer;

static fc_status file_link(void *context, int64_t exchange, const fc_message *link, fc_error *err) {
    log_filer *f = context;
    const fc_bytes serial = {(const uint8_t *)&link->changes.serial, sizeof link->changes.serial};
    f->encoded.size = 0;
    fc_message_encode(link, &f->encoded);
    fc_archive_add(f->archive, (fc_section){f->side, FC_SECTION_LINKS}, exchange, serial,
                   fc_buffer_bytes(&f->encoded));
    return fc_archive_status(f->archive, err);
}

static fc_bytes key_of_round(const int64_t *round) {
    return (fc_bytes){(const uint8_t *)round, sizeof *round};
}

static fc_status file_saved_states(comparison *c, fc_side side, fc_error *err) {
    fc_message entry = {0};
    fc_buffer bytes = {0};
    fc_status status = FC_OK;
    for (fc_payload at = c->last[side]->checkpoint.saved_states; at.is_stored;
         at = entry.saved_state.previous) {
        status = fc_rig_load(c->rig, &at, &bytes, err);
        if (status == FC_OK) status = fc_message_decode(fc_buffer_bytes(&bytes), &entry, err);
        if (status != FC_OK || entry.kind != FC_MESSAGE_SAVEDSTATE) break;
        fc_archive_add(c->rig->archive, (fc_section){side, FC_SECTION_SAVED_STATES}, 0,
                       key_of_round(&entry.round), fc_buffer_bytes(&bytes));
    }
    fc_message_free(&entry);
    fc_buffer_free(&bytes);
    return status;
}

/* Both logs lead backwards from the checkpoint, and are compared forwards. */
static fc_status file_logs(comparison *c, fc_side side, fc_error *err) {
    log_filer f = {c->rig->archive, side, {0}};
    const fc_status status =
        fc_links_visit(c->rig, &c->last[side]->checkpoint.changes, file_link, &f, err);
    fc_buffer_free(&f.encoded);
    return status == FC_OK ? file_saved_states(c, side, err) : status;
}

/* Adds the pages that a side linked in the exchange to *digest or, without one, files their rows.
 */
static fc_status read_links(comparison *c, fc_side side, int64_t exchange, uint64_t *digest,
                            fc_error *err) {
    fc_message link = {0};
    const fc_changes *changes = &link.changes;
    fc_item item = {.rank = exchange};
    fc_status status = FC_OK;
    while (status == FC_OK &&
           fc_archive_next(c->rig->archive, (fc_section){side, FC_SECTION_LINKS}, &item) &&
           item.rank == exchange) {
        status = fc_message_decode(fc_buffer_bytes(&item.value), &link, err);
        if (status != FC_OK) break;
        if (digest)
            *digest += fc_digest_changed_pages(changes->pages, changes->page_count);
        else
            status = fc_file_changed_rows(c->rig, side, changes->pages, changes->page_count, err);
    }
    fc_message_free(&link);
    fc_item_free(&item);
    return status;
}

static fc_status compare_changes(comparison *c, int64_t exchange, fc_error *err) {
    uint64_t digests[FC_SIDE_COUNT] = {0};
    fc_status status = FC_OK;
    for (fc_side side = 0; status == FC_OK && side < FC_SIDE_COUNT; side++)
        status = read_links(c, side, exchange, &digests[side], err);
    if (digests[FC_RECORDED] == digests[FC_REPLAYED]) return status;
    for (fc_side side = 0; status == FC_OK && side < FC_SIDE_COUNT; side++)
        status = read_links(c, side, exchange, NULL, err);
    if (status != FC_OK) return status;
    return fc_compare_changed_rows(c->rig, exchange, NULL, c->report, err);
}

/* Only as far as both sides have tasks, which a replay of the collector alone has not. */
static void compare_cohorts(comparison *c, int64_t exchange) {
    const int64_t before = c->report->differences;
    fc_message tasks[FC_SIDE_COUNT] = {0};
    bool has_both = fc_run_is_sampled(&c->rig->run.record);
    for (int64_t shard = 0; has_both && c->report->differences == before; shard++) {
        for (fc_side side = 0; has_both && side < FC_SIDE_COUNT; side++)
            has_both = fc_rig_find_at(c->rig, side, FC_MESSAGE_TASK, exchange, shard, &tasks[side]);
        if (has_both) fc_compare_members(c->rig, tasks, c->report);
    }
    fc_message_free(&tasks[FC_RECORDED]);
    fc_message_free(&tasks[FC_REPLAYED]);
}

/* The output lists a round's skipped clients in order, but only the shards say in which step. */
static void compare_skipped_in_step(comparison *c, int64_t exchange, fc_error *err) {
    int64_t counts[FC_SIDE_COUNT] = {0};
    fc_message partial = {0};
    const bool skips = fc_run_in_exchange(&c->rig->run.record, exchange, 0).skips_failures;
    for (fc_side side = 0; skips && side < FC_SIDE_COUNT; side++) {
        if (fc_step_privacy(fc_rig_step(c->rig, side, exchange))) continue; /* It lists none. */
        for (int64_t shard = 0;
             fc_rig_find_at(c->rig, side, FC_MESSAGE_PARTIAL, exchange, shard, &partial); shard++)
            counts[side] += partial.partial.clients_failed;
    }
    fc_message_free(&partial);
    fc_outcome_view none[FC_SIDE_COUNT];
    fc_compare_skipped(c->outcomes, exchange, counts, none, c->report, err);
}

/* `values` has NULL for a side on which the step gave none. */
static void compare_output(comparison *c, int64_t exchange, const fc_column *const *values) {
    const fc_site site = fc_site_in(c->rig, exchange, NULL, "output");
    const fc_outcome_view views[] = {{.values = values[FC_RECORDED]},
                                     {.values = values[FC_REPLAYED]}};
    const fc_side side = values[FC_RECORDED] ? FC_RECORDED : FC_REPLAYED;
    if (values[FC_RECORDED] && values[FC_REPLAYED])
        fc_report_outcomes(c->report, site, &views[FC_RECORDED], &views[FC_REPLAYED]);
    else if (values[side])
        fc_report_lone(c->report, site, side, &views[side], "no output");
}

static void compare_outputs(comparison *c, int64_t round, const fc_outcome_view *outputs) {
    const fc_job *job = c->rig->recorded_job;
    size_t fields[FC_SIDE_COUNT] = {0};
    for (size_t step = 0; step < job->step_count; step++) {
        if (fc_step_is_before(&job->steps[step])) continue;
        const fc_column *values[FC_SIDE_COUNT] = {0};
        for (fc_side side = 0; side < FC_SIDE_COUNT; side++) {
            const fc_column *whole = outputs[side].values;
            if (!whole || c->outcomes[side].absent >> job->steps[step].output_index & 1) continue;
            values[side] = job->form == FC_FORM_STEPS ? &whole->children[fields[side]++] : whole;
        }
        compare_output(c, fc_exchange_of(&c->rig->run.record, round, step), values);
    }
    const double recorded = c->outcomes[FC_RECORDED].output.message.output.epsilon;
    const double replayed = c->outcomes[FC_REPLAYED].output.message.output.epsilon;
    if (recorded > 0 || replayed > 0)
        fc_report_totals(c->report, (fc_site){round, .name = "epsilon"}, recorded, replayed, true);
}

/* In the round in which both runs ended, the outputs of the earlier steps are in the checkpoints.
 */
static fc_status compare_waiting_outputs(comparison *c, int64_t exchange, fc_error *err) {
    const fc_run_record *run = &c->rig->run.record;
    fc_buffer bytes[FC_SIDE_COUNT] = {0};
    fc_wire wires[FC_SIDE_COUNT];
    fc_status status = FC_OK;
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++) {
        const fc_payload *waiting = &c->last[side]->checkpoint.step_outputs;
        if (status == FC_OK && waiting->size)
            status = fc_rig_load(c->rig, waiting, &bytes[side], err);
        wires[side] = fc_wire_over(fc_buffer_bytes(&bytes[side]));
    }
    for (size_t step = 0; status == FC_OK && step < fc_exchange_step(run, exchange); step++) {
        const fc_step *recorded = &c->rig->recorded_job->steps[step];
        if (fc_step_is_before(recorded)) continue;
        fc_column *values[FC_SIDE_COUNT] = {0};
        for (fc_side side = 0; status == FC_OK && side < FC_SIDE_COUNT; side++) {
            if (!(c->last[side]->checkpoint.steps_with_output >> recorded->output_index & 1))
                continue;
            values[side] = fc_column_new(c->rig->jobs[side]->steps[step].output_type);
            status = fc_column_decode(&wires[side], values[side], err);
            if (status == FC_OK && values[side]->rows != 1)
                status = fc_fail(err, FC_ERR_CORRUPT, "the output of a step is damaged");
        }
        if (status == FC_OK)
            compare_output(c, fc_exchange_of(run, fc_exchange_round(run, exchange), step),
                           (const fc_column *const *)values);
        fc_column_free(values[FC_RECORDED]);
        fc_column_free(values[FC_REPLAYED]);
    }
    fc_buffer_free(&bytes[FC_RECORDED]);
    fc_buffer_free(&bytes[FC_REPLAYED]);
    return status;
}

/* `states` are what the exchange `next` begins with. */
static fc_status compare_server_states(comparison *c, int64_t next, const fc_payload *const *states,
                                       fc_site site, fc_error *err) {
    const fc_type *types[] = {fc_rig_step(c->rig, FC_RECORDED, next)->state_type,
                              fc_rig_step(c->rig, FC_REPLAYED, next)->state_type};
    return fc_report_payloads(c->report, site, c->rig, states, types, err);
}

/* The state after an exchange begins the next one or, after the last, is in the checkpoint. */
static fc_status compare_states(comparison *c, int64_t exchange, fc_error *err) {
    const int64_t next = fc_exchange_after(&c->rig->run.record, exchange);
    fc_message rounds[FC_SIDE_COUNT] = {0};
    const fc_payload *states[FC_SIDE_COUNT];
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++)
        states[side] =
            fc_rig_find_at(c->rig, side, FC_MESSAGE_ROUND, next, FC_NO_SHARD, &rounds[side])
                ? &rounds[side].task.server_state
                : fc_checkpoint_input(c->last[side], &c->rig->run.record);
    const char *name = fc_exchange_is_before(&c->rig->run.record, exchange) ? "update" : "state";
    const fc_status status =
        compare_server_states(c, next, states, fc_site_in(c->rig, exchange, NULL, name), err);
    fc_message_free(&rounds[FC_RECORDED]);
    fc_message_free(&rounds[FC_REPLAYED]);
    return status;
}

static fc_status compare_saved_states(comparison *c, int64_t round, fc_error *err) {
    fc_item items[FC_SIDE_COUNT] = {0};
    fc_message entries[FC_SIDE_COUNT] = {0};
    bool has[FC_SIDE_COUNT];
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++)
        has[side] =
            fc_archive_find(c->rig->archive, (fc_section){side, FC_SECTION_SAVED_STATES},
                            key_of_round(&round), &items[side]) &&
            fc_message_decode(fc_buffer_bytes(&items[side].value), &entries[side], err) == FC_OK;
    const fc_payload *states[] = {&entries[FC_RECORDED].saved_state.state,
                                  &entries[FC_REPLAYED].saved_state.state};
    fc_report_booleans(c->report, (fc_site){round, .name = "the state is saved"}, has[FC_RECORDED],
                       has[FC_REPLAYED]);
    const fc_status status =
        has[FC_RECORDED] && has[FC_REPLAYED]
            ? compare_server_states(c, 1, states, (fc_site){round, .name = "saved_state"}, err)
            : FC_OK;
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++) {
        fc_message_free(&entries[side]);
        fc_item_free(&items[side]);
    }
    return status;
}

static void compare_verdicts(comparison *c, int64_t round, int64_t next_exchange) {
    bool stops[FC_SIDE_COUNT];
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++)
        stops[side] = c->last[side]->checkpoint.is_stopped && c->last[side]->round == next_exchange;
    fc_report_booleans(c->report, (fc_site){round, .name = "stop"}, stops[FC_RECORDED],
                       stops[FC_REPLAYED]);
    c->has_stopped_apart = stops[FC_RECORDED] != stops[FC_REPLAYED];
}

/* The clients that it skipped are among its kept rows. */
static fc_status compare_before(comparison *c, int64_t exchange, fc_error *err) {
    compare_cohorts(c, exchange);
    const fc_status status = compare_changes(c, exchange, err);
    return status == FC_OK ? compare_states(c, exchange, err) : status;
}

static fc_status compare_exchange(comparison *c, int64_t exchange, fc_error *err) {
    const fc_run_record *run = &c->rig->run.record;
    if (fc_exchange_is_before(run, exchange)) return compare_before(c, exchange, err);
    if (!run->has_fold) return FC_OK;
    const int64_t round = fc_exchange_round(run, exchange), next = fc_exchange_after(run, exchange);
    const bool ends_round = fc_exchange_round(run, next) > round;
    compare_cohorts(c, exchange);
    fc_outcome_view outputs[FC_SIDE_COUNT];
    if (!ends_round)
        compare_skipped_in_step(c, exchange, err);
    else if (fc_compare_skipped(c->outcomes, exchange, NULL, outputs, c->report, err))
        compare_outputs(c, round, outputs);
    else if (c->outcomes[FC_RECORDED].status == FC_OK && c->outcomes[FC_REPLAYED].status == FC_OK)
        return fc_fail(err, FC_ERR_CORRUPT, "the output of a round is missing");
    else
        return FC_ERR_CORRUPT;

    const int64_t before = c->report->differences;
    fc_status status = compare_states(c, exchange, err);
    if (status == FC_OK && ends_round && run->save_every && c->report->differences == before)
        status = compare_saved_states(c, round, err);
    if (status == FC_OK) status = compare_changes(c, exchange, err);
    if (status == FC_OK && ends_round) compare_verdicts(c, round, next);
    return status;
}

static fc_status compare_exchanges(comparison *c, fc_error *err) {
    const fc_run_record *run = &c->rig->run.record;
    const int64_t recorded = c->last[FC_RECORDED]->round, replayed = c->last[FC_REPLAYED]->round;
    const int64_t end = FC_MIN(recorded, replayed);
    fc_status status = file_logs(c, FC_RECORDED, err);
    if (status == FC_OK) status = file_logs(c, FC_REPLAYED, err);
    for (int64_t exchange = fc_run_first_exchange(run);
         status == FC_OK && exchange < end && !fc_report_is_full(c->report);
         exchange = fc_exchange_after(run, exchange))
        status = compare_exchange(c, exchange, err);
    if (status != FC_OK || fc_report_is_full(c->report)) return status;
    compare_cohorts(c, end);
    if (fc_exchange_round(run, recorded) != fc_exchange_round(run, replayed)) return FC_OK;
    return compare_waiting_outputs(c, end, err);
}

static char *describe_ending(const fc_checkpoint *last) {
    if (last->state == FC_RUN_FAILED)
        return fc_format("the failure (%.*s)", (int)last->error.size,
                         (const char *)last->error.data);
    return fc_strdup(last->state == FC_RUN_SUCCEEDED ? "success" : "no end");
}

/* A cancelled run is replayed only as far as it came. It has no end, so both sides must have come
 * equally far. */
static void compare_endings(comparison *c) {
    const fc_run_record *run = &c->rig->run.record;
    const fc_message *a = c->last[FC_RECORDED], *b = c->last[FC_REPLAYED];
    const int64_t round = FC_MIN(fc_exchange_round(run, FC_MIN(a->round, b->round)),
                                 run->rounds_before + run->rounds);
    if (a->checkpoint.state <= FC_RUN_RUNNING && b->checkpoint.state <= FC_RUN_RUNNING) {
        const int64_t recorded = fc_counted_shards(c->rig, FC_RECORDED, a);
        const int64_t replayed = fc_counted_shards(c->rig, FC_REPLAYED, b);
        if (recorded != replayed)
            fc_report_numbers(c->report, (fc_site){round, .name = "shards done"}, recorded,
                              replayed);
        return;
    }
    char *recorded = describe_ending(&a->checkpoint), *replayed = describe_ending(&b->checkpoint);
    fc_report_texts(c->report, (fc_site){round, .name = "the run"}, recorded, replayed);
    free(recorded);
    free(replayed);
}

fc_status fc_compare_runs(fc_rig *rig, fc_report *report, fc_error *err) {
    fc_message last = {0};
    fc_rig_find_at(rig, FC_REPLAYED, FC_MESSAGE_CHECKPOINT, 0, FC_NO_SHARD, &last);
    comparison c = {.rig = rig,
                    .report = report,
                    .last = {&rig->recording.entry.checkpoint, &last},
                    .outcomes = {fc_outcomes_new(rig, FC_RECORDED, NULL),
                                 fc_outcomes_new(rig, FC_REPLAYED, NULL)}};
    fc_status status = FC_OK;
    if (rig->run.record.has_fold || rig->run.record.before_steps)
        status = compare_exchanges(&c, err);
    if (status == FC_OK && !rig->run.record.has_fold) fc_compare_clients(c.outcomes, report, err);
    const fc_status read = fc_compare_end(c.outcomes);
    if (read != FC_OK) status = read;
    if (status == FC_OK && !c.has_stopped_apart) compare_endings(&c);
    fc_message_free(&last);
    return status;
}

#include "replay/compare.h"

#include "replay/accumulator.h"

#include <inttypes.h>

typedef struct label {
    char text[64];
} label;

static label label_of(const char *noun, int64_t number, const char *field) {
    label made;
    snprintf(made.text, sizeof made.text, "%s %" PRId64 ": %s", noun, number, field);
    return made;
}

static void compare_rows(const fc_column *const *values, fc_site site, fc_report *report) {
    fc_report_outcomes(report, site, &(fc_outcome_view){.values = values[FC_RECORDED]},
                       &(fc_outcome_view){.values = values[FC_REPLAYED]});
}

static fc_status compare_values(fc_rig *rig, const fc_payload *const *payloads,
                                const fc_type *const *types, fc_site site, fc_report *report,
                                fc_error *err) {
    fc_column *values[FC_SIDE_COUNT] = {0};
    fc_status status = FC_OK;
    for (fc_side side = 0; status == FC_OK && side < FC_SIDE_COUNT; side++) {
        values[side] = fc_column_new(types[side]);
        status = fc_rig_load_value(rig, payloads[side], values[side], err);
    }
    if (status == FC_OK) compare_rows((const fc_column *const *)values, site, report);
    fc_column_free(values[FC_RECORDED]);
    fc_column_free(values[FC_REPLAYED]);
    return status;
}

fc_status fc_compare_contexts(fc_rig *rig, const fc_message *input, const fc_message *pair,
                              fc_report *report, fc_error *err) {
    const fc_task *a = &pair[FC_RECORDED].task, *b = &pair[FC_REPLAYED].task;
    fc_report_numbers(report, (fc_site){input->round, NULL, "max_key"}, a->max_key, b->max_key);
    const fc_payload *payloads[] = {&a->context, &b->context};
    const fc_type *types[] = {rig->jobs[FC_RECORDED]->steps[0].context_type,
                              rig->jobs[FC_REPLAYED]->steps[0].context_type};
    return compare_values(rig, payloads, types, (fc_site){input->round, NULL, "context"}, report,
                          err);
}

static void compare_in_shard(const fc_message *of, const char *field, int64_t recorded,
                             int64_t replayed, fc_report *report) {
    const label name = label_of("shard", of->shard, field);
    fc_report_numbers(report, (fc_site){of->round, NULL, name.text}, recorded, replayed);
}

fc_status fc_compare_tasks(fc_rig *rig, const fc_message *input, const fc_message *pair,
                           fc_report *report, fc_error *err) {
    (void)rig, (void)input, (void)err;
    const fc_task *a = &pair[FC_RECORDED].task, *b = &pair[FC_REPLAYED].task;
    compare_in_shard(pair, "the context's digest", (int64_t)a->context.digest,
                     (int64_t)b->context.digest, report);
    compare_in_shard(pair, "the state's digest", (int64_t)a->server_state.digest,
                     (int64_t)b->server_state.digest, report);
    compare_in_shard(pair, "max_key", a->max_key, b->max_key, report);
    compare_in_shard(pair, "the number of members", (int64_t)a->member_count,
                     (int64_t)b->member_count, report);
    for (size_t i = 0; i < FC_MIN(a->member_count, b->member_count); i++) {
        if (a->members[i] == b->members[i]) continue;
        compare_in_shard(pair, "a member", a->members[i], b->members[i], report);
        break;
    }
    return FC_OK;
}

fc_status fc_compare_slices(fc_rig *rig, const fc_message *input, const fc_message *pair,
                            fc_report *report, fc_error *err) {
    fc_answer answers[FC_SIDE_COUNT] = {0};
    fc_status status = FC_OK;
    for (fc_side side = 0; status == FC_OK && side < FC_SIDE_COUNT; side++) {
        answers[side].slices = fc_results_new(rig->jobs[side]->steps[0].select->slice_type);
        status = fc_answer_load(rig, input, &pair[side], &answers[side], err);
    }
    fc_results_walk recorded = {.results = &answers[FC_RECORDED].slices};
    fc_results_walk replayed = {.results = &answers[FC_REPLAYED].slices};
    for (fc_outcome_view a, b; status == FC_OK && fc_results_walk_next(&recorded, &a) &&
                               fc_results_walk_next(&replayed, &b);) {
        char *name =
            fc_format("key %s: slice", fc_key_quote(answers->keys, recorded.position - 1).text);
        fc_report_outcomes(report, (fc_site){input->round, NULL, name}, &a, &b);
        free(name);
    }
    fc_answer_free(&answers[FC_RECORDED]);
    fc_answer_free(&answers[FC_REPLAYED]);
    return status;
}

/* Both sides list every client in input order. One that stops early has failed, which shows. */
static void compare_clients(fc_outcomes *sides, fc_report *report, fc_error *err) {
    for (fc_outcome_view a, b; !fc_report_is_full(report) &&
                               fc_outcomes_next(&sides[FC_RECORDED], &a, err) &&
                               fc_outcomes_next(&sides[FC_REPLAYED], &b, err);) {
        const fc_site site = {sides->round, &a.client_id, "result"};
        if (fc_bytes_equal(a.client_id, b.client_id))
            fc_report_outcomes(report, site, &a, &b);
        else
            fc_report_texts(report, site, "this client", "another in its place");
    }
}

/* Files a MapReduceForm's skipped clients, up to the round's output. False if none follows. */
static bool file_skipped(fc_outcomes *outcomes, fc_side side, fc_outcome_view *output,
                         fc_error *err) {
    const fc_section section = {side, FC_SECTION_SKIPPED};
    fc_archive_clear(outcomes->rig->archive, section);
    while (fc_outcomes_next(outcomes, output, err)) {
        if (!output->error) return true;
        fc_archive_append(outcomes->rig->archive, section, output->client_id,
                          fc_bytes_of(output->error));
    }
    return false;
}

static void compare_skipped(fc_archive *archive, int64_t round, fc_report *report) {
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++) {
        const fc_side other = side == FC_RECORDED ? FC_REPLAYED : FC_RECORDED;
        fc_item item = {0}, match = {0};
        while (fc_archive_next(archive, (fc_section){side, FC_SECTION_SKIPPED}, &item)) {
            const fc_bytes id = fc_buffer_bytes(&item.key);
            const bool in_both =
                fc_archive_find(archive, (fc_section){other, FC_SECTION_SKIPPED}, id, &match);
            if (in_both && side == FC_REPLAYED) continue;
            fc_outcome_view pair[FC_SIDE_COUNT] = {0};
            pair[side].error = fc_buffer_text(&item.value);
            pair[other].error = in_both ? fc_buffer_text(&match.value) : NULL;
            fc_report_outcomes(report, (fc_site){round, &id, "result"}, &pair[FC_RECORDED],
                               &pair[FC_REPLAYED]);
        }
        fc_item_free(&item);
        fc_item_free(&match);
    }
}

static fc_status end_outcomes(fc_outcomes *sides) {
    const fc_status status =
        sides[FC_RECORDED].status != FC_OK ? sides[FC_RECORDED].status : sides[FC_REPLAYED].status;
    fc_outcomes_free(&sides[FC_RECORDED]);
    fc_outcomes_free(&sides[FC_REPLAYED]);
    return status;
}

fc_status fc_compare_partials(fc_rig *rig, const fc_message *input, const fc_message *pair,
                              fc_report *report, fc_error *err) {
    const bool has_fold = rig->run.record.has_fold;
    const int64_t before = report->differences;
    fc_outcomes sides[] = {fc_outcomes_new(rig, FC_RECORDED, &pair[FC_RECORDED]),
                           fc_outcomes_new(rig, FC_REPLAYED, &pair[FC_REPLAYED])};
    if (has_fold) {
        for (fc_side side = 0; side < FC_SIDE_COUNT; side++)
            file_skipped(&sides[side], side, &(fc_outcome_view){0}, err);
        compare_skipped(rig->archive, input->round, report);
    } else {
        compare_clients(sides, report, err);
    }
    const fc_status status = end_outcomes(sides);
    if (status != FC_OK || report->differences > before) return status;
    compare_in_shard(input, "clients done", pair[FC_RECORDED].partial.clients_done,
                     pair[FC_REPLAYED].partial.clients_done, report);
    if (!has_fold) return FC_OK;
    const label name = label_of("shard", input->shard, "aggregate");
    return fc_compare_accumulators(rig, pair, (fc_site){input->round, NULL, name.text}, report,
                                   err);
}

/* The state after a round begins the next one or, after the last, is in the checkpoint. */
static fc_status compare_states(fc_rig *rig, const fc_message *const *checkpoints, int64_t round,
                                fc_report *report, fc_error *err) {
    const fc_message next = fc_message_of(FC_MESSAGE_ROUND, rig->run.run, round + 1, FC_NO_SHARD);
    fc_message rounds[FC_SIDE_COUNT] = {0};
    const fc_payload *states[FC_SIDE_COUNT];
    const fc_type *types[FC_SIDE_COUNT];
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++) {
        types[side] = rig->jobs[side]->server_type;
        states[side] = fc_rig_find(rig, side, FC_TOPIC_ROUNDS, &next, &rounds[side])
                           ? &rounds[side].task.server_state
                           : &checkpoints[side]->checkpoint.server_state;
    }
    const fc_status status =
        compare_values(rig, states, types, (fc_site){round, NULL, "state"}, report, err);
    fc_message_free(&rounds[FC_RECORDED]);
    fc_message_free(&rounds[FC_REPLAYED]);
    return status;
}

static fc_status compare_rounds(fc_outcomes *sides, const fc_message *const *checkpoints,
                                fc_report *report, fc_error *err) {
    fc_status status = FC_OK;
    for (fc_outcome_view a, b; status == FC_OK && !fc_report_is_full(report) &&
                               file_skipped(&sides[FC_RECORDED], FC_RECORDED, &a, err) &&
                               file_skipped(&sides[FC_REPLAYED], FC_REPLAYED, &b, err);) {
        compare_skipped(sides->rig->archive, sides->round, report);
        fc_report_outcomes(report, (fc_site){sides->round, NULL, "output"}, &a, &b);
        status = compare_states(sides->rig, checkpoints, sides->round, report, err);
    }
    return status;
}

int64_t fc_counted_shards(const fc_rig *rig, const fc_message *checkpoint) {
    return (checkpoint->round - 1) * fc_run_shard_count(&rig->run.record) +
           checkpoint->checkpoint.next_shard;
}

static char *describe_ending(const fc_checkpoint *last) {
    if (last->state == FC_RUN_FAILED)
        return fc_format("the failure (%.*s)", (int)last->error.size,
                         (const char *)last->error.data);
    return fc_strdup(last->state == FC_RUN_SUCCEEDED ? "success" : "no end");
}

/* A cancelled run is replayed only as far as it came. It has no end, so both sides must have come
 * equally far. */
static void compare_endings(const fc_rig *rig, const fc_message *const *checkpoints,
                            fc_report *report) {
    const fc_message *a = checkpoints[FC_RECORDED], *b = checkpoints[FC_REPLAYED];
    const int64_t round = FC_MIN(FC_MIN(a->round, b->round), rig->run.record.rounds);
    if (a->checkpoint.state <= FC_RUN_RUNNING && b->checkpoint.state <= FC_RUN_RUNNING) {
        const int64_t recorded = fc_counted_shards(rig, a), replayed = fc_counted_shards(rig, b);
        if (recorded != replayed)
            fc_report_numbers(report, (fc_site){round, NULL, "shards done"}, recorded, replayed);
        return;
    }
    char *recorded = describe_ending(&a->checkpoint), *replayed = describe_ending(&b->checkpoint);
    fc_report_texts(report, (fc_site){round, NULL, "the run"}, recorded, replayed);
    free(recorded);
    free(replayed);
}

fc_status fc_compare_runs(fc_rig *rig, fc_report *report, fc_error *err) {
    fc_message last = {0};
    const fc_message *checkpoints[] = {&rig->recording.entry.checkpoint, &last};
    fc_rig_find(rig, FC_REPLAYED, FC_TOPIC_RUNS, checkpoints[FC_RECORDED], &last);

    fc_outcomes sides[] = {fc_outcomes_new(rig, FC_RECORDED, NULL),
                           fc_outcomes_new(rig, FC_REPLAYED, NULL)};
    fc_status status = FC_OK;
    if (rig->run.record.has_fold)
        status = compare_rounds(sides, checkpoints, report, err);
    else
        compare_clients(sides, report, err);
    const fc_status read = end_outcomes(sides);
    if (status == FC_OK) status = read;
    if (status == FC_OK) compare_endings(rig, checkpoints, report);
    fc_message_free(&last);
    return status;
}

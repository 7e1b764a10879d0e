#include "replay/compare.h"

#include "replay/accumulator.h"
#include "store/page_reader.h"

#include <inttypes.h>

typedef struct label {
    char text[64];
} label;

static label label_of(const char *noun, int64_t number, const char *field) {
    label made;
    snprintf(made.text, sizeof made.text, "%s %" PRId64 ": %s", noun, number, field);
    return made;
}

fc_status fc_compare_contexts(fc_rig *rig, const fc_message *input, const fc_message *pair,
                              fc_report *report, fc_error *err) {
    const fc_task *a = &pair[FC_RECORDED].task, *b = &pair[FC_REPLAYED].task;
    fc_report_numbers(report, fc_site_in(rig, input->round, NULL, "max_key"), a->max_key,
                      b->max_key);
    const fc_payload *payloads[] = {&a->context, &b->context};
    const fc_type *types[] = {fc_rig_step(rig, FC_RECORDED, input->round)->context_type,
                              fc_rig_step(rig, FC_REPLAYED, input->round)->context_type};
    return fc_report_payloads(report, fc_site_in(rig, input->round, NULL, "context"), rig, payloads,
                              types, err);
}

static void compare_in_shard(const fc_rig *rig, const fc_message *of, const char *field,
                             int64_t recorded, int64_t replayed, fc_report *report) {
    const label name = label_of("shard", of->shard, field);
    fc_report_numbers(report, fc_site_in(rig, of->round, NULL, name.text), recorded, replayed);
}

/* The recording may lack the page of one that was in no recorded cohort, and so its id. */
static void report_member(fc_rig *rig, int64_t exchange, int64_t position, fc_side side,
                          fc_report *report) {
    const fc_shelf shelf = {.queue = &rig->queue, .topic = FC_TOPIC_CLIENTS, .run = rig->run.run};
    const fc_run_record run = fc_run_in_exchange(&rig->run.record, exchange, 0);
    const fc_type *type = fc_rig_step(rig, FC_RECORDED, exchange)->data_type;
    fc_page_reader *pages = fc_page_reader_new(&shelf, &run, type);
    fc_column *ids = fc_column_new_texts(), *data = fc_column_new(type);
    fc_error unknown;
    const bool has_id = fc_page_reader_read(pages, position, 1, ids, data, &unknown) == FC_OK;
    const fc_bytes id = has_id ? fc_column_text(ids, 0) : (fc_bytes){0};
    const label by_number = label_of("client number", position + 1, "in the cohort");
    fc_report_booleans(report,
                       has_id ? fc_site_in(rig, exchange, &id, "in the cohort")
                              : fc_site_in(rig, exchange, NULL, by_number.text),
                       side == FC_RECORDED, side == FC_REPLAYED);
    fc_column_free(data);
    fc_column_free(ids);
    fc_page_reader_free(pages);
}

void fc_compare_members(fc_rig *rig, const fc_message *pair, fc_report *report) {
    const fc_task *a = &pair[FC_RECORDED].task, *b = &pair[FC_REPLAYED].task;
    for (size_t i = 0; i < FC_MAX(a->member_count, b->member_count); i++) {
        const int64_t recorded = i < a->member_count ? a->members[i] : INT64_MAX;
        const int64_t replayed = i < b->member_count ? b->members[i] : INT64_MAX;
        if (recorded == replayed) continue;
        /* Members rise, so the other side has passed over the lower one. */
        report_member(rig, pair->round, FC_MIN(recorded, replayed),
                      recorded < replayed ? FC_RECORDED : FC_REPLAYED, report);
        return;
    }
    if (a->cohort != b->cohort)
        fc_report_numbers(report, fc_site_in(rig, pair->round, NULL, "the cohort's size"),
                          a->cohort, b->cohort);
}

fc_status fc_compare_tasks(fc_rig *rig, const fc_message *input, const fc_message *pair,
                           fc_report *report, fc_error *err) {
    (void)input, (void)err;
    const fc_task *a = &pair[FC_RECORDED].task, *b = &pair[FC_REPLAYED].task;
    compare_in_shard(rig, pair, "the context's digest", (int64_t)a->context.digest,
                     (int64_t)b->context.digest, report);
    compare_in_shard(rig, pair, "the state's digest", (int64_t)a->server_state.digest,
                     (int64_t)b->server_state.digest, report);
    compare_in_shard(rig, pair, "the changed rows' digest", (int64_t)a->changes.digest,
                     (int64_t)b->changes.digest, report);
    compare_in_shard(rig, pair, "max_key", a->max_key, b->max_key, report);
    fc_compare_members(rig, pair, report);
    return FC_OK;
}

fc_status fc_compare_slices(fc_rig *rig, const fc_message *input, const fc_message *pair,
                            fc_report *report, fc_error *err) {
    const char *own = fc_step_takes_client_state(fc_rig_step(rig, FC_RECORDED, input->round))
                          ? "client_state"
                          : "kept";
    fc_answer answers[FC_SIDE_COUNT] = {0};
    fc_status status = FC_OK;
    for (fc_side side = 0; status == FC_OK && side < FC_SIDE_COUNT; side++)
        status = fc_answer_load(rig, side, input, &pair[side], &answers[side], err);
    fc_results_walk recorded = {.results = &answers[FC_RECORDED].slices};
    fc_results_walk replayed = {.results = &answers[FC_REPLAYED].slices};
    for (fc_outcome_view a, b; status == FC_OK && fc_results_walk_next(&recorded, &a) &&
                               fc_results_walk_next(&replayed, &b);) {
        const fc_bytes id = fc_key_bytes(answers->keys, recorded.position - 1);
        char *name =
            fc_format("key %s: slice", fc_key_quote(answers->keys, recorded.position - 1).text);
        fc_report_outcomes(report,
                           input->request.is_for_states ? fc_site_in(rig, input->round, &id, own)
                                                        : fc_site_in(rig, input->round, NULL, name),
                           &a, &b);
        free(name);
    }
    fc_answer_free(&answers[FC_RECORDED]);
    fc_answer_free(&answers[FC_REPLAYED]);
    return status;
}

/* Both sides list every client in input order. One that stops early has failed, which shows. */
void fc_compare_clients(fc_outcomes *sides, fc_report *report, fc_error *err) {
    for (fc_outcome_view a, b; !fc_report_is_full(report) &&
                               fc_outcomes_next(&sides[FC_RECORDED], &a, err) &&
                               fc_outcomes_next(&sides[FC_REPLAYED], &b, err);) {
        const fc_site site = a.has_client ? (fc_site){1, NULL, &a.client_id, "result"}
                                          : (fc_site){1, .name = "server_result"};
        if (fc_bytes_equal(a.client_id, b.client_id))
            fc_report_outcomes(report, site, &a, &b);
        else
            fc_report_texts(report, site, "this client", "another in its place");
    }
}

/* Gives true if it came to a round's output. A count may be too high, if it is of another attempt
 * at a shard than the one that the collector took. */
static bool file_skipped(fc_outcomes *outcomes, fc_side side, int64_t count,
                         fc_outcome_view *output, fc_error *err) {
    const fc_section section = {side, FC_SECTION_SKIPPED};
    fc_archive_clear(outcomes->rig->archive, section);
    for (int64_t i = 0; i < count && fc_outcomes_next(outcomes, output, err); i++) {
        if (!output->error && count < INT64_MAX) fc_outcomes_put_back(outcomes);
        if (!output->error) return true;
        fc_archive_append(outcomes->rig->archive, section, output->client_id,
                          fc_bytes_of(output->error));
    }
    return false;
}

static void compare_filed(const fc_rig *rig, int64_t exchange, fc_report *report) {
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++) {
        const fc_side other = side == FC_RECORDED ? FC_REPLAYED : FC_RECORDED;
        fc_item item = {0}, match = {0};
        while (fc_archive_next(rig->archive, (fc_section){side, FC_SECTION_SKIPPED}, &item)) {
            const fc_bytes id = fc_buffer_bytes(&item.key);
            const bool in_both =
                fc_archive_find(rig->archive, (fc_section){other, FC_SECTION_SKIPPED}, id, &match);
            if (in_both && side == FC_REPLAYED) continue;
            fc_outcome_view pair[FC_SIDE_COUNT] = {0};
            pair[side].error = fc_buffer_text(&item.value);
            pair[other].error = in_both ? fc_buffer_text(&match.value) : NULL;
            fc_report_outcomes(report, fc_site_in(rig, exchange, &id, "result"), &pair[FC_RECORDED],
                               &pair[FC_REPLAYED]);
        }
        fc_item_free(&item);
        fc_item_free(&match);
    }
}

bool fc_compare_skipped(fc_outcomes *sides, int64_t exchange, const int64_t *counts,
                        fc_outcome_view *outputs, fc_report *report, fc_error *err) {
    bool has_outputs = true;
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++)
        has_outputs &= file_skipped(&sides[side], side, counts ? counts[side] : INT64_MAX,
                                    &outputs[side], err);
    compare_filed(sides->rig, exchange, report);
    return has_outputs;
}

fc_status fc_compare_end(fc_outcomes *sides) {
    const fc_status status =
        sides[FC_RECORDED].status != FC_OK ? sides[FC_RECORDED].status : sides[FC_REPLAYED].status;
    fc_outcomes_free(&sides[FC_RECORDED]);
    fc_outcomes_free(&sides[FC_REPLAYED]);
    return status;
}

fc_status fc_compare_partials(fc_rig *rig, const fc_message *input, const fc_message *pair,
                              fc_report *report, fc_error *err) {
    const bool has_fold = fc_exchange_has_fold(&rig->run.record, input->round);
    const int64_t before = report->differences;
    fc_outcomes sides[] = {fc_outcomes_new(rig, FC_RECORDED, &pair[FC_RECORDED]),
                           fc_outcomes_new(rig, FC_REPLAYED, &pair[FC_REPLAYED])};
    fc_outcome_view none[FC_SIDE_COUNT];
    if (has_fold)
        fc_compare_skipped(sides, input->round, NULL, none, report, err);
    else
        fc_compare_clients(sides, report, err);
    fc_status status = fc_compare_end(sides);
    if (status != FC_OK || report->differences > before) return status;
    compare_in_shard(rig, input, "clients done", pair[FC_RECORDED].partial.clients_done,
                     pair[FC_REPLAYED].partial.clients_done, report);
    if (!has_fold) return FC_OK;
    const label name = label_of("shard", input->shard, "aggregate");
    status = fc_compare_accumulators(rig, pair, fc_site_in(rig, input->round, NULL, name.text),
                                     report, err);
    return status == FC_OK ? fc_compare_new_states(rig, pair, NULL, report, err) : status;
}

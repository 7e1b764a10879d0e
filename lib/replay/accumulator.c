#include "replay/accumulator.h"

#include "aggregate/aggregator.h"
#include "aggregate/fold.h"
#include "job/privacy.h"
#include "values/column_codec.h"
#include "values/scalar.h"

/* False if either side has no report, as a shard whose clients all failed may not. */
static bool compare_reports(const fc_rig *rig, const fc_step *const *steps,
                            const fc_buffer *encoded, fc_site site, fc_report *report) {
    fc_program programs[FC_SIDE_COUNT] = {0};
    fc_aggregator *aggregators[FC_SIDE_COUNT] = {0};
    fc_outcome_view reports[FC_SIDE_COUNT] = {0};
    bool has_both = true;
    for (fc_side side = 0; has_both && side < FC_SIDE_COUNT; side++) {
        const fc_step *step = steps[side];
        programs[side] = (fc_program){
            .job = step->job, .policy = &rig->policy, .step = (size_t)(step - step->job->steps)};
        fc_aggregator *aggregator = aggregators[side] = fc_aggregator_new(&programs[side]);
        if (fc_step_privacy(step))
            *fc_aggregator_terms(aggregator) = (fc_privacy_terms){
                .clip = step->fold->privacy->clip, .expected_clients = 1, .is_exact = true};
        fc_error cause;
        has_both =
            fc_aggregator_merge(aggregator, fc_buffer_bytes(&encoded[side]), &cause) == FC_OK &&
            fc_aggregator_report(aggregator, &reports[side].values, &cause) == FC_OK;
    }
    if (has_both) fc_report_outcomes(report, site, &reports[FC_RECORDED], &reports[FC_REPLAYED]);
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++) {
        fc_aggregator_free(aggregators[side]);
        fc_program_close(&programs[side]);
    }
    return has_both;
}

/* Moves past the branch of the update's fold (schemas/accumulator.avsc), if it is that one. */
static bool enter_fold(fc_wire *in, int64_t branch) {
    fc_wire_get_long(in); /* The version, which merging has checked. */
    return fc_wire_get_block(in) > 0 && fc_wire_get_long(in) == branch;
}

static bool has_float_weights(const fc_step *step) {
    const fc_type *update =
        step->fold->has_secure_sums ? fc_type_child(step->result_type, 0) : step->result_type;
    return fc_dtype_class_of(fc_type_dtype(fc_type_child(update, 1))) == FC_CLASS_FLOAT;
}

static bool compare_weights(const fc_step *step, fc_wire *sides, fc_site site, fc_report *report) {
    double weights[FC_SIDE_COUNT];
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++) {
        if (!enter_fold(&sides[side], FC_FOLD_BUILT_IN)) return false;
        const fc_bytes stored = fc_wire_get_fixed(&sides[side], sizeof(double));
        weights[side] = fc_scalar_to_double(FC_FLOAT64, stored.data);
    }
    fc_report_totals(report, site, weights[FC_RECORDED], weights[FC_REPLAYED],
                     has_float_weights(step));
    return true;
}

static const fc_type *custom_type(const fc_step *step) {
    return fc_type_result(step->parts[FC_PART_ACCUMULATE]->type);
}

static bool compare_custom(const fc_step *const *steps, fc_wire *sides, fc_site site,
                           fc_report *report) {
    if (steps[FC_RECORDED]->fold->aggregate != FC_AGGREGATE_CUSTOM) return false;
    fc_column *values[] = {fc_column_new(custom_type(steps[FC_RECORDED])),
                           fc_column_new(custom_type(steps[FC_REPLAYED]))};
    bool has_both = true;
    for (fc_side side = 0; has_both && side < FC_SIDE_COUNT; side++) {
        fc_error cause;
        has_both = enter_fold(&sides[side], FC_FOLD_CUSTOM) &&
                   fc_wire_get_long(&sides[side]) == 0 && /* A shard's has not been merged. */
                   fc_column_decode(&sides[side], values[side], &cause) == FC_OK;
    }
    if (has_both)
        fc_report_outcomes(report, site, &(fc_outcome_view){.values = values[FC_RECORDED]},
                           &(fc_outcome_view){.values = values[FC_REPLAYED]});
    fc_column_free(values[FC_RECORDED]);
    fc_column_free(values[FC_REPLAYED]);
    return has_both;
}

/* A mean's report leaves out its weight, and a job's own may leave out anything. False if that part
 * cannot be compared. */
static bool compare_unreported(const fc_step *const *steps, const fc_buffer *encoded, fc_site site,
                               fc_report *report) {
    const fc_step *step = steps[FC_REPLAYED];
    const bool is_mean = step->fold->aggregate == FC_AGGREGATE_MEAN && !fc_step_privacy(step);
    if (!is_mean && step->fold->aggregate != FC_AGGREGATE_CUSTOM) return true;
    fc_wire sides[] = {fc_wire_over(fc_buffer_bytes(&encoded[FC_RECORDED])),
                       fc_wire_over(fc_buffer_bytes(&encoded[FC_REPLAYED]))};
    char *name = fc_format("%s's %s", site.name, is_mean ? "weight" : "accumulator");
    site.name = name;
    const bool was_compared = is_mean ? compare_weights(step, sides, site, report)
                                      : compare_custom(steps, sides, site, report);
    free(name);
    return was_compared;
}

/* Their bytes differ. So unless a tolerance or other fields account for that, they do too, even if
 * nothing shows where. */
static void explain(const fc_rig *rig, int64_t exchange, const fc_buffer *encoded, fc_site site,
                    fc_report *report) {
    const fc_step *ours = fc_rig_step(rig, FC_REPLAYED, exchange);
    const fc_step *theirs = fc_rig_step(rig, FC_RECORDED, exchange);
    const bool has_other_fields = !fc_type_is_identical(ours->result_type, theirs->result_type);
    /* Where it can, the replayed job reads both, since the recorded one's library may be gone. */
    const fc_step *steps[] = {has_other_fields ? theirs : ours, ours};
    const int64_t before = report->differences;
    bool was_compared = compare_reports(rig, steps, encoded, site, report);
    if (was_compared && report->differences == before)
        was_compared = compare_unreported(steps, encoded, site, report);
    const bool is_accounted_for =
        report->tolerance > 0 || (has_other_fields && report->type_changes > 0);
    if (report->differences == before && !(was_compared && is_accounted_for))
        fc_report_texts(report, site, "one accumulator", "another");
}

fc_status fc_compare_accumulators(fc_rig *rig, const fc_message *pair, fc_site site,
                                  fc_report *report, fc_error *err) {
    if (pair[FC_RECORDED].partial.accumulator.digest ==
        pair[FC_REPLAYED].partial.accumulator.digest)
        return FC_OK;
    fc_buffer encoded[FC_SIDE_COUNT] = {0};
    fc_status status = FC_OK;
    for (fc_side side = 0; status == FC_OK && side < FC_SIDE_COUNT; side++)
        status = fc_rig_load(rig, &pair[side].partial.accumulator, &encoded[side], err);
    if (status == FC_OK) explain(rig, pair->round, encoded, site, report);
    fc_buffer_free(&encoded[FC_RECORDED]);
    fc_buffer_free(&encoded[FC_REPLAYED]);
    return status;
}

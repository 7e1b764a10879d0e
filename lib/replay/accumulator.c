#include "replay/accumulator.h"

#include "aggregate/aggregator.h"
#include "aggregate/fold.h"
#include "job/privacy.h"
#include "values/column_codec.h"
#include "values/scalar.h"

/* False if either side has no report, as a shard whose clients all failed may not. */
static bool compare_reports(const fc_rig *rig, const fc_step *step, const fc_buffer *encoded,
                            fc_site site, fc_report *report) {
    fc_program program = {
        .job = step->job, .policy = &rig->policy, .step = (size_t)(step - step->job->steps)};
    fc_aggregator *aggregators[FC_SIDE_COUNT] = {0};
    fc_outcome_view reports[FC_SIDE_COUNT] = {0};
    bool has_both = true;
    for (fc_side side = 0; has_both && side < FC_SIDE_COUNT; side++) {
        fc_aggregator *aggregator = aggregators[side] = fc_aggregator_new(&program);
        if (fc_step_privacy(step))
            *fc_aggregator_terms(aggregator) = (fc_privacy_terms){
                .clip = step->fold->privacy->clip, .expected_clients = 1, .is_exact = true};
        fc_error cause;
        has_both =
            fc_aggregator_merge(aggregator, fc_buffer_bytes(&encoded[side]), &cause) == FC_OK &&
            fc_aggregator_report(aggregator, &reports[side].values, &cause) == FC_OK;
    }
    if (has_both) fc_report_outcomes(report, site, &reports[FC_RECORDED], &reports[FC_REPLAYED]);
    fc_aggregator_free(aggregators[FC_RECORDED]);
    fc_aggregator_free(aggregators[FC_REPLAYED]);
    fc_program_close(&program);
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

static bool compare_custom(const fc_step *step, fc_wire *sides, fc_site site, fc_report *report) {
    const fc_type *type = fc_type_result(step->parts[FC_PART_ACCUMULATE]->type);
    fc_column *values[] = {fc_column_new(type), fc_column_new(type)};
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
static bool compare_unreported(const fc_step *step, const fc_buffer *encoded, fc_site site,
                               fc_report *report) {
    const bool is_mean = step->fold->aggregate == FC_AGGREGATE_MEAN && !fc_step_privacy(step);
    if (!is_mean && step->fold->aggregate != FC_AGGREGATE_CUSTOM) return true;
    fc_wire sides[] = {fc_wire_over(fc_buffer_bytes(&encoded[FC_RECORDED])),
                       fc_wire_over(fc_buffer_bytes(&encoded[FC_REPLAYED]))};
    char *name = fc_format("%s's %s", site.name, is_mean ? "weight" : "accumulator");
    site.name = name;
    const bool was_compared = is_mean ? compare_weights(step, sides, site, report)
                                      : compare_custom(step, sides, site, report);
    free(name);
    return was_compared;
}

/* Their bytes differ, so without a tolerance they do too, even if nothing shows where. */
static void explain(const fc_rig *rig, const fc_step *step, const fc_buffer *encoded, fc_site site,
                    fc_report *report) {
    const int64_t before = report->differences;
    bool was_compared = compare_reports(rig, step, encoded, site, report);
    if (was_compared && report->differences == before)
        was_compared = compare_unreported(step, encoded, site, report);
    if (report->differences == before && !(was_compared && report->tolerance > 0))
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
    if (status == FC_OK)
        explain(rig, fc_rig_step(rig, FC_REPLAYED, pair->round), encoded, site, report);
    fc_buffer_free(&encoded[FC_RECORDED]);
    fc_buffer_free(&encoded[FC_REPLAYED]);
    return status;
}

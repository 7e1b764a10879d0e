/* The lookups that a job trains with write_back. */
#include "job/check.h"

#include <strings.h>

static fc_status check_write_back(const fc_step *step, fc_error *err) {
    const char *name = step->part_names[FC_PART_WRITE_BACK];
    const fc_fold_spec *fold = step->fold;
    if (!fold || fold->key_fields != 1 || fold->has_secure_sums)
        return fc_fail(
            err, FC_ERR_INPUT,
            "%s needs the aggregate \"sum_by_key\", with one key field and no secure sums", name);
    const fc_port total = fc_port_element(fc_port_update(step), 0, "element");
    const fc_port key = fc_port_element(total, 0, "key");
    if (fc_type_dtype(key.type) != step->select->key_dtype)
        return fc_fail(
            err, FC_ERR_INPUT, "%s: the keys of the lookup are %s, but those of %s are %s", name,
            fc_dtype_name(step->select->key_dtype), key.owner, fc_type_compact(key.type));

    const fc_port row = {"the lookup", "type", step->select->slice_type};
    const fc_port parameter = fc_port_parameter(step, FC_PART_WRITE_BACK);
    fc_status status = fc_port_check_flow(row, fc_port_element(parameter, 0, "row"), err);
    if (status == FC_OK)
        status = fc_port_check_flow(total, fc_port_element(parameter, 1, "total"), err);
    if (status != FC_OK) return status;
    return fc_port_check_flow(fc_port_result(step, FC_PART_WRITE_BACK), row, err);
}

static bool is_same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* A lookup that read the same rows in another way would go on seeing them untrained. */
static fc_status share_table(const fc_step *trainer, const fc_step *other, fc_error *err) {
    const fc_select_spec *trained = trainer->select;
    fc_select_spec *lookup = other->select;
    const bool are_tables = trained->lookup_table && lookup->lookup_table;
    if (are_tables && strcasecmp(trained->lookup_table, lookup->lookup_table) != 0) return FC_OK;
    if (!is_same_text(trained->lookup_query, lookup->lookup_query))
        return fc_fail(err, FC_ERR_INPUT,
                       "the lookup of step %s may read rows that step %s trains, and would not see "
                       "the changes; give both a \"table\", or the same \"query\"",
                       other->name, trainer->name);
    if (lookup->key_dtype != trained->key_dtype ||
        !is_same_text(lookup->default_json, trained->default_json) ||
        !fc_type_is_equivalent(lookup->slice_type, trained->slice_type))
        return fc_fail(err, FC_ERR_INPUT,
                       "step %s trains the rows that step %s looks up, so both need the same type, "
                       "keys and default",
                       trainer->name, other->name);
    lookup->table = trained->table;
    return FC_OK;
}

fc_status fc_job_check_tables(fc_job *job, fc_error *err) {
    const fc_step *end = job->steps + job->step_count;
    size_t tables = FC_CLIENT_STATE_TABLE;
    fc_status status = FC_OK;
    for (const fc_step *step = job->steps; status == FC_OK && step < end; step++) {
        if (!step->parts[FC_PART_WRITE_BACK]) continue;
        status = check_write_back(step, err);
        if (step->select->table) continue;
        step->select->table = ++tables;
        for (const fc_step *other = job->steps; status == FC_OK && other < end; other++) {
            if (other != step && fc_step_has_lookup(other)) status = share_table(step, other, err);
        }
    }
    return status;
}

/* Reads the members of one step: which parts it has, and which it may or must have. */
#include "job/definition.h"

#include "formats/json/value.h"
#include "job/check.h"
#include "job/members.h"
#include "job/privacy.h"

const char *const fc_aggregate_names[] = {
    [FC_AGGREGATE_SUM] = "sum",
    [FC_AGGREGATE_MEAN] = "mean",
    [FC_AGGREGATE_SUM_BY_KEY] = "sum_by_key",
    [FC_AGGREGATE_MIN] = "min",
    [FC_AGGREGATE_MAX] = "max",
};

static bool is_own_member(fc_form form, fc_part part) {
    if (part == FC_PART_SERVER_RESULT) return form == FC_FORM_BROADCAST;
    if (form == FC_FORM_BROADCAST) return part == FC_PART_CONTEXT || part == FC_PART_CLIENT;
    return !fc_part_is_in_select(part) && !fc_part_is_shared(part) && part != FC_PART_WRITE_BACK;
}

size_t fc_step_list_keys(fc_form form, const char **keys) {
    size_t count = 0;
    keys[count++] = "select";
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        if (is_own_member(form, part)) keys[count++] = fc_part_key(form, part);
    }
    if (form == FC_FORM_BROADCAST) return count;
    keys[count++] = "aggregate";
    keys[count++] = "privacy";
    keys[count++] = "allow_non_finite_state";
    return count;
}

fc_status fc_step_read_part(json_t *parent, const fc_job_origin *origin, fc_job *job, fc_step *step,
                            fc_part part, fc_error *err) {
    const fc_form form = fc_step_form(step);
    const char *key = fc_part_key(form, part);
    json_t *object = json_object_get(parent, key);
    if (!object) return FC_OK;
    const bool is_in_a_step = form == FC_FORM_STEPS && !fc_part_is_shared(part);
    const char *owner = part == FC_PART_FIRST_CLIENT_STATE ? "client_state"
                        : is_in_a_step                     ? step->name
                                                           : NULL;
    fc_job_part *added = &job->computations[job->computation_count++];
    *added = (fc_job_part){(size_t)(step - job->steps), part, fc_alloc(1, sizeof *added->spec),
                           owner ? fc_format("%s.%s", owner, key) : fc_strdup(key)};
    step->parts[part] = added->spec;
    step->part_names[part] = added->name;
    return fc_wrap(err, fc_spec_from_json(object, origin, added->spec, err), "%s", key);
}

/* The step must have every part from `first` to `last`. */
static fc_status require(const fc_step *step, fc_part first, fc_part last, const char *advice,
                         fc_error *err) {
    for (fc_part part = first; part <= last; part++) {
        if (!step->parts[part])
            return fc_fail(err, FC_ERR_INPUT, "\"%s\" is missing%s",
                           fc_part_key(fc_step_form(step), part), advice);
    }
    return FC_OK;
}

static bool has_any(const fc_step *step, fc_part first, fc_part last) {
    for (fc_part part = first; part <= last; part++) {
        if (step->parts[part]) return true;
    }
    return false;
}

/* Data may have members that the type lacks, but here one is a slip, and would leave the field that
 * was meant missing. */
static fc_status check_default_members(json_t *value, const fc_type *type, fc_error *err) {
    if (!json_is_object(value) || fc_type_kind_of(type) != FC_TYPE_STRUCT) return FC_OK;
    const char **names = fc_alloc(fc_type_child_count(type), sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < fc_type_child_count(type); i++) {
        if (fc_type_field_name(type, i)) names[count++] = fc_type_field_name(type, i);
    }
    const fc_status status = fc_members_check_only(value, names, count, err);
    free(names);
    return status;
}

static fc_status read_default(json_t *value, fc_select_spec *select, fc_error *err) {
    const fc_status status = check_default_members(value, select->slice_type, err);
    if (status != FC_OK) return status;
    select->default_json = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);
    if (!select->default_json) fc_out_of_memory("a lookup's default", 0);
    select->default_slice = fc_column_new(select->slice_type);
    return fc_json_read_value(fc_bytes_of(select->default_json), select->default_slice, err);
}

static fc_status read_lookup(json_t *object, fc_select_spec *select, fc_error *err) {
    static const char *const keys[] = {"type", "query", "table", "default", "write_back"};
    fc_status status = fc_members_check(object, keys, FC_COUNT_OF(keys), err);
    if (status == FC_OK) status = fc_member_type(object, &select->slice_type, err);
    if (status == FC_OK) status = fc_column_check_type(select->slice_type, err);
    if (status == FC_OK)
        status = fc_member_optional_text(object, "query", &select->lookup_query, err);
    if (status == FC_OK)
        status = fc_member_optional_text(object, "table", &select->lookup_table, err);
    if (status == FC_OK && !select->lookup_query == !select->lookup_table)
        return fc_fail(err, FC_ERR_INPUT, "give either \"query\" or \"table\"");
    json_t *fallback = json_object_get(object, "default");
    if (status != FC_OK || !fallback) return status;
    return fc_wrap(err, read_default(fallback, select, err), "default");
}

static fc_status read_key_dtype(fc_step *step, fc_error *err) {
    const fc_port keys = fc_port_result(step, FC_PART_CLIENT_KEYS);
    if (fc_type_is_optional(keys.type))
        return fc_port_refuse(keys, "never missing (a client without keys gives an empty vector)",
                              err);
    const bool is_vector =
        fc_type_kind_of(keys.type) == FC_TYPE_TENSOR && fc_type_rank(keys.type) == 1;
    const fc_dtype dtype = step->select->key_dtype = is_vector ? fc_type_dtype(keys.type) : FC_BOOL;
    if (dtype == FC_INT32) return FC_OK;
    if (step->parts[FC_PART_SELECT_FN])
        return fc_port_refuse(keys, "int32[N] or int32[?] for a select_fn", err);
    if (dtype == FC_INT64 || dtype == FC_STR) return FC_OK;
    return fc_port_refuse(keys, "a vector of int32, int64 or str, such as int32[?]", err);
}

static fc_status read_max_key(json_t *object, const fc_job_origin *origin, fc_job *job,
                              fc_step *step, fc_error *err) {
    const json_t *member = json_object_get(object, "max_key");
    fc_select_spec *select = step->select;
    select->max_key = -1;
    if (!member && (select->key_dtype != FC_INT32 || select->default_slice)) return FC_OK;
    if (!member) {
        select->bound = FC_KEYS_UP_TO_LARGEST;
        if (select->lookup_table) return FC_OK;
        return fc_fail(err, FC_ERR_INPUT,
                       "\"max_key\" is missing; int32 keys need one, except with a lookup that has "
                       "a \"table\" or a \"default\"");
    }
    if (select->key_dtype == FC_STR)
        return fc_fail(err, FC_ERR_INPUT, "str keys have no \"max_key\"; leave it out");
    select->bound = json_is_object(member) ? FC_KEYS_UP_TO_COMPUTED : FC_KEYS_UP_TO_NUMBER;
    if (json_is_object(member))
        return fc_step_read_part(object, origin, job, step, FC_PART_MAX_KEY, err);
    const json_int_t number = json_integer_value(member);
    if (!json_is_integer(member) || number < 0 || number > INT32_MAX)
        return fc_fail(err, FC_ERR_INPUT,
                       "\"max_key\" must be a computation, or an int32 from 0 to %d", INT32_MAX);
    select->max_key = number;
    return FC_OK;
}

static fc_status read_select(json_t *object, const fc_job_origin *origin, fc_job *job,
                             fc_step *step, fc_error *err) {
    static const char *const keys[] = {"client_keys", "max_key", "lookup", "select_fn"};
    step->select = fc_alloc(1, sizeof *step->select);
    fc_status status = fc_members_check(object, keys, FC_COUNT_OF(keys), err);
    if (status == FC_OK)
        status = fc_step_read_part(object, origin, job, step, FC_PART_CLIENT_KEYS, err);
    if (status == FC_OK) status = require(step, FC_PART_CLIENT_KEYS, FC_PART_CLIENT_KEYS, "", err);
    if (status == FC_OK)
        status = fc_step_read_part(object, origin, job, step, FC_PART_SELECT_FN, err);
    if (status != FC_OK) return status;

    json_t *lookup = json_object_get(object, "lookup");
    const fc_computation_spec *select_fn = step->parts[FC_PART_SELECT_FN];
    if (!lookup == !select_fn)
        return fc_fail(err, FC_ERR_INPUT, "give either \"lookup\" or \"select_fn\"");
    if (select_fn)
        step->select->slice_type = fc_type_copy(fc_type_result(select_fn->type));
    else
        status = fc_wrap(err, read_lookup(lookup, step->select, err), "lookup");
    if (status == FC_OK && lookup)
        status = fc_wrap(err, fc_step_read_part(lookup, origin, job, step, FC_PART_WRITE_BACK, err),
                         "lookup");
    if (status == FC_OK) status = read_key_dtype(step, err);
    return status == FC_OK ? read_max_key(object, origin, job, step, err) : status;
}

static fc_status read_aggregate_name(json_t *object, const char *key, fc_fold_spec *fold,
                                     fc_error *err) {
    size_t index;
    const fc_status status = fc_member_choice(object, key, fc_aggregate_names + FC_AGGREGATE_SUM,
                                              FC_AGGREGATE_COUNT - FC_AGGREGATE_SUM, &index, err);
    if (status != FC_OK) return status;
    fold->aggregate = (fc_aggregate_kind)(FC_AGGREGATE_SUM + index);
    fold->key_fields = fold->aggregate == FC_AGGREGATE_SUM_BY_KEY;
    return FC_OK;
}

static fc_status read_aggregate_object(json_t *object, fc_fold_spec *fold, fc_error *err) {
    static const char *const keys[] = {"name", "key_fields", "unchecked"};
    fc_status status = fc_members_check(object, keys, FC_COUNT_OF(keys), err);
    if (status == FC_OK) status = read_aggregate_name(object, "name", fold, err);
    if (status == FC_OK) status = fc_member_flag(object, "unchecked", &fold->is_unchecked, err);
    if (status != FC_OK) return status;
    if (fold->is_unchecked && fold->aggregate != FC_AGGREGATE_SUM)
        return fc_fail(err, FC_ERR_INPUT, "only a sum can be \"unchecked\"");
    const json_t *key_fields = json_object_get(object, "key_fields");
    if (!key_fields) return FC_OK;
    if (fold->aggregate != FC_AGGREGATE_SUM_BY_KEY)
        return fc_fail(err, FC_ERR_INPUT, "only sum_by_key has \"key_fields\"");
    if (json_integer_value(key_fields) < 1)
        return fc_fail(err, FC_ERR_INPUT, "\"key_fields\" must be an integer, 1 or more");
    fold->key_fields = (size_t)json_integer_value(key_fields);
    return FC_OK;
}

static fc_status read_aggregate(json_t *root, fc_step *step, fc_error *err) {
    if (!json_object_get(root, "aggregate"))
        return require(step, FC_PART_ZERO, FC_PART_REPORT,
                       "; give zero, accumulate, merge and report, or a built-in \"aggregate\"",
                       err);
    if (has_any(step, FC_PART_ZERO, FC_PART_REPORT))
        return fc_fail(err, FC_ERR_INPUT,
                       "give either \"aggregate\" or zero, accumulate, merge and report, not both");
    json_t *object = json_object_get(root, "aggregate");
    if (!json_is_object(object)) return read_aggregate_name(root, "aggregate", step->fold, err);
    return fc_wrap(err, read_aggregate_object(object, step->fold, err), "aggregate");
}

static fc_status read_reduction(json_t *root, fc_step *step, fc_error *err) {
    const fc_part first_sum = FC_PART_SECURE_SUM_BITWIDTH;
    const fc_part last_sum = FC_PART_SECURE_MODULAR_SUM_MODULUS;
    step->fold = fc_alloc(1, sizeof *step->fold);
    step->fold->has_secure_sums = has_any(step, first_sum, last_sum);
    fc_status status =
        fc_member_flag(root, "allow_non_finite_state", &step->fold->allows_non_finite_state, err);
    if (status == FC_OK) status = require(step, FC_PART_UPDATE, FC_PART_UPDATE, "", err);
    if (status == FC_OK && step->fold->has_secure_sums)
        status = require(step, first_sum, last_sum, "; give all three secure sums or none", err);
    if (status == FC_OK) status = read_aggregate(root, step, err);
    json_t *privacy = json_object_get(root, "privacy");
    if (status != FC_OK || !privacy) return status;
    return fc_wrap(err, fc_privacy_from_json(privacy, step->fold, err), "privacy");
}

/* A MapReduceForm with nothing on the way to or from the clients. */
static bool is_only_update(const json_t *object, const fc_step *step) {
    return step->job->form == FC_FORM_MAPREDUCE && step->job->step_count == 1 &&
           step->parts[FC_PART_UPDATE] && !step->uses_client_state &&
           !has_any(step, FC_PART_CONTEXT, FC_PART_CLIENT) &&
           !has_any(step, FC_PART_ZERO, FC_PART_SECURE_MODULAR_SUM_MODULUS) &&
           !json_object_get(object, "select") && !json_object_get(object, "aggregate") &&
           !json_object_get(object, "privacy");
}

/* Its aggregate is the sum of no <>. */
static fc_status read_only_update(json_t *object, fc_step *step, fc_error *err) {
    step->fold = fc_alloc(1, sizeof *step->fold);
    step->fold->aggregate = FC_AGGREGATE_SUM;
    return fc_member_flag(object, "allow_non_finite_state", &step->fold->allows_non_finite_state,
                          err);
}

fc_status fc_step_from_json(json_t *object, const fc_job_origin *origin, fc_job *job, fc_step *step,
                            fc_error *err) {
    fc_status status = FC_OK;
    for (fc_part part = 0; status == FC_OK && part < FC_PART_COUNT; part++) {
        if (is_own_member(fc_step_form(step), part))
            status = fc_step_read_part(object, origin, job, step, part, err);
    }
    if (status == FC_OK && is_only_update(object, step)) return read_only_update(object, step, err);
    if (status == FC_OK) status = require(step, FC_PART_CLIENT, FC_PART_CLIENT, "", err);
    json_t *select = json_object_get(object, "select");
    if (status == FC_OK && select)
        status = fc_wrap(err, read_select(select, origin, job, step, err), "select");
    if (status != FC_OK || fc_step_form(step) == FC_FORM_BROADCAST) return status;
    return read_reduction(object, step, err);
}

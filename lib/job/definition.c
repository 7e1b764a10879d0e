/* Reads a definition: which parts a job has, and which it may or must have. */
#include "job/definition.h"

#include "formats/json/value.h"
#include "job/check.h"
#include "job/members.h"

const char *const fc_form_names[] = {
    [FC_FORM_BROADCAST] = "broadcast",
    [FC_FORM_MAPREDUCE] = "mapreduce",
};
const char *const fc_aggregate_names[] = {
    [FC_AGGREGATE_SUM] = "sum",
    [FC_AGGREGATE_MEAN] = "mean",
    [FC_AGGREGATE_SUM_BY_KEY] = "sum_by_key",
    [FC_AGGREGATE_MIN] = "min",
    [FC_AGGREGATE_MAX] = "max",
};

static bool is_top_level(const fc_job *job, fc_part part) {
    if (job->form == FC_FORM_BROADCAST) return part == FC_PART_CONTEXT || part == FC_PART_CLIENT;
    return !fc_part_is_in_select(part);
}

static fc_status check_keys(json_t *root, const fc_job *job, fc_error *err) {
    enum { SHARED_KEYS = 5 };
    const char *keys[SHARED_KEYS + FC_PART_COUNT + 2] = {"format", "form", "server_data_label",
                                                         "client_data_label", "select"};
    size_t count = SHARED_KEYS;
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        if (is_top_level(job, part)) keys[count++] = fc_job_part_name(job, part);
    }
    if (job->form == FC_FORM_MAPREDUCE) {
        keys[count++] = "aggregate";
        keys[count++] = "allow_non_finite_state";
    }
    return fc_members_check(root, keys, count, err);
}

static fc_status read_header(json_t *root, fc_job *job, fc_error *err) {
    /* A later format may have other keys, so this comes before any complaint about them. */
    const json_t *format = json_object_get(root, "format");
    if (format && json_number_value(format) != FC_JOB_FORMAT)
        return fc_fail(err, FC_ERR_INPUT, "this fedcast reads only \"format\": %d", FC_JOB_FORMAT);
    size_t form;
    fc_status status =
        fc_member_choice(root, "form", fc_form_names, FC_COUNT_OF(fc_form_names), &form, err);
    if (status != FC_OK) return status;
    job->form = (fc_form)form;
    status = check_keys(root, job, err);
    if (status != FC_OK) return status;
    if (!format) return fc_fail(err, FC_ERR_INPUT, "\"format\": %d is missing", FC_JOB_FORMAT);
    status = fc_member_optional_text(root, "server_data_label", &job->server_data_label, err);
    if (status != FC_OK) return status;
    return fc_member_optional_text(root, "client_data_label", &job->client_data_label, err);
}

/* Does nothing if `parent` lacks the part. */
static fc_status read_part(json_t *parent, const fc_job_origin *origin, fc_job *job, fc_part part,
                           fc_error *err) {
    const char *name = fc_job_part_name(job, part);
    json_t *object = json_object_get(parent, name);
    if (!object) return FC_OK;
    job->parts[part] = fc_alloc(1, sizeof(fc_computation_spec));
    return fc_wrap(err, fc_spec_from_json(object, origin, job->parts[part], err), "%s", name);
}

/* The job must have every part from `first` to `last`. */
static fc_status require(const fc_job *job, fc_part first, fc_part last, const char *advice,
                         fc_error *err) {
    for (fc_part part = first; part <= last; part++) {
        if (!job->parts[part])
            return fc_fail(err, FC_ERR_INPUT, "\"%s\" is missing%s", fc_job_part_name(job, part),
                           advice);
    }
    return FC_OK;
}

static bool has_any(const fc_job *job, fc_part first, fc_part last) {
    for (fc_part part = first; part <= last; part++) {
        if (job->parts[part]) return true;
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
    static const char *const keys[] = {"type", "query", "table", "default"};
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

static fc_status read_key_dtype(fc_job *job, fc_error *err) {
    const fc_port keys = fc_port_result(job, FC_PART_CLIENT_KEYS);
    if (fc_type_is_optional(keys.type))
        return fc_port_refuse(keys, "never missing (a client without keys gives an empty vector)",
                              err);
    const bool is_vector =
        fc_type_kind_of(keys.type) == FC_TYPE_TENSOR && fc_type_rank(keys.type) == 1;
    const fc_dtype dtype = job->select->key_dtype = is_vector ? fc_type_dtype(keys.type) : FC_BOOL;
    if (dtype == FC_INT32) return FC_OK;
    if (job->parts[FC_PART_SELECT_FN])
        return fc_port_refuse(keys, "int32[N] or int32[?] for a select_fn", err);
    if (dtype == FC_INT64 || dtype == FC_STR) return FC_OK;
    return fc_port_refuse(keys, "a vector of int32, int64 or str, such as int32[?]", err);
}

static fc_status read_max_key(json_t *object, const fc_job_origin *origin, fc_job *job,
                              fc_error *err) {
    const json_t *member = json_object_get(object, "max_key");
    fc_select_spec *select = job->select;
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
    if (json_is_object(member)) return read_part(object, origin, job, FC_PART_MAX_KEY, err);
    const json_int_t number = json_integer_value(member);
    if (!json_is_integer(member) || number < 0 || number > INT32_MAX)
        return fc_fail(err, FC_ERR_INPUT,
                       "\"max_key\" must be a computation, or an int32 from 0 to %d", INT32_MAX);
    select->max_key = number;
    return FC_OK;
}

static fc_status read_select(json_t *object, const fc_job_origin *origin, fc_job *job,
                             fc_error *err) {
    static const char *const keys[] = {"client_keys", "max_key", "lookup", "select_fn"};
    job->select = fc_alloc(1, sizeof *job->select);
    fc_status status = fc_members_check(object, keys, FC_COUNT_OF(keys), err);
    if (status == FC_OK) status = read_part(object, origin, job, FC_PART_CLIENT_KEYS, err);
    if (status == FC_OK) status = require(job, FC_PART_CLIENT_KEYS, FC_PART_CLIENT_KEYS, "", err);
    if (status == FC_OK) status = read_part(object, origin, job, FC_PART_SELECT_FN, err);
    if (status != FC_OK) return status;

    json_t *lookup = json_object_get(object, "lookup");
    const fc_computation_spec *select_fn = job->parts[FC_PART_SELECT_FN];
    if (!lookup == !select_fn)
        return fc_fail(err, FC_ERR_INPUT, "give either \"lookup\" or \"select_fn\"");
    if (select_fn)
        job->select->slice_type = fc_type_copy(fc_type_result(select_fn->type));
    else
        status = fc_wrap(err, read_lookup(lookup, job->select, err), "lookup");
    if (status == FC_OK) status = read_key_dtype(job, err);
    return status == FC_OK ? read_max_key(object, origin, job, err) : status;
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
    static const char *const keys[] = {"name", "key_fields"};
    fc_status status = fc_members_check(object, keys, FC_COUNT_OF(keys), err);
    if (status == FC_OK) status = read_aggregate_name(object, "name", fold, err);
    const json_t *key_fields = json_object_get(object, "key_fields");
    if (status != FC_OK || !key_fields) return status;
    if (fold->aggregate != FC_AGGREGATE_SUM_BY_KEY)
        return fc_fail(err, FC_ERR_INPUT, "only sum_by_key has \"key_fields\"");
    if (json_integer_value(key_fields) < 1)
        return fc_fail(err, FC_ERR_INPUT, "\"key_fields\" must be an integer, 1 or more");
    fold->key_fields = (size_t)json_integer_value(key_fields);
    return FC_OK;
}

static fc_status read_aggregate(json_t *root, fc_job *job, fc_error *err) {
    if (!json_object_get(root, "aggregate"))
        return require(job, FC_PART_ZERO, FC_PART_REPORT,
                       "; give zero, accumulate, merge and report, or a built-in \"aggregate\"",
                       err);
    if (has_any(job, FC_PART_ZERO, FC_PART_REPORT))
        return fc_fail(err, FC_ERR_INPUT,
                       "give either \"aggregate\" or zero, accumulate, merge and report, not both");
    json_t *object = json_object_get(root, "aggregate");
    if (!json_is_object(object)) return read_aggregate_name(root, "aggregate", job->fold, err);
    return fc_wrap(err, read_aggregate_object(object, job->fold, err), "aggregate");
}

static fc_status read_reduction(json_t *root, fc_job *job, fc_error *err) {
    const fc_part first_sum = FC_PART_SECURE_SUM_BITWIDTH;
    const fc_part last_sum = FC_PART_SECURE_MODULAR_SUM_MODULUS;
    job->fold = fc_alloc(1, sizeof *job->fold);
    job->fold->has_secure_sums = has_any(job, first_sum, last_sum);
    fc_status status =
        fc_member_flag(root, "allow_non_finite_state", &job->fold->allows_non_finite_state, err);
    if (status == FC_OK) status = require(job, FC_PART_UPDATE, FC_PART_UPDATE, "", err);
    if (status == FC_OK && job->fold->has_secure_sums)
        status = require(job, first_sum, last_sum, "; give all three secure sums or none", err);
    return status == FC_OK ? read_aggregate(root, job, err) : status;
}

fc_status fc_job_from_json(json_t *root, const fc_job_origin *origin, fc_job **out, fc_error *err) {
    fc_job *job = fc_alloc(1, sizeof *job);
    fc_status status = read_header(root, job, err);
    for (fc_part part = 0; status == FC_OK && part < FC_PART_COUNT; part++) {
        if (is_top_level(job, part)) status = read_part(root, origin, job, part, err);
    }
    if (status == FC_OK) status = require(job, FC_PART_CLIENT, FC_PART_CLIENT, "", err);
    json_t *select = json_object_get(root, "select");
    if (status == FC_OK && select)
        status = fc_wrap(err, read_select(select, origin, job, err), "select");
    if (status == FC_OK && job->form == FC_FORM_MAPREDUCE) status = read_reduction(root, job, err);
    if (status == FC_OK) status = fc_job_check_types(job, err);
    *out = status == FC_OK ? job : NULL;
    if (status != FC_OK) fc_job_free(job);
    return status;
}

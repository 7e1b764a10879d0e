/* The way from the clients back to the server: aggregates and secure sums. */
#include "job/check.h"
#include "types/brief.h"
#include "types/dtype.h"
#include "types/optional.h"

enum { SECURE_SUM_COUNT = 3 };

/* Sets of fc_dtype_class. */
enum {
    INTEGERS = 1 << FC_CLASS_SIGNED | 1 << FC_CLASS_UNSIGNED,
    FLOATS = 1 << FC_CLASS_FLOAT,
    REALS = INTEGERS | FLOATS,
    NUMBERS = REALS | 1 << FC_CLASS_COMPLEX,
    KEYS = INTEGERS | 1 << FC_CLASS_BOOL | 1 << FC_CLASS_TEXT,
};

static bool is_struct(const fc_type *type) {
    return fc_type_kind_of(type) == FC_TYPE_STRUCT;
}

static bool is_tensor_of(const fc_type *type, unsigned classes) {
    return fc_type_kind_of(type) == FC_TYPE_TENSOR && !fc_type_is_optional(type) &&
           (classes & 1U << fc_dtype_class_of(fc_type_dtype(type)));
}

static bool is_scalar_of(const fc_type *type, unsigned classes) {
    return is_tensor_of(type, classes) && fc_type_rank(type) == 0;
}

/* The first piece of `type` that cannot be added up, or NULL. */
static const fc_type *find_unsummable(const fc_type *type, unsigned classes) {
    if (!is_struct(type)) return is_tensor_of(type, classes) ? NULL : type;
    const fc_type *found = NULL;
    for (size_t i = 0; !found && i < fc_type_child_count(type); i++)
        found = find_unsummable(fc_type_child(type, i), classes);
    return found;
}

/* Leaving such values out, or counting them as 0, is for the job to choose. */
static fc_status check_none_missing(fc_port port, const char *otherwise, fc_error *err) {
    if (!fc_type_has_optional(port.type)) return FC_OK;
    return fc_fail(
        err, FC_ERR_INPUT,
        "the %s of %s may not hold missing values, but is %s; remove each T?'s question "
        "mark, and have %s leave out or replace what is missing, as coalesce(x, 0) does%s",
        port.role, port.owner, fc_type_brief(port.type).text, port.owner, otherwise);
}

static fc_status check_summable(fc_port port, unsigned classes, fc_error *err) {
    const fc_type *found = find_unsummable(port.type, classes);
    if (!found) return FC_OK;
    const char *noun = classes == INTEGERS ? "integer"
                       : classes == FLOATS ? "float"
                       : classes == REALS  ? "integer or float"
                                           : "numeric";
    return fc_fail(err, FC_ERR_INPUT, "the %s of %s may hold only %s tensors, but %s holds %s",
                   port.role, port.owner, noun, fc_type_brief(port.type).text,
                   fc_type_brief(found).text);
}

static bool is_called(const fc_type *type, size_t index, const char *name) {
    const char *given = fc_type_field_name(type, index);
    return !given || strcmp(given, name) == 0;
}

static fc_status check_mean(fc_port update, fc_error *err) {
    const fc_type *type = update.type;
    if (!is_struct(type) || fc_type_child_count(type) != 2 || !is_called(type, 0, "value") ||
        !is_called(type, 1, "weight"))
        return fc_port_refuse(update, "<value=V,weight=number>", err);
    const fc_port weight = fc_port_element(update, 1, "weight");
    if (!is_scalar_of(weight.type, REALS))
        return fc_port_refuse(weight, "an integer or float scalar", err);
    return check_summable(fc_port_element(update, 0, "value"), FLOATS, err);
}

static fc_status check_sum_by_key(fc_port update, size_t key_fields, fc_error *err) {
    const fc_type *row =
        fc_type_kind_of(update.type) == FC_TYPE_SEQUENCE ? fc_type_child(update.type, 0) : NULL;
    if (!row || !is_struct(row) || fc_type_child_count(row) == 0)
        return fc_port_refuse(update, "a sequence of structs whose first field is the key", err);
    const fc_port element = fc_port_element(update, 0, "element");
    if (key_fields > fc_type_child_count(row))
        return fc_fail(err, FC_ERR_INPUT, "\"key_fields\" is %zu, but %s has only %zu", key_fields,
                       fc_type_brief(row).text, fc_type_child_count(row));
    for (size_t i = 0; i < key_fields; i++) {
        const fc_port key = fc_port_element(element, i, "key");
        if (!is_scalar_of(key.type, KEYS))
            return fc_port_refuse(key, "an integer, bool or str scalar", err);
    }
    fc_status status = FC_OK;
    for (size_t i = key_fields; status == FC_OK && i < fc_type_child_count(row); i++)
        status = check_summable(fc_port_element(element, i, "values"), NUMBERS, err);
    return status;
}

/* Stricter than TFF by a little: with no client, one shard or a restored checkpoint, any of the
 * three that make an accumulator may be followed by any that takes one. */
static fc_status check_custom(const fc_step *step, fc_port update, fc_error *err) {
    const fc_port accumulate = fc_port_parameter(step, FC_PART_ACCUMULATE);
    const fc_port merge = fc_port_parameter(step, FC_PART_MERGE);
    const fc_part makers[] = {FC_PART_ZERO, FC_PART_ACCUMULATE, FC_PART_MERGE};
    const fc_port takers[] = {
        fc_port_element(accumulate, 0, "accumulator"),
        fc_port_element(merge, 0, "first accumulator"),
        fc_port_element(merge, 1, "second accumulator"),
        fc_port_parameter(step, FC_PART_REPORT),
    };
    fc_status status =
        fc_port_check_flow(update, fc_port_element(accumulate, 1, "second element"), err);
    for (size_t from = 0; from < FC_COUNT_OF(makers); from++) {
        for (size_t to = 0; status == FC_OK && to < FC_COUNT_OF(takers); to++)
            status = fc_port_check_flow(fc_port_result(step, makers[from]), takers[to], err);
    }
    return status;
}

static fc_status check_built_in(const fc_fold_spec *fold, fc_port update, fc_error *err) {
    const fc_status status =
        check_none_missing(update, "; or give your own zero, accumulate, merge and report", err);
    if (status != FC_OK) return status;
    switch (fold->aggregate) {
    case FC_AGGREGATE_SUM: return check_summable(update, NUMBERS, err);
    case FC_AGGREGATE_MEAN: return check_mean(update, err);
    case FC_AGGREGATE_SUM_BY_KEY: return check_sum_by_key(update, fold->key_fields, err);
    default: return check_summable(update, REALS, err);
    }
}

static fc_status check_aggregate(const fc_step *step, fc_port from, fc_port to, fc_error *err) {
    const fc_aggregate_kind kind = step->fold->aggregate;
    const fc_status status = kind == FC_AGGREGATE_CUSTOM
                                 ? check_custom(step, from, err)
                                 : fc_wrap(err, check_built_in(step->fold, from, err),
                                           "aggregate \"%s\"", fc_aggregate_names[kind]);
    if (status != FC_OK) return status;
    if (kind == FC_AGGREGATE_CUSTOM) from = fc_port_result(step, FC_PART_REPORT);
    if (kind == FC_AGGREGATE_MEAN) from = fc_port_element(from, 0, "mean value");
    return fc_port_check_flow(from, to, err);
}

/* One integer bounds everything below it; a struct bounds a struct, field by field. */
static bool bounds(const fc_type *bound, const fc_type *value) {
    if (!is_struct(bound)) return is_scalar_of(bound, INTEGERS);
    if (!is_struct(value) || fc_type_child_count(bound) != fc_type_child_count(value)) return false;
    for (size_t i = 0; i < fc_type_child_count(bound); i++) {
        if (!bounds(fc_type_child(bound, i), fc_type_child(value, i))) return false;
    }
    return true;
}

static fc_status check_secure_sum(fc_port bound, fc_port from, fc_port to, fc_error *err) {
    fc_status status = check_none_missing(from, "", err);
    if (status == FC_OK) status = check_summable(from, INTEGERS, err);
    if (status != FC_OK) return status;
    if (!bounds(bound.type, from.type))
        return fc_fail(err, FC_ERR_INPUT,
                       "the result of %s must be one integer, or one for each tensor in the %s of "
                       "%s, %s, but is %s",
                       bound.owner, from.role, from.owner, fc_type_brief(from.type).text,
                       fc_type_brief(bound.type).text);
    return fc_port_check_flow(from, to, err);
}

fc_status fc_step_check_reduction(const fc_step *step, fc_error *err) {
    const fc_port from = fc_port_update(step);
    const fc_port to = fc_port_element(fc_port_parameter(step, FC_PART_UPDATE), 1, "aggregate");
    if (!from.type)
        return strcmp(fc_type_compact(to.type), "<>") == 0
                   ? FC_OK
                   : fc_port_refuse(to, "<> in a job without \"work\"", err);
    if (!step->fold->has_secure_sums) return check_aggregate(step, from, to, err);

    static const char *const roles[SECURE_SUM_COUNT] = {"V1", "V2", "V3"};
    const size_t count = 1 + SECURE_SUM_COUNT;
    fc_status status = fc_port_check_struct(from, count, "<U,V1,V2,V3> with secure sums", err);
    if (status == FC_OK)
        status = fc_port_check_struct(to, count, "<R,V1,V2,V3> with secure sums", err);
    if (status != FC_OK) return status;
    status = check_aggregate(step, fc_port_element(from, 0, "U"), fc_port_element(to, 0, "R"), err);
    for (size_t i = 0; status == FC_OK && i < SECURE_SUM_COUNT; i++)
        status = check_secure_sum(fc_port_result(step, (fc_part)(FC_PART_SECURE_SUM_BITWIDTH + i)),
                                  fc_port_element(from, 1 + i, roles[i]),
                                  fc_port_element(to, 1 + i, roles[i]), err);
    return status;
}

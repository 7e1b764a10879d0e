/* The type rule of federated_select. */
#include "types/brief.h"
#include "types/node.h"

static bool is_int32(const fc_type *type, size_t rank) {
    return type->kind == FC_TYPE_TENSOR && type->dtype == FC_INT32 && type->rank == rank &&
           !type->optional;
}

static fc_status refuse(const char *rule, const fc_type *type, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "federated_select: %s, but its type is %s", rule,
                   fc_type_brief(type).text);
}

static bool is_placed_at(const fc_type *type, fc_placement placement) {
    return type->kind == FC_TYPE_FEDERATED && type->placement == placement;
}

static fc_status check_keys(const fc_type *keys, fc_error *err) {
    if (!is_placed_at(keys, FC_CLIENTS))
        return refuse("client_keys must be placed at CLIENTS", keys, err);
    const fc_type *member = keys->children[0];
    if (member->kind != FC_TYPE_TENSOR || member->dtype != FC_INT32 || member->optional)
        return refuse("client_keys must be an int32 tensor", keys, err);
    if (member->rank != 1) return refuse("client_keys must have one dimension", keys, err);
    return FC_OK;
}

static fc_status check_server_side(const fc_type *max_key, const fc_type *value, fc_error *err) {
    if (!is_placed_at(max_key, FC_SERVER))
        return refuse("max_key must be placed at SERVER", max_key, err);
    if (!max_key->all_equal) return refuse("max_key must be all-equal", max_key, err);
    if (!is_int32(max_key->children[0], 0))
        return refuse("max_key must be an int32 scalar", max_key, err);
    if (!is_placed_at(value, FC_SERVER))
        return refuse("the server value must be placed at SERVER", value, err);
    if (!value->all_equal) return refuse("the server value must be all-equal", value, err);
    return FC_OK;
}

static fc_status check_select_fn(const fc_type *select_fn, const fc_type *value, const fc_type *key,
                                 fc_error *err) {
    if (select_fn->kind != FC_TYPE_FUNCTION)
        return refuse("select_fn must be a function", select_fn, err);
    const fc_type *pair = fc_type_parameter(select_fn);
    if (!pair || pair->kind != FC_TYPE_STRUCT || pair->child_count != 2)
        return refuse("select_fn must take the server value and a key", select_fn, err);
    if (!fc_type_is_assignable(pair->children[1], key))
        return refuse("select_fn must take an int32 key", select_fn, err);
    return fc_wrap(err, fc_type_check_assignable(pair->children[0], value, err),
                   "federated_select: select_fn does not accept the server value");
}

fc_status fc_type_federated_select(const fc_type *client_keys, const fc_type *max_key,
                                   const fc_type *server_value, const fc_type *select_fn,
                                   fc_type **out, fc_error *err) {
    *out = NULL;
    fc_status status = check_keys(client_keys, err);
    if (status == FC_OK) status = check_server_side(max_key, server_value, err);
    if (status == FC_OK)
        status = check_select_fn(select_fn, server_value->children[0], max_key->children[0], err);
    if (status != FC_OK) return status;

    fc_type *slices = NULL;
    status = fc_type_new_sequence(fc_type_result(select_fn), &slices, err);
    if (status == FC_OK) status = fc_type_new_federated(slices, FC_CLIENTS, false, out, err);
    fc_type_free(slices);
    return fc_wrap(err, status, "federated_select: select_fn's results cannot form a sequence");
}

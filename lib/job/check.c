/* The way from the server to the clients, and of the state from round to round. */
#include "job/check.h"

static bool takes_nothing(fc_part part) {
    return part == FC_PART_INITIALIZE || part == FC_PART_ZERO ||
           (part >= FC_PART_SECURE_SUM_BITWIDTH && part <= FC_PART_SECURE_MODULAR_SUM_MODULUS);
}

/* How the part's parameter is spelled, if it has to be a struct; NULL otherwise. */
static const char *parameter_shape(const fc_job *job, fc_part part) {
    const bool broadcast = job->form == FC_FORM_BROADCAST;
    if (part == FC_PART_CLIENT && job->select)
        return broadcast ? "<context,data,selected*>" : "<data,context,selected*>";
    switch (part) {
    case FC_PART_CLIENT:
    case FC_PART_CLIENT_KEYS: return broadcast ? "<context,data>" : "<data,context>";
    case FC_PART_SELECT_FN: return "<server data,int32>";
    case FC_PART_ACCUMULATE: return "<accumulator,update>";
    case FC_PART_MERGE: return "<accumulator,accumulator>";
    case FC_PART_UPDATE: return "<state,aggregate>";
    default: return NULL;
    }
}

static fc_status check_parameter(const fc_job *job, fc_part part, fc_error *err) {
    const fc_port parameter = fc_port_parameter(job, part);
    if (takes_nothing(part))
        return parameter.type ? fc_port_refuse(parameter, "absent, as in ( -> T)", err) : FC_OK;
    const char *shape = parameter_shape(job, part);
    if (!parameter.type)
        return fc_fail(err, FC_ERR_INPUT, "%s must take a parameter: %s", parameter.owner,
                       shape ? shape : "write <> for an empty one");
    const size_t count = part == FC_PART_CLIENT && job->select ? 3 : 2;
    return shape ? fc_port_check_struct(parameter, count, shape, err) : FC_OK;
}

static fc_port argument(const fc_job *job, fc_part part, size_t index, const char *role) {
    return fc_port_element(fc_port_parameter(job, part), index, role);
}

static fc_status check_flows(fc_port from, const fc_port *to, size_t count, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < count; i++)
        status = fc_port_check_flow(from, to[i], err);
    return status;
}

/* A value from a file has no declared type. It takes that of the receiver that all others accept.
 * At least one receiver has a type. */
static fc_status find_narrowest(const fc_port *receivers, size_t count, fc_port *out,
                                fc_error *err) {
    fc_error fault = {0};
    for (size_t i = 0; i < count; i++) {
        *out = receivers[i];
        if (out->type && check_flows(*out, receivers, count, &fault) == FC_OK) return FC_OK;
    }
    *err = fault;
    return FC_ERR_INPUT;
}

static fc_status check_server_side(fc_job *job, fc_error *err) {
    const fc_port contexts[] = {argument(job, FC_PART_CLIENT, job->context_index, "context"),
                                argument(job, FC_PART_CLIENT_KEYS, job->context_index, "context")};
    const fc_port computed = fc_port_result(job, FC_PART_CONTEXT);
    fc_status status = check_flows(computed, contexts, FC_COUNT_OF(contexts), err);
    if (status != FC_OK) return status;

    const fc_port receivers[] = {
        computed.type ? fc_port_parameter(job, FC_PART_CONTEXT) : contexts[0],
        computed.type ? (fc_port){0} : contexts[1],
        fc_port_parameter(job, FC_PART_MAX_KEY),
        argument(job, FC_PART_SELECT_FN, 0, "server data"),
        argument(job, FC_PART_UPDATE, 0, "state"),
    };
    fc_port server;
    status = find_narrowest(receivers, FC_COUNT_OF(receivers), &server, err);
    if (status != FC_OK) return status;
    job->server_type = fc_type_copy(server.type);
    job->context_type = fc_type_copy(computed.type ? computed.type : server.type);

    status = fc_port_check_flow(fc_port_result(job, FC_PART_INITIALIZE), server, err);
    if (status != FC_OK) return status;
    return fc_port_check_flow(fc_port_element(fc_port_result(job, FC_PART_UPDATE), 0, "new state"),
                              server, err);
}

static fc_status check_client_data(fc_job *job, fc_error *err) {
    const fc_port receivers[] = {argument(job, FC_PART_CLIENT, job->data_index, "data"),
                                 argument(job, FC_PART_CLIENT_KEYS, job->data_index, "data")};
    fc_port data;
    const fc_status status = find_narrowest(receivers, FC_COUNT_OF(receivers), &data, err);
    if (status == FC_OK) job->data_type = fc_type_copy(data.type);
    return status;
}

static bool is_int32(const fc_type *type, size_t rank) {
    return fc_type_kind_of(type) == FC_TYPE_TENSOR && fc_type_dtype(type) == FC_INT32 &&
           fc_type_rank(type) == rank && !fc_type_is_optional(type);
}

static fc_status check_keys(const fc_job *job, fc_error *err) {
    const fc_port max_key = fc_port_result(job, FC_PART_MAX_KEY);
    if (max_key.type && !is_int32(max_key.type, 0)) return fc_port_refuse(max_key, "int32", err);
    const fc_port key = argument(job, FC_PART_SELECT_FN, 1, "key");
    if (key.type && !is_int32(key.type, 0) && !is_int32(key.type, FC_UNKNOWN_RANK))
        return fc_port_refuse(key, "int32", err);
    return FC_OK;
}

static fc_status check_slices(const fc_job *job, fc_error *err) {
    const char *source = job->parts[FC_PART_SELECT_FN] ? "select_fn" : "lookup";
    fc_type *slices = NULL;
    fc_status status = fc_wrap(err, fc_type_new_sequence(job->select->slice_type, &slices, err),
                               "the values of %s cannot form a sequence", source);
    if (status == FC_OK)
        status = fc_port_check_flow((fc_port){source, "selected values", slices},
                                    argument(job, FC_PART_CLIENT, 2, "third element"), err);
    fc_type_free(slices);
    return status;
}

fc_status fc_job_check_types(fc_job *job, fc_error *err) {
    const bool broadcast = job->form == FC_FORM_BROADCAST;
    job->context_index = broadcast ? 0 : 1;
    job->data_index = broadcast ? 1 : 0;
    const fc_port updated = fc_port_result(job, FC_PART_UPDATE);

    fc_status status = FC_OK;
    for (fc_part part = 0; status == FC_OK && part < FC_PART_COUNT; part++) {
        if (job->parts[part]) status = check_parameter(job, part, err);
    }
    if (status == FC_OK) status = fc_port_check_struct(updated, 2, "<state,output>", err);
    if (status == FC_OK && job->select) status = check_keys(job, err);
    if (status == FC_OK && job->select) status = check_slices(job, err);
    if (status == FC_OK) status = check_server_side(job, err);
    if (status == FC_OK) status = check_client_data(job, err);
    if (status == FC_OK && !broadcast) status = fc_job_check_reduction(job, err);
    if (status != FC_OK) return status;

    job->result_type = fc_type_copy(fc_port_result(job, FC_PART_CLIENT).type);
    job->output_type = fc_type_copy(broadcast ? job->result_type : fc_type_child(updated.type, 1));
    return FC_OK;
}

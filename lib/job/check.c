/* The way from the server to the clients, and of the state from round to round. */
#include "job/check.h"
#include "job/privacy.h"

#include "job/definition.h"

static bool takes_nothing(fc_part part) {
    return part == FC_PART_INITIALIZE || part == FC_PART_FIRST_CLIENT_STATE ||
           part == FC_PART_ZERO ||
           (part >= FC_PART_SECURE_SUM_BITWIDTH && part <= FC_PART_SECURE_MODULAR_SUM_MODULUS);
}

static bool takes_own(const fc_step *step) {
    return step->uses_client_state || fc_step_takes_kept(step);
}

static const char *own_role(const fc_step *step) {
    return fc_step_takes_kept(step) ? "kept value" : "client state";
}

static size_t client_argument_count(const fc_step *step) {
    return 2 + (size_t)(step->select != NULL) + takes_own(step);
}

static fc_status check_client_parameter(const fc_step *step, fc_part part, fc_error *err) {
    const bool has_slices = part == FC_PART_CLIENT && step->select;
    const bool has_own = part == FC_PART_CLIENT ? takes_own(step) : fc_step_keys_take_own(step);
    fc_error shape;
    fc_error_set(&shape, "<%s%s%s%s>", step->data_index ? "context,data" : "data,context",
                 has_slices ? ",selected*" : "", has_own ? "," : "", has_own ? own_role(step) : "");
    const fc_port parameter = fc_port_parameter(step, part);
    if (!parameter.type)
        return fc_fail(err, FC_ERR_INPUT, "%s must take a parameter: %s", parameter.owner,
                       shape.message);
    return fc_port_check_struct(parameter, 2 + (size_t)has_slices + has_own, shape.message, err);
}

/* How the part's parameter is spelled, if it has to be a pair; NULL otherwise. */
static const char *parameter_shape(fc_part part) {
    switch (part) {
    case FC_PART_SELECT_FN: return "<server data,int32>";
    case FC_PART_ACCUMULATE: return "<accumulator,update>";
    case FC_PART_MERGE: return "<accumulator,accumulator>";
    case FC_PART_WRITE_BACK: return "<row,total>";
    case FC_PART_UPDATE: return "<state,aggregate>";
    default: return NULL;
    }
}

static fc_status check_parameter(const fc_step *step, fc_part part, fc_error *err) {
    const fc_port parameter = fc_port_parameter(step, part);
    if (takes_nothing(part))
        return parameter.type ? fc_port_refuse(parameter, "absent, as in ( -> T)", err) : FC_OK;
    if (part == FC_PART_CLIENT || part == FC_PART_CLIENT_KEYS)
        return check_client_parameter(step, part, err);
    const char *shape = parameter_shape(part);
    if (!parameter.type)
        return fc_fail(err, FC_ERR_INPUT, "%s must take a parameter: %s", parameter.owner,
                       shape ? shape : "write <> for an empty one");
    return shape ? fc_port_check_struct(parameter, 2, shape, err) : FC_OK;
}

static fc_port argument(const fc_step *step, fc_part part, size_t index, const char *role) {
    return fc_port_element(fc_port_parameter(step, part), index, role);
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

static fc_port context_receiver(const fc_step *step, fc_part part) {
    return argument(step, part, step->context_index, "context");
}

static void add_state_receivers(const fc_step *step, fc_buffer *ports) {
    const bool computes = step->parts[FC_PART_CONTEXT] != NULL;
    const fc_port receivers[] = {
        computes ? fc_port_parameter(step, FC_PART_CONTEXT)
                 : context_receiver(step, FC_PART_CLIENT),
        computes ? (fc_port){0} : context_receiver(step, FC_PART_CLIENT_KEYS),
        fc_port_parameter(step, FC_PART_MAX_KEY),
        argument(step, FC_PART_SELECT_FN, 0, "server data"),
        argument(step, FC_PART_UPDATE, 0, "state"),
        fc_port_parameter(step, FC_PART_SERVER_RESULT),
    };
    fc_buffer_append(ports, receivers, sizeof receivers);
}

static fc_status check_server_state(fc_job *job, fc_error *err) {
    fc_buffer receivers = {0};
    for (size_t i = 0; i < job->step_count; i++) {
        if (!fc_step_follows(&job->steps[i])) add_state_receivers(&job->steps[i], &receivers);
    }
    *FC_PUSH(fc_port, &receivers) = fc_port_parameter(job->steps, FC_PART_STOP);
    fc_port server;
    fc_status status = find_narrowest(FC_ITEMS(fc_port, &receivers),
                                      FC_ITEM_COUNT(fc_port, &receivers), &server, err);
    fc_buffer_free(&receivers);
    if (status != FC_OK) return status;
    job->server_type = fc_type_copy(server.type);

    status = fc_port_check_flow(fc_port_result(job->steps, FC_PART_INITIALIZE), server, err);
    for (size_t i = 0; status == FC_OK && i < job->step_count; i++) {
        if (fc_step_is_before(&job->steps[i])) continue;
        const fc_port updated = fc_port_result(&job->steps[i], FC_PART_UPDATE);
        status = fc_port_check_flow(fc_port_element(updated, 0, "new state"), server, err);
    }
    return status;
}

/* Fills in two, of which the second may have no type. */
static void list_own_receivers(const fc_step *step, fc_port *ports) {
    ports[0] = argument(step, FC_PART_CLIENT, client_argument_count(step) - 1, own_role(step));
    ports[1] = fc_step_keys_take_own(step) ? argument(step, FC_PART_CLIENT_KEYS, 2, own_role(step))
                                           : (fc_port){0};
}

static fc_status check_client_state(fc_job *job, fc_error *err) {
    if (!fc_job_any_step(job, fc_step_takes_client_state)) return FC_OK;
    const fc_port first = fc_port_result(job->steps, FC_PART_FIRST_CLIENT_STATE);
    fc_port receivers[2 * FC_MAX_STEPS] = {0}, kept;
    for (size_t i = 0; i < job->step_count; i++) {
        if (fc_step_takes_client_state(&job->steps[i]))
            list_own_receivers(&job->steps[i], &receivers[2 * i]);
    }
    fc_status status = find_narrowest(receivers, 2 * job->step_count, &kept, err);
    if (status != FC_OK) return status;
    job->client_state_type = fc_type_copy(kept.type);

    status = fc_port_check_flow(first, kept, err);
    for (size_t i = 0; status == FC_OK && i < job->step_count; i++) {
        const fc_port result = fc_port_result(&job->steps[i], FC_PART_CLIENT);
        if (fc_step_gives_client_state(&job->steps[i]))
            status = fc_port_check_flow(fc_port_element(result, 1, "new client state"), kept, err);
    }
    return status;
}

/* The way of the server's value, and of the clients' own, from the step before this one. */
static fc_status check_handed_on(fc_step *step, fc_error *err) {
    const fc_job *job = step->job;
    const fc_port value =
        fc_step_follows(step) ? fc_port_result(step - 1, FC_PART_UPDATE) : (fc_port){0};
    const fc_port kept =
        fc_step_takes_kept(step)
            ? fc_port_element(fc_port_result(step - 1, FC_PART_CLIENT), 1, "kept value")
            : (fc_port){0};
    step->state_type = fc_type_copy(value.type ? value.type : job->server_type);
    if (takes_own(step))
        step->own_type = fc_type_copy(kept.type ? kept.type : job->client_state_type);

    fc_buffer receivers = {0};
    add_state_receivers(step, &receivers);
    const fc_status status =
        check_flows(value, FC_ITEMS(fc_port, &receivers), FC_ITEM_COUNT(fc_port, &receivers), err);
    fc_buffer_free(&receivers);
    if (status != FC_OK || !kept.type) return status;
    fc_port own[2];
    list_own_receivers(step, own);
    return check_flows(kept, own, FC_COUNT_OF(own), err);
}

static fc_status check_stop(const fc_job *job, fc_error *err) {
    const fc_port verdict = fc_port_result(job->steps, FC_PART_STOP);
    if (!verdict.type || strcmp(fc_type_compact(verdict.type), "bool") == 0) return FC_OK;
    return fc_port_refuse(verdict, "bool", err);
}

static fc_status check_client_data(fc_step *step, fc_error *err) {
    if (!step->parts[FC_PART_CLIENT]) return fc_type_parse("<>", &step->data_type, err);
    const fc_port receivers[] = {argument(step, FC_PART_CLIENT, step->data_index, "data"),
                                 argument(step, FC_PART_CLIENT_KEYS, step->data_index, "data")};
    fc_port data;
    const fc_status status = find_narrowest(receivers, FC_COUNT_OF(receivers), &data, err);
    if (status == FC_OK) step->data_type = fc_type_copy(data.type);
    return status;
}

static bool is_int32(const fc_type *type, size_t rank) {
    return fc_type_kind_of(type) == FC_TYPE_TENSOR && fc_type_dtype(type) == FC_INT32 &&
           fc_type_rank(type) == rank && !fc_type_is_optional(type);
}

static fc_status check_keys(const fc_step *step, fc_error *err) {
    const fc_port max_key = fc_port_result(step, FC_PART_MAX_KEY);
    if (max_key.type && !is_int32(max_key.type, 0)) return fc_port_refuse(max_key, "int32", err);
    const fc_port key = argument(step, FC_PART_SELECT_FN, 1, "key");
    if (key.type && !is_int32(key.type, 0) && !is_int32(key.type, FC_UNKNOWN_RANK))
        return fc_port_refuse(key, "int32", err);
    return FC_OK;
}

static fc_status check_slices(const fc_step *step, fc_error *err) {
    const char *source = step->parts[FC_PART_SELECT_FN] ? "select_fn" : "lookup";
    fc_type *slices = NULL;
    fc_status status = fc_wrap(err, fc_type_new_sequence(step->select->slice_type, &slices, err),
                               "the values of %s cannot form a sequence", source);
    if (status == FC_OK)
        status = fc_port_check_flow((fc_port){source, "selected values", slices},
                                    argument(step, FC_PART_CLIENT, 2, "third element"), err);
    fc_type_free(slices);
    return status;
}

/* All that has to hold before one part can be compared with another step's. */
static fc_status check_shapes(fc_step *step, fc_error *err) {
    const bool broadcast = fc_step_form(step) == FC_FORM_BROADCAST;
    step->context_index = broadcast ? 0 : 1;
    step->data_index = broadcast ? 1 : 0;
    fc_status status = FC_OK;
    for (fc_part part = 0; status == FC_OK && part < FC_PART_COUNT; part++) {
        if (step->parts[part]) status = check_parameter(step, part, err);
    }
    if (status == FC_OK && !fc_step_is_before(step))
        status =
            fc_port_check_struct(fc_port_result(step, FC_PART_UPDATE), 2, "<state,output>", err);
    if (status == FC_OK && fc_step_gives_own(step))
        status = fc_port_check_struct(fc_port_result(step, FC_PART_CLIENT), 2,
                                      step->keeps ? "<update,kept value>" : "<update,client state>",
                                      err);
    if (status == FC_OK && step->select) status = check_keys(step, err);
    if (status == FC_OK && step->select) status = check_slices(step, err);
    if (status != FC_OK) return status;
    const fc_port contexts[] = {context_receiver(step, FC_PART_CLIENT),
                                context_receiver(step, FC_PART_CLIENT_KEYS)};
    return check_flows(fc_port_result(step, FC_PART_CONTEXT), contexts, FC_COUNT_OF(contexts), err);
}

/* A computation's own type was allowed all that a server's value may take. */
static fc_status check_sizes(const fc_step *step, fc_error *err) {
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        const fc_type *result = fc_port_result(step, part).type;
        if (result && !fc_part_gives_server_value(part) &&
            fc_column_check_type(result, err) != FC_OK)
            return fc_wrap(err, FC_ERR_INPUT, "%s: the result", step->part_names[part]);
    }
    if (step->own_type && fc_column_check_type(step->own_type, err) != FC_OK)
        return fc_wrap(err, FC_ERR_INPUT, "the %s", own_role(step));
    return fc_wrap(err, fc_column_check_type(step->data_type, err), "the clients' data");
}

static fc_status settle_types(fc_step *step, fc_error *err) {
    fc_status status = check_handed_on(step, err);
    if (status == FC_OK) status = check_client_data(step, err);
    if (status == FC_OK) status = check_sizes(step, err);
    if (status == FC_OK && step->fold) status = fc_step_check_reduction(step, err);
    if (status != FC_OK) return status;
    const fc_type *computed = fc_port_result(step, FC_PART_CONTEXT).type;
    const fc_type *updated = fc_port_result(step, FC_PART_UPDATE).type;
    step->context_type = fc_type_copy(computed ? computed : step->state_type);
    step->result_type =
        fc_type_copy(step->parts[FC_PART_CLIENT] ? fc_port_update(step).type : step->data_type);
    if (fc_step_is_before(step)) return FC_OK;
    step->output_type = fc_type_copy(updated ? fc_type_child(updated, 1) : step->result_type);
    return FC_OK;
}

fc_status fc_job_check_types(fc_job *job, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < job->step_count; i++)
        status = check_shapes(&job->steps[i], err);
    if (status == FC_OK) status = check_server_state(job, err);
    if (status == FC_OK) status = check_client_state(job, err);
    if (status == FC_OK) status = check_stop(job, err);
    for (size_t i = 0; status == FC_OK && i < job->step_count; i++)
        status = settle_types(&job->steps[i], err);
    if (status == FC_OK) status = fc_job_check_tables(job, err);
    if (status == FC_OK) status = fc_job_check_privacy(job, err);
    if (status != FC_OK) return status;
    job->output_type = fc_job_round_type(job, 0);
    if (!job->output_type)
        return fc_fail(err, FC_ERR_INPUT, "the steps' outputs together pass the limits of a type");
    return fc_wrap(err, fc_column_check_type(job->output_type, err), "the output");
}

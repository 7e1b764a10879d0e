#include "job/check.h"
#include "types/brief.h"

fc_port fc_port_result(const fc_step *step, fc_part part) {
    const fc_computation_spec *spec = step->parts[part];
    return (fc_port){step->part_names[part], "result", spec ? fc_type_result(spec->type) : NULL};
}

fc_port fc_port_parameter(const fc_step *step, fc_part part) {
    const fc_computation_spec *spec = step->parts[part];
    return (fc_port){step->part_names[part], "parameter",
                     spec ? fc_type_parameter(spec->type) : NULL};
}

fc_port fc_port_update(const fc_step *step) {
    const fc_port result = fc_port_result(step, FC_PART_CLIENT);
    return fc_step_gives_own(step) ? fc_port_element(result, 0, "update") : result;
}

fc_port fc_port_element(fc_port port, size_t index, const char *role) {
    return (fc_port){port.owner, role, port.type ? fc_type_child(port.type, index) : NULL};
}

fc_status fc_port_check_flow(fc_port from, fc_port to, fc_error *err) {
    if (!from.type || !to.type) return FC_OK;
    return fc_wrap(err, fc_type_check_assignable(to.type, from.type, err),
                   "the %s of %s does not accept the %s of %s", to.role, to.owner, from.role,
                   from.owner);
}

fc_status fc_port_refuse(fc_port port, const char *rule, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "the %s of %s must be %s, but is %s", port.role, port.owner,
                   rule, fc_type_brief(port.type).text);
}

fc_status fc_port_check_struct(fc_port port, size_t count, const char *shape, fc_error *err) {
    if (!port.type ||
        (fc_type_kind_of(port.type) == FC_TYPE_STRUCT && fc_type_child_count(port.type) == count))
        return FC_OK;
    return fc_port_refuse(port, shape, err);
}

#include "engine/child/description.h"

#include "values/wire.h"

static void put_text(fc_buffer *out, const char *text) {
    fc_wire_put_bytes(out, fc_bytes_of(text ? text : ""));
}

static char *get_text(fc_wire *in) {
    const fc_bytes text = fc_wire_get_bytes(in);
    return text.size ? fc_strndup((const char *)text.data, text.size) : NULL;
}

void fc_description_write_head(const fc_computation_spec *spec, fc_buffer *out) {
    fc_wire_put_long(out, spec->engine);
    put_text(out, fc_type_compact(spec->type));
    put_text(out, spec->symbol);
    put_text(out, spec->python.file);
    put_text(out, spec->python.shard_function);
}

fc_bytes fc_description_graph(const fc_computation_spec *spec) {
    return spec->python.file ? fc_bytes_of("") : fc_buffer_bytes(&spec->graph);
}

fc_status fc_description_read(fc_bytes bytes, fc_computation_spec *spec, fc_error *err) {
    fc_wire in = fc_wire_over(bytes);
    spec->engine = (fc_engine_kind)fc_wire_get_long(&in);
    char *type = get_text(&in);
    const fc_status status = fc_type_parse(type, &spec->type, err);
    free(type);
    spec->symbol = get_text(&in);
    spec->python.file = get_text(&in);
    spec->python.shard_function = get_text(&in);
    spec->graph = (fc_buffer){(uint8_t *)in.at, in.left, in.left};
    return status;
}

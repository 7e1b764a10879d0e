/* The native computations of the job files in this folder. */
#include "maths.h"

#include <fedcast/native.h>
#include <string.h>

static fc_view_float32 floats_at(fc_in in, size_t field) {
    return fc_in_float32(fc_in_field_at(in, field));
}

FC_EXPORT(tiny);
void tiny(fc_in in, fc_out out) {
    fc_out_float32(out).data[0] = tiny_result(floats_at(in, 0).data[0], floats_at(in, 1).data[0]);
}

FC_EXPORT(keys);
void keys(fc_in in, fc_out out) {
    const fc_view_int32 data = fc_in_int32(fc_in_field_at(in, 1));
    memcpy(fc_out_int32(out).data, data.data, data.count * sizeof *data.data);
}

FC_EXPORT(embed);
void embed(fc_in in, fc_out out) {
    const fc_view_float32 rows = fc_in_float32(fc_in_items(fc_in_field_at(in, 2)));
    float *sum = fc_out_float32(out).data;
    for (size_t at = 0; at < rows.count; at += EMBEDDING_WIDTH)
        embedding_add(rows.data + at, sum);
}

/* The clients' positions are spread over the whole context. */
FC_EXPORT(pick);
void pick(fc_in in, fc_out out) {
    const fc_view_float32 context = floats_at(in, 0);
    const size_t position = (size_t)fc_in_int32(fc_in_field_at(in, 1)).data[0];
    if (position >= context.count) fc_call_fail(in.call, "the position is past the context");
    fc_out_float32(out).data[0] = context.data[position];
}

/* A chain of multiplications that touches no memory, and whose end is a modular power. */
FC_EXPORT(spin);
void spin(fc_in in, fc_out out) {
    const int32_t steps = fc_in_int32(fc_in_field_at(in, 0)).data[0];
    uint32_t value = (uint32_t)fc_in_int32(fc_in_field_at(in, 1)).data[0];
    for (int32_t i = 0; i < steps; i++)
        value = (uint32_t)((uint64_t)value * 48271 % INT32_MAX);
    fc_out_int32(out).data[0] = (int32_t)value;
}

/* Fills a result of any size with the client's first number. */
static void fill(fc_view_float32 data, fc_out out) {
    const fc_mutable_view_float32 result = fc_out_float32(out);
    for (size_t i = 0; i < result.count; i++)
        result.data[i] = data.data[0];
}

FC_EXPORT(widen);
void widen(fc_in in, fc_out out) {
    fill(floats_at(in, 1), out);
}

FC_EXPORT(work);
void work(fc_in in, fc_out out) {
    fill(floats_at(in, 0), out);
}

FC_EXPORT(weighted_work);
void weighted_work(fc_in in, fc_out out) {
    fill(floats_at(in, 0), fc_out_field(out, "value"));
    fc_out_float32(fc_out_field(out, "weight")).data[0] = 1;
}

FC_EXPORT(zeros);
void zeros(fc_in in, fc_out out) {
    (void)in;
    fc_out_float32(out);
}

/* Adds the aggregate to the state, and reports the state's last number. */
FC_EXPORT(update);
void update(fc_in in, fc_out out) {
    const fc_view_float32 state = floats_at(in, 0), aggregate = floats_at(in, 1);
    float *next = fc_out_float32(fc_out_field_at(out, 0)).data;
    for (size_t i = 0; i < state.count; i++)
        next[i] = state.data[i] + aggregate.data[i];
    fc_out_float32(fc_out_field_at(out, 1)).data[0] = next[state.count - 1];
}

/* The native computations of the job files in this folder. */
#include <fedcast/native.h>
#include <string.h>

#define EMBEDDING_WIDTH ((size_t)64)

static fc_view_float32 floats_at(fc_in in, size_t field) {
    return fc_in_float32(fc_in_field_at(in, field));
}

FC_EXPORT(keys);
void keys(fc_in in, fc_out out) {
    const fc_view_int32 data = fc_in_int32(fc_in_field_at(in, 1));
    memcpy(fc_out_int32(out).data, data.data, data.count * sizeof *data.data);
}

static void add_row(const float *restrict row, float *restrict sum) {
    for (size_t i = 0; i < EMBEDDING_WIDTH; i++)
        sum[i] += row[i];
}

FC_EXPORT(embed);
void embed(fc_in in, fc_out out) {
    const fc_view_float32 rows = fc_in_float32(fc_in_items(fc_in_field_at(in, 2)));
    float *sum = fc_out_float32(out).data;
    for (size_t at = 0; at < rows.count; at += EMBEDDING_WIDTH)
        add_row(rows.data + at, sum);
}

/* The result depends on every number of the context, and on its place. */
FC_EXPORT(scan);
void scan(fc_in in, fc_out out) {
    uint32_t sum = 0;
    for (uint32_t field = 0; field < 3; field++) {
        const fc_view_uint32 tensor = fc_in_uint32(fc_in_field_at(fc_in_field_at(in, 0), field));
        for (size_t i = 0; i < tensor.count; i++)
            sum += (field + 1) * (uint32_t)i * tensor.data[i];
    }
    fc_out_int64(out).data[0] = (int64_t)sum + fc_in_int32(fc_in_field_at(in, 1)).data[0];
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

FC_EXPORT(own_keys);
void own_keys(fc_in in, fc_out out) {
    const fc_view_int32 data = fc_in_int32(fc_in_field_at(in, 0));
    memcpy(fc_out_int32(out).data, data.data, data.count * sizeof *data.data);
}

/* Sends each row back as it was served, so that a stale one changes all that follows. */
FC_EXPORT(return_rows);
void return_rows(fc_in in, fc_out out) {
    const fc_view_float32 rows = fc_in_float32(fc_in_items(fc_in_field_at(in, 2)));
    const fc_out pairs = fc_out_append(out, rows.count / EMBEDDING_WIDTH);
    own_keys(in, fc_out_field(pairs, "key"));
    memcpy(fc_out_float32(fc_out_field(pairs, "row")).data, rows.data,
           rows.count * sizeof *rows.data);
}

/* Numbers stay multiples of 1/64 below 4, whose sums are exact in any order. */
FC_EXPORT(train_row);
void train_row(fc_in in, fc_out out) {
    const float *row = floats_at(in, 0).data, *total = floats_at(fc_in_field_at(in, 1), 1).data;
    float *trained = fc_out_float32(out).data;
    for (size_t i = 0; i < EMBEDDING_WIDTH; i++)
        trained[i] = (float)(((int)(64 * (2 * row[i] + total[i])) + 1) % 251) / 64;
}

FC_EXPORT(add_up_rows);
void add_up_rows(fc_in in, fc_out out) {
    const fc_view_float32 totals = floats_at(fc_in_items(fc_in_field_at(in, 1)), 1);
    double sum = 0;
    for (size_t i = 0; i < totals.count; i++)
        sum += totals.data[i];
    fc_out_float64(fc_out_field_at(out, 1)).data[0] = sum;
}

/* The result depends on all of the state, and on whose it is. */
FC_EXPORT(remember);
void remember(fc_in in, fc_out out) {
    const uint32_t own = (uint32_t)fc_in_int32(fc_in_field_at(in, 0)).data[0];
    const fc_view_uint32 before = fc_in_uint32(fc_in_field_at(in, 2));
    uint32_t *after = fc_out_uint32(fc_out_field_at(out, 1)).data, sum = 0;
    for (size_t i = 0; i < before.count; i++)
        sum += after[i] = before.data[i] + own * (uint32_t)(i + 1);
    fc_out_int64(fc_out_field_at(out, 0)).data[0] = sum ^ own;
}

FC_EXPORT(blank_memory);
void blank_memory(fc_in in, fc_out out) {
    (void)in;
    fc_out_uint32(out);
}

/* A job whose state is a struct of four uint32 tensors. See large_values.py. */
#include <fedcast/native.h>

enum { TENSORS = 4 };

static void add(fc_in from, uint32_t amount, fc_out to) {
    for (size_t i = 0; i < TENSORS; i++) {
        const fc_view_uint32 old = fc_in_uint32(fc_in_field_at(from, i));
        uint32_t *sum = fc_out_uint32(fc_out_field_at(to, i)).data;
        for (size_t j = 0; j < old.count; j++)
            sum[j] = old.data[j] + amount;
    }
}

FC_EXPORT(prepare);
void prepare(fc_in in, fc_out out) {
    add(in, 1, out);
}

FC_EXPORT(work);
void work(fc_in in, fc_out out) {
    uint32_t total = 0;
    for (size_t i = 0; i < TENSORS; i++) {
        const fc_view_uint32 tensor = fc_in_uint32(fc_in_field_at(fc_in_field_at(in, 1), i));
        for (size_t j = 0; j < tensor.count; j++)
            total += tensor.data[j] * (uint32_t)(i + 1);
    }
    fc_out_int64(out).data[0] = total + fc_in_int64(fc_in_field_at(in, 0)).data[0];
}

FC_EXPORT(update);
void update(fc_in in, fc_out out) {
    const int64_t total = fc_in_int64(fc_in_field_at(in, 1)).data[0];
    add(fc_in_field_at(in, 0), (uint32_t)(total % 7 + 1), fc_out_field_at(out, 0));
    fc_out_int64(fc_out_field_at(out, 1)).data[0] = total;
}

/* Computations over missing values. plugin.c has none, so that version 1's header builds it too. */
#include <fedcast/native.h>

#include <string.h>

/* The example of docs/native.md. */
FC_EXPORT(oldest);
void oldest(fc_in in, fc_out out) {
    const fc_in field = fc_in_field(fc_in_items(in), "age");
    const fc_view_int32 ages = fc_in_int32(fc_in_or_zeros(field));
    const int32_t *most = NULL;
    for (size_t i = 0; i < ages.count; i++)
        if (!fc_in_is_missing(field, i) && (!most || ages.data[i] > *most)) most = &ages.data[i];
    if (most)
        fc_out_int32(out).data[0] = *most;
    else
        fc_out_missing(out);
}

static void copy_tensor(fc_in in, fc_out out, bool is_text) {
    if (fc_in_is_missing(in, 0)) {
        fc_out_missing(out);
        return;
    }
    size_t rank, count = 1;
    const int64_t *dims = fc_in_shape(in, &rank);
    for (size_t i = 0; i < rank; i++)
        count *= (size_t)dims[i];
    fc_out_shape(out, dims, rank);
    if (!is_text) memcpy(fc_out_int8(out).data, fc_in_int8(in).data, count);
    for (size_t i = 0; is_text && i < count; i++)
        fc_out_text(out, fc_in_text(in, i).data, fc_in_text(in, i).size);
}

/* Of a sequence of pairs: any tensor of int8, and any of texts. */
FC_EXPORT(copy);
void copy(fc_in in, fc_out out) {
    const fc_in rows = fc_in_items(in);
    const fc_out copies = fc_out_append(out, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        for (size_t field = 0; field < 2; field++)
            copy_tensor(fc_in_field_at(fc_in_at(rows, i), field),
                        fc_out_field_at(fc_out_at(copies, i), field), field == 1);
}

/* (<int32,str?*,int8[?]?> -> <a=int32,b=str[2]?*>), wrongly if it is given a number above 0. */
FC_EXPORT(misuse);
void misuse(fc_in in, fc_out out) {
    const fc_in texts = fc_in_items(fc_in_field_at(in, 1)), list = fc_in_field_at(in, 2);
    const fc_out a = fc_out_field(out, "a"), b = fc_out_append(fc_out_field(out, "b"), 2);
    size_t rank;
    switch (fc_in_int32(fc_in_field_at(in, 0)).data[0]) {
    case 1: fc_in_text(texts, 1); break;
    case 2: fc_in_shape(list, &rank); break;
    case 3: fc_in_is_missing(texts, 2); break;
    case 4: fc_in_is_missing(in, 0); break;
    case 5: fc_in_float32(fc_in_or_zeros(list)); break;
    case 6: fc_out_missing(a); break;
    case 7: fc_out_missing(fc_out_at(b, 1)); break;
    case 8: fc_out_text(b, "x", 1); break;
    case 9: fc_out_missing(b); break;
    default: break;
    }
    fc_out_int32(a).data[0] =
        (int32_t)(fc_in_text(texts, 0).size + fc_in_text(fc_in_or_zeros(texts), 1).size) +
        (int32_t)fc_in_shape(fc_in_or_zeros(list), &rank)[0];
    fc_out_missing(b);
}

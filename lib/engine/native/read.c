#include "engine/native/call.h"

/* What the values hold between them: the elements of tensors, or the rows of sequences' child. */
static inline fc_span content_of(const fc_in *in) {
    const fc_native_place *place = in->place;
    return fc_column_spans(place->source, in->first, in->count);
}

static _Noreturn void fail_missing(const fc_in *in) {
    fc_native_misuse(in->call, in->place,
                     "a missing value was read; ask fc_in_is_missing first, or read it through "
                     "fc_in_or_zeros");
}

/* Code that knows nothing of missing values must not take them for zeros. */
static inline void check_present(const fc_in *in) {
    const fc_native_place *place = in->place;
    if (fc_column_any_missing(place->source, in->first, in->count) && !place->shows_missing)
        fail_missing(in);
}

fc_in fc_native_in_field(const fc_in *in, const char *name, size_t index) {
    const fc_native_place *place = in->place;
    index = fc_native_find_field(in->call, place, name, index);
    fc_native_place *field = &place->children[index];
    if (place->source) return (fc_in){in->call, field, in->first, in->count};
    const fc_argument *argument = &((fc_native_call *)in->call)->calls->arguments[index];
    if (argument->shared) return (fc_in){in->call, field, argument->first, 1};
    return (fc_in){in->call, field, argument->first + in->first, in->count};
}

fc_in fc_native_in_items(const fc_in *in) {
    const fc_native_place *place = in->place;
    fc_native_check_kind(in->call, place, FC_TYPE_SEQUENCE);
    const fc_span rows = content_of(in);
    return (fc_in){in->call, place->children, rows.first, rows.count};
}

fc_in fc_native_in_at(const fc_in *in, size_t index) {
    fc_native_check_index(in->call, in->place, index, in->count);
    return (fc_in){in->call, in->place, in->first + index, 1};
}

const int64_t *fc_native_in_shape(const fc_in *in, size_t *rank) {
    const fc_native_place *place = in->place;
    fc_native_check_kind(in->call, place, FC_TYPE_TENSOR);
    fc_native_check_single(in->call, place, in->count);
    check_present(in);
    return fc_column_shape(place->source, in->first, rank);
}

const void *fc_native_in_elements(const fc_in *in, fc_dtype dtype, size_t *count) {
    const fc_native_place *place = in->place;
    fc_native_check_dtype(in->call, place, dtype);
    check_present(in);
    const fc_span elements = content_of(in);
    *count = elements.count;
    return place->source->data.data + elements.first * place->source->element_size;
}

/* Only the tensor that holds the text matters. A missing one of open shape holds none. */
__attribute__((noinline)) static void check_text_present(const fc_in *in, size_t index) {
    const fc_column *source = ((const fc_native_place *)in->place)->source;
    if (in->count > 1 && source->row_elements == 0) return;
    const size_t row = source->row_elements ? index / source->row_elements : 0;
    if (row < in->count && fc_column_is_missing(source, in->first + row)) fail_missing(in);
}

fc_str fc_native_in_text(const fc_in *in, size_t index) {
    const fc_native_place *place = in->place;
    fc_native_check_dtype(in->call, place, FC_STR);
    if (place->source->missing.size > 0 && !place->shows_missing) check_text_present(in, index);
    const fc_span elements = content_of(in);
    if (index >= elements.count) fc_native_check_index(in->call, place, index, elements.count);
    const fc_bytes text = fc_column_text(place->source, elements.first + index);
    return (fc_str){(const char *)text.data, text.size};
}

bool fc_native_in_is_missing(const fc_in *in, size_t index) {
    const fc_native_place *place = in->place;
    fc_native_check_kind(in->call, place, FC_TYPE_TENSOR);
    fc_native_check_index(in->call, place, index, in->count);
    return fc_column_is_missing(place->source, in->first + index);
}

fc_in fc_native_in_or_zeros(const fc_in *in) {
    fc_native_place *place = in->place;
    fc_native_check_kind(in->call, place, FC_TYPE_TENSOR);
    return (fc_in){in->call, place->or_zeros ? place->or_zeros : place, in->first, in->count};
}

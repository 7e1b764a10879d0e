#include "formats/field_guess.h"

#include "base/memory.h"
#include "types/dtype.h"

void fc_field_guesses_free(fc_buffer *guesses) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_field_guess, guesses); i++) {
        const fc_field_guess *guess = &FC_ITEMS(fc_field_guess, guesses)[i];
        free(guess->name);
        fc_type_free(guess->type);
        free(guess->remark);
    }
    fc_buffer_free(guesses);
}

static bool fits_int64(fc_dtype dtype) {
    const fc_dtype_class class = fc_dtype_class_of(dtype);
    return class == FC_CLASS_SIGNED || (class == FC_CLASS_UNSIGNED && dtype != FC_UINT64);
}

static bool is_real(fc_dtype dtype) {
    return fits_int64(dtype) || fc_dtype_class_of(dtype) == FC_CLASS_FLOAT;
}

static fc_type *widen_tensors(const fc_type *a, const fc_type *b, bool cells_are_text) {
    const fc_dtype left = fc_type_dtype(a), right = fc_type_dtype(b);
    const fc_dtype dtype = left == right                           ? left
                           : fits_int64(left) && fits_int64(right) ? FC_INT64
                           : is_real(left) && is_real(right)       ? FC_FLOAT64
                                                                   : FC_STR;
    size_t rank = fc_type_rank(a);
    const bool is_mixed = rank != fc_type_rank(b) || (dtype == FC_STR && left != right);
    if (is_mixed && !cells_are_text) return NULL;
    if (is_mixed) rank = 0;

    int64_t dims[FC_MAX_RANK];
    for (size_t i = 0; rank != FC_UNKNOWN_RANK && i < rank; i++)
        dims[i] = fc_type_dims(a)[i] == fc_type_dims(b)[i] ? fc_type_dims(a)[i] : FC_UNKNOWN_DIM;
    fc_type *plain = NULL, *optional = NULL;
    fc_error unused;
    fc_type_new_tensor(is_mixed ? FC_STR : dtype, dims, rank, &plain, &unused);
    if (!plain || !(fc_type_is_optional(a) || fc_type_is_optional(b))) return plain;
    fc_type_new_optional(plain, &optional, &unused);
    fc_type_free(plain);
    return optional;
}

/* The search begins at `index`, where the field mostly is. A field without a name is only there. */
static const fc_type *counterpart(const fc_type *type, size_t index, const fc_type *other) {
    const char *name = fc_type_field_name(type, index);
    const size_t count = fc_type_child_count(other);
    for (size_t step = 0; step < count; step++) {
        const size_t at = (index + step) % count;
        const char *found = fc_type_field_name(other, at);
        if (name ? found && strcmp(found, name) == 0 : !found && at == index)
            return fc_type_child(other, at);
    }
    return NULL;
}

static fc_type *widen_field(const fc_type *type, size_t index, const fc_type *other,
                            fc_leniency leniency) {
    const fc_type *field = fc_type_child(type, index), *same = counterpart(type, index, other);
    if (same) return fc_type_widen(field, same, leniency);
    fc_type *optional = NULL;
    fc_error unused;
    if (leniency == FC_READS_ABSENT_AS_MISSING && fc_type_field_name(type, index))
        fc_type_new_optional(field, &optional, &unused);
    return optional;
}

static fc_type *widen_structs(const fc_type *a, const fc_type *b, fc_leniency leniency) {
    const size_t first = fc_type_child_count(a), most = first + fc_type_child_count(b);
    const char **names = (const char **)fc_alloc(most, sizeof *names);
    fc_type **fields = (fc_type **)fc_alloc(most, sizeof(fc_type *)), *whole = NULL;
    size_t count = 0;
    bool all_fit = true;
    for (size_t i = 0; all_fit && i < most; i++) {
        const fc_type *type = i < first ? a : b, *other = i < first ? b : a;
        const size_t index = i < first ? i : i - first;
        if (i >= first && counterpart(b, index, a)) continue;
        names[count] = fc_type_field_name(type, index);
        fields[count] = widen_field(type, index, other, leniency);
        all_fit = fields[count++] != NULL;
    }
    fc_error unused;
    if (all_fit) fc_type_new_struct(names, (const fc_type *const *)fields, count, &whole, &unused);
    while (count > 0)
        fc_type_free(fields[--count]);
    free((void *)fields);
    free((void *)names);
    return whole;
}

fc_type *fc_type_widen(const fc_type *a, const fc_type *b, fc_leniency leniency) {
    const fc_type_kind kind = fc_type_kind_of(a);
    if (kind != fc_type_kind_of(b)) return NULL;
    if (kind == FC_TYPE_TENSOR) return widen_tensors(a, b, leniency == FC_READS_CELLS_AS_TEXT);
    if (kind == FC_TYPE_STRUCT) return widen_structs(a, b, leniency);
    fc_type *element = fc_type_widen(fc_type_child(a, 0), fc_type_child(b, 0), leniency);
    fc_type *sequence = NULL;
    fc_error unused;
    if (element) fc_type_new_sequence(element, &sequence, &unused);
    fc_type_free(element);
    return sequence;
}

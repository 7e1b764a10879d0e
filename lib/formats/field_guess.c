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

static fc_type *widen_structs(const fc_type *a, const fc_type *b) {
    const size_t count = fc_type_child_count(a);
    if (count != fc_type_child_count(b)) return NULL;
    const char **names = (const char **)fc_alloc(count, sizeof *names);
    fc_type **fields = (fc_type **)fc_alloc(count, sizeof(fc_type *)), *whole = NULL;
    size_t done = 0;
    for (; done < count; done++) {
        const char *name = fc_type_field_name(a, done), *other = fc_type_field_name(b, done);
        if (strcmp(name ? name : "", other ? other : "") != 0) break;
        names[done] = name;
        fields[done] = fc_type_widen(fc_type_child(a, done), fc_type_child(b, done), false);
        if (!fields[done]) break;
    }
    fc_error unused;
    if (done == count)
        fc_type_new_struct(names, (const fc_type *const *)fields, count, &whole, &unused);
    while (done > 0)
        fc_type_free(fields[--done]);
    free((void *)fields);
    free((void *)names);
    return whole;
}

fc_type *fc_type_widen(const fc_type *a, const fc_type *b, bool cells_are_text) {
    const fc_type_kind kind = fc_type_kind_of(a);
    if (kind != fc_type_kind_of(b)) return NULL;
    if (kind == FC_TYPE_TENSOR) return widen_tensors(a, b, cells_are_text);
    if (kind == FC_TYPE_STRUCT) return widen_structs(a, b);
    fc_type *element = fc_type_widen(fc_type_child(a, 0), fc_type_child(b, 0), false);
    fc_type *sequence = NULL;
    fc_error unused;
    if (element) fc_type_new_sequence(element, &sequence, &unused);
    fc_type_free(element);
    return sequence;
}

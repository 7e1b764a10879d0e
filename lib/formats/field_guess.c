#include "formats/field_guess.h"

#include "base/memory.h"
#include "types/dtype.h"

void fc_field_guess_free(fc_field_guess *guess) {
    free(guess->name);
    fc_type_free(guess->type);
    fc_type_free(guess->long_integers);
    free(guess->remark);
    *guess = (fc_field_guess){0};
}

void fc_field_guesses_free(fc_buffer *guesses) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_field_guess, guesses); i++)
        fc_field_guess_free(&FC_ITEMS(fc_field_guess, guesses)[i]);
    fc_buffer_free(guesses);
}

fc_column_names *fc_field_guesses_names(const fc_buffer *guesses) {
    const size_t count = FC_ITEM_COUNT(fc_field_guess, guesses);
    fc_bytes *spelled = fc_alloc(count, sizeof *spelled);
    for (size_t i = 0; i < count; i++)
        spelled[i] = fc_bytes_of(FC_ITEMS(fc_field_guess, guesses)[i].name);
    fc_column_names *names = fc_column_names_new(spelled, count);
    free(spelled);
    return names;
}

static bool fits_int64(fc_dtype dtype) {
    const fc_dtype_class class = fc_dtype_class_of(dtype);
    return class == FC_CLASS_SIGNED || (class == FC_CLASS_UNSIGNED && dtype != FC_UINT64);
}

static bool is_real(fc_dtype dtype) {
    return fits_int64(dtype) || fc_dtype_class_of(dtype) == FC_CLASS_FLOAT;
}

static fc_type *widen_tensors(const fc_type *a, const fc_type *b) {
    const fc_dtype left = fc_type_dtype(a), right = fc_type_dtype(b);
    const fc_dtype dtype = left == right                           ? left
                           : fits_int64(left) && fits_int64(right) ? FC_INT64
                           : is_real(left) && is_real(right)       ? FC_FLOAT64
                                                                   : FC_STR;
    const size_t rank = fc_type_rank(a);
    if (rank != fc_type_rank(b) || (dtype == FC_STR && left != right)) return NULL;

    int64_t dims[FC_MAX_RANK];
    for (size_t i = 0; rank != FC_UNKNOWN_RANK && i < rank; i++)
        dims[i] = fc_type_dims(a)[i] == fc_type_dims(b)[i] ? fc_type_dims(a)[i] : FC_UNKNOWN_DIM;
    fc_type *plain = NULL, *optional = NULL;
    fc_error unused;
    fc_type_new_tensor(dtype, dims, rank, &plain, &unused);
    if (!plain || !(fc_type_is_optional(a) || fc_type_is_optional(b))) return plain;
    fc_type_new_optional(plain, &optional, &unused);
    fc_type_free(plain);
    return optional;
}

/* A struct in the making. Starts as {0}. */
typedef struct field_list {
    fc_buffer names, types;
    bool lacks_a_type;
} field_list;

/* Takes `type`, which may be NULL. */
static void add_field(field_list *fields, const char *name, fc_type *type) {
    *FC_PUSH(const char *, &fields->names) = name;
    *FC_PUSH(fc_type *, &fields->types) = type;
    fields->lacks_a_type |= !type;
}

static fc_type *take_struct(field_list *fields) {
    const size_t count = FC_ITEM_COUNT(fc_type *, &fields->types);
    fc_type *whole = NULL;
    fc_error unused;
    if (!fields->lacks_a_type)
        fc_type_new_struct(FC_ITEMS(const char *, &fields->names),
                           FC_ITEMS(const fc_type *, &fields->types), count, &whole, &unused);
    for (size_t i = 0; i < count; i++)
        fc_type_free(FC_ITEMS(fc_type *, &fields->types)[i]);
    fc_buffer_free(&fields->names);
    fc_buffer_free(&fields->types);
    return whole;
}

fc_type *fc_type_allow_missing(const fc_type *type) {
    if (fc_type_kind_of(type) == FC_TYPE_STRUCT && fc_type_child_count(type)) {
        field_list fields = {0};
        for (size_t i = 0; i < fc_type_child_count(type); i++)
            add_field(&fields, fc_type_field_name(type, i),
                      fc_type_allow_missing(fc_type_child(type, i)));
        return take_struct(&fields);
    }
    if (fc_type_is_optional(type)) return fc_type_copy(type);
    fc_type *optional = NULL;
    fc_error unused;
    if (fc_type_kind_of(type) == FC_TYPE_TENSOR) fc_type_new_optional(type, &optional, &unused);
    return optional;
}

static fc_column_names *field_names(const fc_type *structure) {
    const size_t count = fc_type_child_count(structure);
    fc_bytes *spelled = fc_alloc(count, sizeof *spelled);
    for (size_t i = 0; i < count; i++) {
        const char *name = fc_type_field_name(structure, i);
        spelled[i] = fc_bytes_of(name ? name : "");
    }
    fc_column_names *names = fc_column_names_new(spelled, count);
    free(spelled);
    return names;
}

/* For each field of `a`, the same one of `b`. The caller frees them, and *b_names. */
static size_t *pair_fields(const fc_type *a, const fc_type *b, fc_column_names **b_names) {
    size_t *pairs = fc_alloc(fc_type_child_count(a), sizeof *pairs);
    fc_column_names *a_names = field_names(a);
    *b_names = field_names(b);
    fc_column_names_pair(a_names, *b_names, pairs);
    fc_column_names_free(a_names);
    return pairs;
}

/* What becomes of a field that only one of two structs has. */
typedef fc_type *unpaired_rule(const fc_type *field);

static fc_type *widen(const fc_type *a, const fc_type *b, unpaired_rule *rule);

static void add_unpaired(field_list *fields, const fc_type *structure, size_t index,
                         unpaired_rule *rule) {
    const char *name = fc_type_field_name(structure, index);
    add_field(fields, name, name ? rule(fc_type_child(structure, index)) : NULL);
}

static fc_type *widen_structs(const fc_type *a, const fc_type *b, unpaired_rule *rule) {
    fc_column_names *b_names;
    size_t *pairs = pair_fields(a, b, &b_names);
    bool *is_paired = fc_alloc(fc_type_child_count(b), sizeof *is_paired);
    field_list fields = {0};
    for (size_t i = 0; i < fc_type_child_count(a); i++) {
        if (pairs[i] == FC_NO_COLUMN) {
            add_unpaired(&fields, a, i, rule);
            continue;
        }
        const char *name = fc_type_field_name(a, i);
        if (name && !fc_column_names_has(b_names, name)) name = fc_type_field_name(b, pairs[i]);
        add_field(&fields, name, widen(fc_type_child(a, i), fc_type_child(b, pairs[i]), rule));
        is_paired[pairs[i]] = true;
    }
    for (size_t i = 0; i < fc_type_child_count(b); i++)
        if (!is_paired[i]) add_unpaired(&fields, b, i, rule);
    free(is_paired);
    free(pairs);
    fc_column_names_free(b_names);
    return take_struct(&fields);
}

static fc_type *widen(const fc_type *a, const fc_type *b, unpaired_rule *rule) {
    const fc_type_kind kind = fc_type_kind_of(a);
    if (kind != fc_type_kind_of(b)) return NULL;
    if (kind == FC_TYPE_TENSOR) return widen_tensors(a, b);
    if (kind == FC_TYPE_STRUCT) return widen_structs(a, b, rule);
    fc_type *element = widen(fc_type_child(a, 0), fc_type_child(b, 0), rule);
    fc_type *sequence = NULL;
    fc_error unused;
    if (element) fc_type_new_sequence(element, &sequence, &unused);
    fc_type_free(element);
    return sequence;
}

fc_type *fc_type_widen(const fc_type *a, const fc_type *b) {
    return widen(a, b, fc_type_allow_missing);
}

fc_type *fc_type_unite(const fc_type *a, const fc_type *b) {
    return widen(a, b, fc_type_copy);
}

bool fc_type_rounds(const fc_type *type, const fc_type *long_integers) {
    const fc_type_kind kind = fc_type_kind_of(type);
    if (!long_integers || kind != fc_type_kind_of(long_integers)) return false;
    if (kind == FC_TYPE_TENSOR) return fc_dtype_class_of(fc_type_dtype(type)) == FC_CLASS_FLOAT;
    if (kind != FC_TYPE_STRUCT)
        return fc_type_rounds(fc_type_child(type, 0), fc_type_child(long_integers, 0));
    fc_column_names *names;
    size_t *pairs = pair_fields(long_integers, type, &names);
    bool rounds = false;
    for (size_t i = 0; !rounds && i < fc_type_child_count(long_integers); i++)
        rounds = pairs[i] != FC_NO_COLUMN &&
                 fc_type_rounds(fc_type_child(type, pairs[i]), fc_type_child(long_integers, i));
    free(pairs);
    fc_column_names_free(names);
    return rounds;
}

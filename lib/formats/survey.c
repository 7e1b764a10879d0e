#include "formats/survey.h"

#include "base/memory.h"
#include "base/text.h"
#include "formats/column_names.h"

#include <assert.h>
#include <stdio.h>

void fc_survey_end_array(fc_survey *survey, size_t length, uint64_t *clock) {
    if (survey->ended && length != survey->last_length) {
        survey->has_many_lengths = true;
        for (fc_survey *outer = survey->parent; outer && outer->kind == FC_SURVEY_ARRAY;
             outer = outer->parent)
            outer->is_uneven |= outer->began < survey->ended;
    }
    survey->last_length = length;
    survey->ended = ++*clock;
}

/* The first part that was left out. */
typedef struct omission {
    const fc_survey *part;
    const char *fault;
} omission;

/* What the enclosing types mean for one. */
typedef struct setting {
    bool is_optional, is_in_sequence;
    omission *omitted;
    bool keeps_only_long; /* For a guess's long_integers. */
} setting;

static fc_type *type_of(const fc_survey *survey, setting around);

static fc_type *omit(const fc_survey *survey, const char *fault, setting around) {
    if (!around.omitted->part) *around.omitted = (omission){survey, fault};
    return NULL;
}

static fc_type *new_tensor(const fc_survey *survey, fc_dtype dtype, const int64_t *dims,
                           size_t rank, setting around) {
    const fc_survey *element = survey;
    while (element->kind == FC_SURVEY_ARRAY)
        element = fc_survey_child(element, 0);
    if (around.keeps_only_long && !(dtype == FC_INT64 && element->has_long_integer)) return NULL;
    fc_type *type = NULL, *optional = NULL;
    fc_error unused;
    if (fc_type_new_tensor(dtype, dims, rank, &type, &unused) != FC_OK)
        return omit(survey, "holds arrays that are too large for a tensor", around);
    if (!around.is_optional) return type;
    fc_type_new_optional(type, &optional, &unused);
    fc_type_free(type);
    return optional;
}

/* Gives false if the arrays are no tensor. */
static bool find_shape(const fc_survey *array, int64_t *dims, size_t *rank, fc_dtype *dtype) {
    const fc_survey *level = array;
    for (*rank = 0; level->kind == FC_SURVEY_ARRAY && *rank < FC_MAX_RANK;) {
        dims[(*rank)++] = level->has_many_lengths || level->last_length == 0
                              ? FC_UNKNOWN_DIM
                              : (int64_t)level->last_length;
        level = fc_survey_child(level, 0);
        if (level->has_missing || level->fault) return false;
    }
    *dtype = level->kind == FC_SURVEY_NOTHING ? FC_FLOAT64 : level->dtype;
    return !array->is_uneven && level->kind <= FC_SURVEY_SCALAR;
}

/* Takes `element`, which may be NULL. */
static fc_type *new_sequence(const fc_survey *survey, fc_type *element, setting around) {
    if (!element) return NULL;
    fc_type *type = NULL;
    fc_error unused;
    fc_type_new_sequence(element, &type, &unused);
    fc_type_free(element);
    return type ? type : omit(survey, "is too large for a type", around);
}

static fc_type *sequence_of(const fc_survey *array, setting around) {
    const fc_survey *items = fc_survey_child(array, 0);
    if (items->fault) return omit(items, items->fault, around);
    if (around.is_in_sequence)
        return omit(array, "holds arrays that are no tensor, and sequences do not nest", around);
    if (around.is_optional)
        return omit(array, "holds arrays that are no tensor, and a sequence cannot be missing",
                    around);
    around.is_in_sequence = true;
    return new_sequence(array, type_of(items, around), around);
}

static fc_column_names *names_of(const fc_survey *structure) {
    const size_t count = fc_survey_child_count(structure);
    fc_bytes *names = fc_alloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = fc_survey_child(structure, i)->name;
    fc_column_names *columns = fc_column_names_new(names, count);
    free(names);
    return columns;
}

/* Keys have no position, so a name that only a position tells apart would find nothing. */
static fc_type *type_of_field(const fc_survey *field, const fc_survey *values, const char *name,
                              setting around) {
    fc_column_names *alone = fc_column_names_new(&field->name, 1);
    const bool is_found =
        fc_column_names_has(alone, name) && !memchr(field->name.data, 0, field->name.size);
    fc_column_names_free(alone);
    if (is_found) return type_of(values, around);
    return omit(field, "is no name for a field, or differs from another only in spelling", around);
}

static fc_type *struct_of(const fc_survey *structure, bool is_by_column, setting around) {
    const size_t count = fc_survey_child_count(structure);
    if (count == 0 && around.is_optional)
        return omit(structure, "holds only empty objects and nulls", around);
    fc_column_names *columns = names_of(structure);
    const char **names = (const char **)fc_alloc(count, sizeof *names);
    fc_type **fields = (fc_type **)fc_alloc(count, sizeof(fc_type *)), *type = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const fc_survey *field = fc_survey_child(structure, i);
        names[kept] = fc_column_names_field(columns, i);
        fields[kept] = type_of_field(field, is_by_column ? fc_survey_child(field, 0) : field,
                                     names[kept], around);
        kept += fields[kept] != NULL;
    }
    fc_error unused;
    if ((kept || !count) &&
        fc_type_new_struct(names, (const fc_type *const *)fields, kept, &type, &unused) != FC_OK)
        omit(structure, "is too large for a type", around);
    while (kept > 0)
        fc_type_free(fields[--kept]);
    free((void *)fields);
    free((void *)names);
    fc_column_names_free(columns);
    return type;
}

static fc_type *type_of(const fc_survey *survey, setting around) {
    if (survey->fault) return omit(survey, survey->fault, around);
    around.is_optional |= survey->has_missing || (survey->has_nan && survey->dtype != FC_STR);
    int64_t dims[FC_MAX_RANK];
    size_t rank;
    fc_dtype dtype;
    switch (survey->kind) {
    case FC_SURVEY_NOTHING: return new_tensor(survey, FC_STR, NULL, 0, around);
    case FC_SURVEY_SCALAR: return new_tensor(survey, survey->dtype, NULL, 0, around);
    case FC_SURVEY_STRUCT: return struct_of(survey, false, around);
    case FC_SURVEY_ARRAY: break;
    }
    return find_shape(survey, dims, &rank, &dtype) ? new_tensor(survey, dtype, dims, rank, around)
                                                   : sequence_of(survey, around);
}

static void append_path(const fc_survey *survey, fc_buffer *out) {
    if (survey->parent) append_path(survey->parent, out);
    if (out->size && survey->name.size) fc_buffer_append_text(out, ".");
    fc_buffer_append(out, survey->name.data, survey->name.size);
}

static char *describe(omission omitted, const char *file, const char *ending) {
    fc_buffer path = {0};
    append_path(omitted.part, &path);
    char line[32] = "";
    if (omitted.part->fault_line)
        snprintf(line, sizeof line, "line %zu: ", omitted.part->fault_line);
    char *text = fc_format("%s: %s%s %s%s", file, line, fc_quote(fc_buffer_bytes(&path)).text,
                           omitted.fault, ending);
    fc_buffer_free(&path);
    return text;
}

void fc_survey_guess_fields(const fc_survey *row, const char *file, fc_buffer *guesses) {
    fc_column_names *columns = names_of(row);
    for (size_t i = 0; i < fc_survey_child_count(row); i++) {
        const fc_survey *field = fc_survey_child(row, i);
        omission omitted = {0};
        fc_field_guess *guess = FC_PUSH(fc_field_guess, guesses);
        *guess =
            (fc_field_guess){.name = fc_strndup((const char *)field->name.data, field->name.size),
                             .type = type_of_field(field, field, fc_column_names_field(columns, i),
                                                   (setting){.omitted = &omitted})};
        if (guess->type)
            guess->long_integers =
                type_of(field, (setting){.omitted = &(omission){0}, .keeps_only_long = true});
        if (omitted.part && !field->lacks_value) {
            guess->remark = describe(omitted, file, guess->type ? ", and is left out" : "");
        } else if (field->kind == FC_SURVEY_NOTHING) {
            fc_type_free(guess->type);
            guess->type = NULL;
            guess->has_no_value = true;
        }
        guess->has_no_value |= field->lacks_value;
    }
    fc_column_names_free(columns);
}

static bool is_always_empty(const fc_survey *array) {
    const fc_survey *items = array->kind == FC_SURVEY_ARRAY ? fc_survey_child(array, 0) : NULL;
    return items && items->kind == FC_SURVEY_NOTHING && !items->has_missing && !items->fault;
}

static fc_type *type_of_data(const fc_survey *data, bool is_by_column, setting around) {
    if (data->fault) return omit(data, data->fault, around);
    around.is_in_sequence = is_by_column;
    if (is_by_column) return new_sequence(data, struct_of(data, true, around), around);
    return data->kind == FC_SURVEY_ARRAY && !data->has_missing ? sequence_of(data, around)
                                                               : type_of(data, around);
}

fc_status fc_survey_guess_client_type(const fc_survey *data, bool is_by_column, const char *file,
                                      fc_field_guess *out, fc_error *err) {
    if (!data->fault && (data->kind == FC_SURVEY_NOTHING ||
                         is_always_empty(is_by_column ? fc_survey_child(data, 0) : data)))
        return FC_OK;
    omission omitted = {0};
    out->type = type_of_data(data, is_by_column, (setting){.omitted = &omitted});
    if (out->type) {
        out->long_integers = type_of_data(data, is_by_column,
                                          (setting){.omitted = &omitted, .keeps_only_long = true});
        return FC_OK;
    }
    assert(omitted.part);
    char *remark = describe(omitted, file, ", so no type holds the clients' data");
    fc_error_set(err, "%s", remark);
    free(remark);
    return FC_ERR_INPUT;
}

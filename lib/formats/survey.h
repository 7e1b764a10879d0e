/* What has been seen at one place in nested data, such as under one key of every row, and the type
 * that holds it. A format builds the tree as it reads, and owns it. */
#ifndef FC_FORMATS_SURVEY_H
#define FC_FORMATS_SURVEY_H

#include "formats/field_guess.h"

/* The limit on the nodes of a tree. Past it, a format gives up on what would need more. */
#define FC_MAX_SURVEY_NODES 200000

typedef enum fc_survey_kind {
    FC_SURVEY_NOTHING,
    FC_SURVEY_SCALAR,
    FC_SURVEY_ARRAY,
    FC_SURVEY_STRUCT,
} fc_survey_kind;

/* Starts as {0}. */
typedef struct fc_survey fc_survey;
struct fc_survey {
    fc_survey_kind kind;
    fc_dtype dtype;
    fc_bytes name; /* Of a field. Borrowed. */
    bool has_missing, has_nan;
    bool has_long_integer; /* float64 would round it. */
    bool lacks_value;      /* Its kind is from a schema, and it has held only nulls and NaN. */
    fc_buffer
        children; /* fc_survey *: a struct's fields, or the one for all of an array's items. */
    fc_survey *parent;

    const char *fault; /* Why no type holds it, such as "holds both text and numbers"; or NULL. */
    size_t fault_line; /* Or 0. */

    size_t last_length;
    bool has_many_lengths;
    bool is_uneven;        /* Within one of its arrays, those at some depth differ in length. */
    uint64_t began, ended; /* Its last array, by the clock. */
};

static inline size_t fc_survey_child_count(const fc_survey *survey) {
    return FC_ITEM_COUNT(fc_survey *, &survey->children);
}

static inline fc_survey *fc_survey_child(const fc_survey *survey, size_t index) {
    return FC_ITEMS(fc_survey *, &survey->children)[index];
}

static inline void fc_survey_add_child(fc_survey *survey, fc_survey *child) {
    *FC_PUSH(fc_survey *, &survey->children) = child;
    child->parent = survey;
}

/* Around each array. The tree has one clock, which starts at 0. */
static inline void fc_survey_begin_array(fc_survey *survey, uint64_t *clock) {
    survey->began = ++*clock;
}

void fc_survey_end_array(fc_survey *survey, size_t length, uint64_t *clock);

/* Even arrays of scalars are tensors, and other arrays sequences. A nested field that no type holds
 * is left out. */

/* Adds an fc_field_guess for each field of `row`. */
void fc_survey_guess_fields(const fc_survey *row, const char *file, fc_buffer *guesses);

/* An array is a sequence, and so is a struct if `is_by_column`: its fields are then arrays of one
 * length. *out has no type if no client has any data. The caller frees it. */
fc_status fc_survey_guess_client_type(const fc_survey *data, bool is_by_column, const char *file,
                                      fc_field_guess *out, fc_error *err);

#endif

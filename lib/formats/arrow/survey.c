#include "formats/arrow/survey.h"

#include "formats/arrow/elements.h"
#include "formats/number.h"

#include <float.h>
#include <math.h>

/* A decimal stays a number until one of its values would be rounded. */
static fc_dtype first_dtype(const fc_arrow_field *values) {
    if (values->kind == FC_ARROW_DECIMAL) return values->places > 0 ? FC_FLOAT64 : FC_INT64;
    return values->kind == FC_ARROW_BOOL || values->kind == FC_ARROW_NUMBER ? values->dtype
                                                                            : FC_STR;
}

fc_survey *fc_arrow_survey_new(fc_arrow_field *field) {
    const fc_arrow_field *values = fc_arrow_field_values(field);
    fc_survey *survey = fc_alloc(1, sizeof *survey);
    *survey = (fc_survey){.name = fc_bytes_of(field->name),
                          .dtype = first_dtype(values),
                          .lacks_value = values->kind != FC_ARROW_OTHER};
    field->is_read = values->kind != FC_ARROW_OTHER;
    switch (values->kind) {
    case FC_ARROW_OTHER: survey->fault = "is of an Arrow type that cannot be read"; return survey;
    case FC_ARROW_NULL: return survey;
    case FC_ARROW_LIST: survey->kind = FC_SURVEY_ARRAY; break;
    case FC_ARROW_STRUCT: survey->kind = FC_SURVEY_STRUCT; break;
    default: survey->kind = FC_SURVEY_SCALAR; return survey;
    }
    for (size_t i = 0; i < values->child_count; i++)
        fc_survey_add_child(survey, fc_arrow_survey_new(&values->children[i]));
    if (survey->kind == FC_SURVEY_ARRAY) fc_survey_child(survey, 0)->name.size = 0;
    return survey;
}

void fc_arrow_survey_free(fc_survey *survey) {
    if (!survey) return;
    for (size_t i = 0; i < fc_survey_child_count(survey); i++)
        fc_arrow_survey_free(fc_survey_child(survey, i));
    fc_buffer_free(&survey->children);
    free(survey);
}

static size_t significant_digits(const fc_logical_text *text) {
    size_t count = 0, significant = 0;
    for (size_t i = 0; i < text->size; i++) {
        const char digit = text->data[i];
        if (digit == '.' || digit == '-' || (digit == '0' && count == 0)) continue;
        count++;
        if (digit != '0') significant = count;
    }
    return significant;
}

static bool is_moment(const fc_arrow_field *values) {
    return values->kind >= FC_ARROW_DATE && values->kind <= FC_ARROW_TIMESTAMP;
}

/* For decimals and moments. */
static bool holds_item(fc_dtype dtype, const fc_arrow_field *field, const struct ArrowArray *array,
                       size_t index) {
    if (field->kind == FC_ARROW_DICTIONARY)
        return holds_item(dtype, field->children, array->dictionary,
                          fc_arrow_entry(field, array, index));
    fc_logical_text text;
    fc_error ignored;
    if (fc_arrow_element_text(field, fc_arrow_bytes(field, array, index), &text, &ignored) != FC_OK)
        return false;
    if (dtype == FC_STR) return true;
    return dtype == FC_FLOAT64
               ? significant_digits(&text) <= DBL_DIG
               : fc_number_read(fc_logical_text_bytes(&text), false, dtype, &(int64_t){0});
}

static void add_child(fc_survey *parent, const fc_arrow_field *field, size_t index,
                      const struct ArrowArray *array, fc_span items, uint64_t *clock) {
    const fc_arrow_field *child = &field->children[index];
    if (child->is_read)
        fc_arrow_survey_add(fc_survey_child(parent, index), child, fc_arrow_child(array, child),
                            items, clock);
}

static void add_floats(fc_survey *survey, const fc_arrow_field *field,
                       const struct ArrowArray *array, fc_span items) {
    for (size_t i = items.first; i < items.first + items.count; i++) {
        const bool is_nan = isnan(fc_arrow_float(field, array, i));
        survey->has_nan |= is_nan;
        survey->lacks_value &= is_nan;
    }
}

static void add_integers(fc_survey *survey, const fc_arrow_field *field,
                         const struct ArrowArray *array, fc_span items) {
    for (size_t i = items.first; i < items.first + items.count && !survey->has_long_integer; i++) {
        int64_t value;
        fc_error ignored;
        survey->has_long_integer =
            fc_arrow_element_store(field, array, i, FC_INT64, &value, &ignored) == FC_OK &&
            fc_is_long_integer(value);
    }
}

static void add_present(fc_survey *survey, const fc_arrow_field *field,
                        const struct ArrowArray *array, fc_span items, uint64_t *clock) {
    const size_t end = items.first + items.count;
    if (fc_arrow_holds_floats(field)) {
        add_floats(survey, field, array, items);
        return;
    }
    survey->lacks_value &= items.count == 0;
    if (field->kind == FC_ARROW_STRUCT) {
        items.first += (size_t)array->offset;
        for (size_t i = 0; i < field->child_count; i++)
            add_child(survey, field, i, array, items, clock);
    } else if (field->kind == FC_ARROW_LIST) {
        for (size_t i = items.first; i < end; i++) {
            const fc_span span = fc_arrow_span(field, array, i);
            fc_survey_begin_array(survey, clock);
            add_child(survey, field, 0, array, span, clock);
            fc_survey_end_array(survey, span.count, clock);
        }
    } else if (fc_arrow_field_values(field)->kind == FC_ARROW_DECIMAL) {
        for (size_t i = items.first; i < end && survey->dtype != FC_STR; i++)
            if (!holds_item(survey->dtype, field, array, i)) survey->dtype = FC_STR;
    } else if (is_moment(fc_arrow_field_values(field))) {
        /* Such as DuckDB's `infinity`, which has no text. */
        for (size_t i = items.first; i < end && survey->dtype == FC_STR; i++)
            if (!holds_item(FC_STR, field, array, i)) survey->dtype = FC_INT64;
    }
    if (survey->dtype == FC_INT64) add_integers(survey, field, array, items);
}

void fc_arrow_survey_add(fc_survey *survey, const fc_arrow_field *field,
                         const struct ArrowArray *array, fc_span items, uint64_t *clock) {
    if (survey->fault) return;
    if (!fc_arrow_may_have_null(field, array)) {
        add_present(survey, field, array, items, clock);
        return;
    }
    for (size_t i = items.first; i < items.first + items.count; i++) {
        if (fc_arrow_is_null(field, array, i))
            survey->has_missing = true;
        else
            add_present(survey, field, array, (fc_span){i, 1}, clock);
    }
}

/* The items of Arrow arrays without children, as the elements of tensors. */
#ifndef FC_FORMATS_ARROW_ELEMENTS_H
#define FC_FORMATS_ARROW_ELEMENTS_H

#include "formats/arrow/field.h"
#include "formats/logical_text.h"

/* Whether the items are of a kind that a dtype other than complex takes. */
bool fc_arrow_elements_match(const fc_arrow_field *field, fc_dtype dtype);

/* Whether they can be clients' ids: whatever str takes, and integers, as their decimal text. */
bool fc_arrow_elements_match_id(const fc_arrow_field *field);

bool fc_arrow_holds_floats(const fc_arrow_field *field);
double fc_arrow_float(const fc_arrow_field *field, const struct ArrowArray *array, size_t index);

/* Adds items, none of which is null, to the row that `tensor` is being given. FC_ERR_INPUT: one
 * does not fit; *failed says how many came before it. */
fc_status fc_arrow_elements_add(const fc_arrow_field *field, const struct ArrowArray *array,
                                fc_span items, fc_column *tensor, size_t *failed, fc_error *err);

/* Stores one item, which is not null, as a bool, integer or float dtype. */
fc_status fc_arrow_element_store(const fc_arrow_field *field, const struct ArrowArray *array,
                                 size_t index, fc_dtype dtype, void *element, fc_error *err);

/* The exact text of a decimal, moment or UUID. */
fc_status fc_arrow_element_text(const fc_arrow_field *field, fc_bytes item, fc_logical_text *text,
                                fc_error *err);

#endif

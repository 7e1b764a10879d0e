/* What a null or an absent key stands for, in formats whose values nest. */
#ifndef FC_FORMATS_MISSING_H
#define FC_FORMATS_MISSING_H

#include "values/column.h"

/* Whether the column is of a type `T?`, or is a struct of one or more such. */
bool fc_missing_is_allowed(const fc_column *column);

/* Whether a float that is NaN, as pandas marks a gap of any type, can only mean that it is missing.
 */
bool fc_missing_is_meant_by_nan(const fc_column *column);

/* Adds a missing row, which for a struct means that each field is missing. FC_ERR_INPUT: that is
 * not allowed. The caller adds the place. */
fc_status fc_missing_add(fc_column *column, fc_error *err);

#endif

/* Columns that show memory of another's. Such a view may only be read, made to show something else,
 * or freed. */
#ifndef FC_VALUES_COLUMN_VIEW_H
#define FC_VALUES_COLUMN_VIEW_H

#include "values/column.h"

/* Makes one of a column's buffers show `bytes`. */
void fc_column_borrow(fc_buffer *buffer, fc_bytes bytes);

/* Whether a view of `type`, to which the source's is assignable, needs no copy of its elements. It
 * may where a value is missing, since that takes the least shape that its type admits. */
bool fc_column_can_show(const fc_type *type, const fc_column *source);

/* Makes `view` show all of the source's rows, given that it can. */
void fc_column_show(fc_column *view, const fc_column *source);

#endif

/* Ids that are not texts, as every format takes them. */
#ifndef FC_FORMATS_CLIENT_ID_H
#define FC_FORMATS_CLIENT_ID_H

#include "values/column.h"

/* Each adds a row to `ids`, which is of `str`, or of `str?` if an id may be missing. */

void fc_client_id_add_integer(fc_column *ids, int64_t id);

/* pandas holds a column of integers as floats once one of them was missing, which NaN is.
 * FC_ERR_INPUT: it is not whole, or so large that `dtype` may have lost digits. */
fc_status fc_client_id_add_float(fc_column *ids, fc_dtype dtype, double id, fc_error *err);

fc_status fc_client_id_add_missing(fc_column *ids, fc_error *err);

#endif

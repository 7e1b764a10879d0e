/* Reading stored clients as a job that takes only some of their fields, or in another order. */
#ifndef FC_STORE_PROJECTION_H
#define FC_STORE_PROJECTION_H

#include "values/column.h"

typedef struct fc_projection fc_projection;

/* A field of `wanted` is the stored one of its name. Where either struct has no names, fields go by
 * their places. The caller owns *out. FC_ERR_INPUT names the field that is absent or does not fit.
 * `stored` is in TFF's notation. */
fc_status fc_projection_new(const fc_type *wanted, fc_bytes stored, fc_projection **out,
                            fc_error *err);
void fc_projection_free(fc_projection *projection); /* Accepts NULL. */

const fc_type *fc_projection_stored_type(const fc_projection *projection);

/* As fc_column_append, for columns of those two types. */
void fc_projection_append(const fc_projection *projection, fc_column *column,
                          const fc_column *source, size_t first, size_t count);

#endif

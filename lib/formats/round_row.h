/* A round's output in a format of one schema, where a step that gave none has missing values, and
 * empty sequences. */
#ifndef FC_FORMATS_ROUND_ROW_H
#define FC_FORMATS_ROUND_ROW_H

#include "values/column.h"

/* `type` with `?` on the tensors of the steps that have a bit in `may_lack`. The steps are its
 * fields if it `has_steps`; or else it is the one step's. The caller owns *out. */
fc_status fc_round_row_type(const fc_type *type, bool has_steps, uint64_t may_lack, fc_type **out,
                            fc_error *err);

/* Replaces the content of `row`, which has such a type, by `output`: a column that lacks the steps
 * that gave none, and has no row if none did. */
void fc_round_row_fill(fc_column *row, const fc_column *output);

#endif

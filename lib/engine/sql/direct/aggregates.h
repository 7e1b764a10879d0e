/* The functions of several rows. They give false where SQLite might fail, or round in a way of its
 * own: for sums that overflow, and real ones of huge integers or that are not finite. */
#ifndef FC_ENGINE_SQL_DIRECT_AGGREGATES_H
#define FC_ENGINE_SQL_DIRECT_AGGREGATES_H

#include "engine/sql/direct/query.h"
#include "engine/sql/direct/rows.h"

/* A cell for each of `groups`, whose sources are followed by where the last one ends.
 * `work` has room for one cell more, for each of the argument's, than rows.h asks. */
bool fc_direct_aggregate(const fc_direct_expression *call, const fc_direct_cell *argument,
                         const fc_direct_rows *groups, void *work, fc_direct_cell *out);

/* A cell for each of `rows`, which are marked. */
bool fc_direct_window(const fc_direct_expression *call, const fc_direct_cell *const arguments[3],
                      const fc_direct_rows *rows, fc_direct_cell *out);

#endif

/* The functions of one row. */
#ifndef FC_ENGINE_SQL_DIRECT_OPERATORS_H
#define FC_ENGINE_SQL_DIRECT_OPERATORS_H

#include "engine/sql/direct/query.h"

/* Applies one to `count` rows. False if an integer overflows, or a real is no valid cell. */
bool fc_direct_apply(const fc_direct_expression *expression,
                     const fc_direct_cell *const arguments[3], size_t count, fc_direct_cell *out);

#endif

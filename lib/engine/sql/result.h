/* A computation's result, put together from its queries. */
#ifndef FC_ENGINE_SQL_RESULT_H
#define FC_ENGINE_SQL_RESULT_H

#include "engine/engine.h"
#include "engine/sql/parameter.h"

typedef struct fc_sql_result fc_sql_result;

/* Compiles the spec's queries, borrowing it, the guard and `direct`, the parameter over which
 * simple queries are evaluated without SQLite. With NULL, none is.
 * FC_ERR_INPUT: one is refused, missing, left over, or does not fit its type. */
fc_status fc_sql_result_new(const fc_computation_spec *spec, fc_sql_guard *guard,
                            const fc_sql_parameter *direct, fc_sql_result **out, fc_error *err);
void fc_sql_result_free(fc_sql_result *result); /* Accepts NULL. */

/* Runs the queries and adds a row to `out`, or fails as fc_sql_reader_read does and adds none. */
fc_status fc_sql_result_compute(fc_sql_result *result, fc_column *out, fc_error *err);
size_t fc_sql_result_direct_count(const fc_sql_result *result);

#endif

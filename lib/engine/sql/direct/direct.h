/* Evaluates a simple query column by column, without SQLite, which for a small client spends most
 * of its time on cursors, records and temporary tables. Every result is the one that SQLite would
 * give, to the bit and in its order. Where that is in doubt, and wherever SQLite might fail, the
 * query or the one call is left to SQLite. So this reports no errors of its own. */
#ifndef FC_ENGINE_SQL_DIRECT_DIRECT_H
#define FC_ENGINE_SQL_DIRECT_DIRECT_H

#include "engine/sql/parameter.h"
#include "engine/sql/reader.h"

typedef struct fc_direct fc_direct;

/* For a query that the guard has compiled, and `reader` would read as `form`. It borrows the guard
 * and the parameter. NULL if the query is not simple. */
fc_direct *fc_direct_new(const char *sql, const fc_sql_form *form, const fc_sql_reader *reader,
                         const fc_sql_parameter *parameter, fc_sql_guard *guard);
void fc_direct_free(fc_direct *direct); /* Accepts NULL. */

/* Adds the current call's row to `out`, and tells the guard of its bytes and of the work. False if
 * SQLite must do it. `scratch` may serve any number of queries, and grows to 12 MiB at most. */
bool fc_direct_compute(fc_direct *direct, fc_buffer *scratch, fc_column *out);

#endif

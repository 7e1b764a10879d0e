/* Shows a table to SQLite as a virtual table, and plans and runs its scans. */
#ifndef FC_ENGINE_SQL_MODULE_H
#define FC_ENGINE_SQL_MODULE_H

#include "engine/sql/guard.h"
#include "engine/sql/table.h"

/* Before the guard confines the connection, which `table` must outlive. A table may have several
 * names. FC_ERR_INPUT: SQL cannot tell its columns apart. */
fc_status fc_sql_module_add(fc_sql_guard *guard, const char *name, fc_sql_table *table,
                            fc_error *err);

#endif

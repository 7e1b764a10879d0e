/* median, percentile, stddev and variance, as aggregate and window functions. */
#ifndef FC_ENGINE_SQL_STATISTICS_H
#define FC_ENGINE_SQL_STATISTICS_H

#include <sqlite3.h>
#include <stdbool.h>

bool fc_sql_is_statistics_function(const char *name);

/* Gives an SQLite result code. */
int fc_sql_add_statistics(sqlite3 *db);

#endif

/* SQLite's date functions, without the clock and the time zone. */
#ifndef FC_ENGINE_SQL_DATES_H
#define FC_ENGINE_SQL_DATES_H

#include <sqlite3.h>
#include <stdbool.h>

bool fc_sql_is_date_function(const char *name);

/* Replaces the connection's date functions. Gives an SQLite result code. */
int fc_sql_confine_dates(sqlite3 *db);

#endif

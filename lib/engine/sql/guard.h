/* Confinement of an SQLite connection that runs users' queries: they read its tables, give the
 * same answer every time, and can be stopped. */
#ifndef FC_ENGINE_SQL_GUARD_H
#define FC_ENGINE_SQL_GUARD_H

#include "base/clock.h"
#include "engine/budget.h"

#include <sqlite3.h>

/* What the queries of one computation or lookup may take to compile. */
#define FC_SQL_MAX_COMPILED_BYTES (56 * FC_MIB)

/* Starts as {0}, and stays where it is until the connection is closed. */
typedef struct fc_sql_guard {
    sqlite3 *db;
    bool confined; /* Users' SQL is being compiled or run. */
    fc_error refusal;
    bool uses_maths; /* A query calls a function that the C library may round as it likes. */

    fc_pulse pulse;
    int64_t next_beat_ms, timeout_ms, deadline_ms;
    const char *timeout_flag;
    bool stopped, is_timing;
    size_t
        unchecked_cells; /* Computed without SQLite, since the pulse and the time were checked. */

    fc_budget budget;       /* Of the call that is being made. */
    int64_t compiled_bytes; /* Of the queries compiled together; the owner clears it. */
} fc_sql_guard;

/* Sets the limits, and removes all virtual table modules but JSON's. Until fc_sql_guard_prepare,
 * and whenever it clears `confined`, the owner may run any SQL of its own. */
fc_status fc_sql_guard_install(fc_sql_guard *guard, sqlite3 *db, fc_error *err);

/* Whether queries may not read a table of this name. */
bool fc_sql_is_reserved_table(const char *name);

/* Compiles one read-only SELECT; the caller finalizes *out. FC_ERR_INPUT: it is refused. */
fc_status fc_sql_guard_prepare(fc_sql_guard *guard, const char *sql, sqlite3_stmt **out,
                               fc_error *err);

/* Adds the versions that decide what the queries compiled so far give. */
void fc_sql_guard_add_versions(const fc_sql_guard *guard, fc_versions *versions);

/* Statements beat `pulse` from now on. Pass {0} before its context goes away. */
void fc_sql_guard_set_pulse(fc_sql_guard *guard, fc_pulse pulse);

/* Statements on this thread keep to the timeout and bounds of `calls`, until they are lifted. */
void fc_sql_guard_set_bounds(fc_sql_guard *guard, const fc_calls *calls);
void fc_sql_guard_lift_bounds(fc_sql_guard *guard);

/* Gives a call its own time and budget. */
static inline void fc_sql_guard_begin_call(fc_sql_guard *guard) {
    guard->is_timing = false;
    fc_budget_reset(&guard->budget);
}

/* Gives a query's `status`, unless the call has overrun its budget or must be interrupted. */
fc_status fc_sql_guard_end_query(fc_sql_guard *guard, fc_status status, fc_error *err);

/* Explains the result code of a failed step. FC_ERR_COMPUTE: the query or its data is to blame, or
 * its time is up. FC_ERR_STOPPED: the pulse said so. FC_ERR_UNEQUIPPED: memory or a file failed.
 * After an overrun, as fc_budget_explain. */
fc_status fc_sql_guard_explain(const fc_sql_guard *guard, int code, fc_error *err);

#endif

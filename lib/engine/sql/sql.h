/* The sql engine: confined SQLite queries over values seen as tables. */
#ifndef FC_ENGINE_SQL_SQL_H
#define FC_ENGINE_SQL_SQL_H

#include "engine/engine.h"

/* Compiles the queries. FC_ERR_INPUT: one is refused, or does not fit the type.
 * Joins are planned on the belief that shared arguments are large and the others small, so the
 * order of unsorted rows may depend on which arguments are shared, but on nothing else. */
fc_status fc_sql_open(const fc_computation_spec *spec, fc_computation **out, fc_error *err);

/* For comparing direct/direct.h with SQLite: a computation that leaves every query to SQLite, and
 * how often one has done without it since the sharing of its arguments last changed. */
fc_status fc_sql_open_plain(const fc_computation_spec *spec, fc_computation **out, fc_error *err);
size_t fc_sql_direct_count(const fc_computation *computation);

/* For main(), before any thread starts or anything uses SQLite. It turns off SQLite's memory
 * statistics for the whole process: they put one lock around every allocation of every thread. And
 * it makes sure that each call's memory is counted. */
void fc_sql_configure_process(void);

#endif

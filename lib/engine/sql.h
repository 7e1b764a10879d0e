/* The sql engine: confined SQLite queries over values seen as tables. */
#ifndef FC_ENGINE_SQL_H
#define FC_ENGINE_SQL_H

#include "engine/engine.h"

/* Compiles the queries. FC_ERR_INPUT: one is refused, or does not fit the type. */
fc_status fc_sql_open(const fc_computation_spec *spec, fc_computation **out, fc_error *err);

#endif

/* A computation's parameter as a set of tables. */
#ifndef FC_ENGINE_SQL_PARAMETER_H
#define FC_ENGINE_SQL_PARAMETER_H

#include "engine/sql/guard.h"
#include "engine/sql/table.h"

/* Starts as {0}, and stays where it is. */
typedef struct fc_sql_parameter {
    const fc_type *type;
    fc_buffer tables; /* Pointers, in the order of the fields. */
    fc_sql_progress progress;
} fc_sql_parameter;

/* Adds the tables of the spec's parameter to the guard's connection.
 * FC_ERR_INPUT, naming the field: the type cannot be seen as tables. */
fc_status fc_sql_parameter_declare(fc_sql_parameter *parameter, const fc_computation_spec *spec,
                                   fc_sql_guard *guard, fc_error *err);
void fc_sql_parameter_free(fc_sql_parameter *parameter); /* After the connection is closed. */

/* The table that a query calls so, or NULL. */
const fc_sql_table *fc_sql_parameter_find_table(const fc_sql_parameter *parameter, fc_bytes name);

/* Starts a batch, borrowing `calls`. The tables then show the call numbered progress.call. */
void fc_sql_parameter_bind(fc_sql_parameter *parameter, const fc_calls *calls);

/* Adds the names of the tables to a message. */
void fc_sql_parameter_add_hint(const fc_sql_parameter *parameter, fc_error *err);

#endif

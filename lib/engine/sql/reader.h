/* Reads the rows of a statement as one value. */
#ifndef FC_ENGINE_SQL_READER_H
#define FC_ENGINE_SQL_READER_H

#include "engine/sql/form.h"
#include "engine/sql/guard.h"

typedef struct fc_sql_reader fc_sql_reader;

/* Matches the statement's columns to the form's; others are ignored. The form's type is borrowed.
 * FC_ERR_INPUT: one is missing or ambiguous, or a BLOB would not tell a tensor's shape. */
fc_status fc_sql_reader_new(const fc_sql_form *form, sqlite3_stmt *statement, fc_sql_reader **out,
                            fc_error *err);
void fc_sql_reader_free(fc_sql_reader *reader); /* Accepts NULL. */

/* Which of the statement's columns gives one of the form's. */
int fc_sql_reader_position(const fc_sql_reader *reader, size_t column);

/* Runs and resets a statement compiled from the same text, adds a row to `out`, and takes the
 * row's bytes from the guard's budget. A failure may leave a half-written row. FC_ERR_COMPUTE: the
 * rows do not fit the type. Otherwise as fc_sql_guard_explain. */
fc_status fc_sql_reader_read(const fc_sql_reader *reader, fc_sql_guard *guard,
                             sqlite3_stmt *statement, fc_column *out, fc_error *err);

#endif

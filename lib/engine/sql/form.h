/* The rule by which a type is seen as tables, for parameters and results alike. */
#ifndef FC_ENGINE_SQL_FORM_H
#define FC_ENGINE_SQL_FORM_H

#include "values/column.h"

#define FC_SQL_MAX_TABLES 2000
#define FC_SQL_MAX_COLUMNS 2000
#define FC_SQL_MAX_OUTER_NAME 1024

typedef enum fc_sql_rows {
    FC_SQL_ONE_ROW,
    FC_SQL_TENSOR_ROWS, /* A row for each element of a rank-1 tensor; one of NULL if it is missing.
                         */
    FC_SQL_SEQUENCE_ROWS, /* A row for each element of a sequence. */
} fc_sql_rows;

/* How one table holds a value. It borrows the type. */
typedef struct fc_sql_form {
    fc_sql_rows rows;
    const fc_type *row_type; /* A tensor, or a struct with a column for each tensor in it. */
    bool has_fields;         /* Otherwise the only column is `value`. */
    bool is_nested;          /* A field is itself a struct. */
    size_t column_count;
} fc_sql_form;

/* False for a struct that is a table for each field, which `<>` is too. */
bool fc_sql_is_table(const fc_type *type);
size_t fc_sql_table_count(const fc_type *type);

/* The name of a field's table; `outer` is NULL at the top. The caller frees it. */
char *fc_sql_table_name(const char *outer, const fc_type *type, size_t field);

/* FC_ERR_INPUT if a struct's name, which each of its tables or columns repeats, is too long.
 * Accepts NULL. */
fc_status fc_sql_check_outer_name(const char *outer, fc_error *err);

/* The form of a type that is a table, and of a type that has to fit a single row of the server
 * database, which holds no inner struct. FC_ERR_INPUT, naming the field:
 * there is none. */
fc_status fc_sql_table_form(const fc_type *type, fc_sql_form *form, fc_error *err);
fc_status fc_sql_row_form(const fc_type *type, fc_sql_form *form, fc_error *err);

char *fc_sql_column_name(const fc_sql_form *form, size_t column); /* The caller frees it. */
const fc_type *fc_sql_column_type(const fc_sql_form *form, size_t column);
bool fc_sql_column_is_blob(const fc_sql_form *form, size_t column); /* A numeric tensor. */
bool fc_sql_column_is_json(const fc_sql_form *form, size_t column); /* A tensor of texts. */

/* Appends a name as a quoted SQL identifier. */
void fc_sql_append_name(fc_buffer *sql, const char *name);

#endif

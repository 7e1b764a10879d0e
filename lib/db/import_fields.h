/* The fields of a struct type that is being put together from a file's or a table's columns. */
#ifndef FC_DB_IMPORT_FIELDS_H
#define FC_DB_IMPORT_FIELDS_H

#include "base/buffer.h"

#include <fedcast/type.h>

/* Starts as {0}. */
typedef struct fc_fields {
    size_t count;
    fc_buffer names, types;
} fc_fields;

/* Both copy their arguments. `name` may be NULL. */
void fc_fields_add(fc_fields *fields, const char *name, const fc_type *type);
void fc_fields_add_scalar(fc_fields *fields, const char *name, fc_dtype dtype);
void fc_fields_free(fc_fields *fields);

fc_status fc_fields_struct(const fc_fields *fields, fc_type **out, fc_error *err);

/* The value that a row of such columns holds: a struct, unless the only one is called `value`. */
fc_status fc_fields_value_type(const fc_fields *fields, fc_type **out, fc_error *err);

#endif

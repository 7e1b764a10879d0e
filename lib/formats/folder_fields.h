/* Fields that the folders above a file hold in its place, as in year=2024/part-0.parquet. */
#ifndef FC_FORMATS_FOLDER_FIELDS_H
#define FC_FORMATS_FOLDER_FIELDS_H

#include "values/column.h"

typedef struct fc_folder_field {
    char *name;
    char *value; /* NULL if it is missing. */
} fc_folder_field;

/* Adds an fc_folder_field for each FIELD=VALUE among `folders`, as from fc_parts_folders. */
void fc_folder_fields_parse(fc_bytes folders, fc_buffer *fields);
void fc_folder_fields_free(fc_buffer *fields);

/* NULL if there is none of that name, in any letter case. `name` may be NULL. */
const fc_folder_field *fc_folder_fields_find(const fc_buffer *fields, const char *name);

/* Adds the value as a row. */
fc_status fc_folder_field_read(const fc_folder_field *field, fc_column *column, fc_error *err);

/* int64 if the value is spelled just as one, or else str. The caller owns it. */
fc_type *fc_folder_field_type(const fc_folder_field *field);

#endif

/* Which FIELD=VALUE folders give fields to the rows of one part. */
#ifndef FC_FORMATS_PATH_FIELDS_H
#define FC_FORMATS_PATH_FIELDS_H

#include "formats/folder_fields.h"
#include "formats/format.h"
#include "formats/parts.h"

/* Adds an fc_folder_field for each folder below the path that the user named. One in that path
 * itself counts only if the file lacks the field, which takes a look into the file; so it is added
 * only if it is the client column or a field of `row_type`. With NULL for `row_type`, as for a
 * guess, it is added if it tells the named paths apart. */
void fc_path_fields_list(const fc_parts *parts, size_t index, const fc_file_format *format,
                         const fc_type *row_type, fc_buffer *fields);

#endif

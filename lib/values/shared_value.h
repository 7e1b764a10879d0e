/* One value that never changes, such as a context, held once for all the threads of a process and
 * for its children. A large one lies in a sealed memory file, which nobody can write to. */
#ifndef FC_VALUES_SHARED_VALUE_H
#define FC_VALUES_SHARED_VALUE_H

#include "values/column.h"

/* Below this, a copy for each child costs less than a new file does. */
#define FC_LARGE_VALUE_BYTES FC_MIB

/* A file holds an image (values/image.h), and then the text of its type with a closing NUL. */
typedef struct fc_value_file {
    uint64_t serial; /* Never 0, and never used twice in a process. */
    size_t type_offset, size;
} fc_value_file;

/* Any thread may use it. */
typedef struct fc_shared_value fc_shared_value;

/* Makes a value of `type` from the one row of `source`, whose type is assignable to it. The row's
 * memory is given back as it is copied, so `source` may then only be truncated to no rows or freed.
 * FC_ERR_UNEQUIPPED: this process has no room for it. *out is NULL on failure. */
fc_status fc_shared_value_take_row(const fc_type *type, fc_column *source, fc_shared_value **out,
                                   fc_error *err);

/* The same from one encoded row, failing also as fc_column_decode_one does. `bytes` of
 * FC_LARGE_VALUE_BYTES or more must lie on the heap, and their content is lost. */
fc_status fc_shared_value_decode(const fc_type *type, fc_bytes bytes, fc_shared_value **out,
                                 fc_error *err);

void fc_shared_value_free(fc_shared_value *value); /* Accepts NULL. */

const fc_column *fc_shared_value_column(const fc_shared_value *value); /* Of one row. */

/* Gives the file's descriptor, or -1 if the value is small and has none. */
int fc_shared_value_file(const fc_shared_value *value, fc_value_file *file);

/* Something that is made once for a value, such as an index, and freed with it. */
typedef struct fc_attachment_kind {
    fc_status (*make)(void *context, void **out, fc_error *err);
    void (*free)(void *attachment);
} fc_attachment_kind;

/* Gives the value's attachment of this kind and name, after making it if it has none. Other threads
 * wait meanwhile, and a failure is not remembered. */
fc_status fc_shared_value_attach(fc_shared_value *value, const fc_attachment_kind *kind,
                                 fc_bytes name, void *context, void **out, fc_error *err);

#endif

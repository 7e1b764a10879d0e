/* What the encoder and the decoder of schemas/column.avsc agree on. */
#ifndef FC_VALUES_COLUMN_FORMAT_H
#define FC_VALUES_COLUMN_FORMAT_H

#include "values/column.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are copied as they lie");
_Static_assert(FC_TYPE_TENSOR == 0 && FC_TYPE_STRUCT == 1 && FC_TYPE_SEQUENCE == 2,
               "fc_type_kind numbers the symbols of ColumnKind");

/* Only a type with `?` is written in version 2, so all other values keep their bytes and digests.
 */
enum { FC_COLUMN_VERSION = 1, FC_COLUMN_VERSION_OPTIONAL = 2 };
enum { FC_BRANCH_NULL, FC_BRANCH_PRESENT }; /* Of a union with null. */

static inline const char *fc_column_child_name(const fc_column *column, size_t index) {
    return column->kind == FC_TYPE_STRUCT ? fc_type_field_name(column->type, index) : NULL;
}

#endif

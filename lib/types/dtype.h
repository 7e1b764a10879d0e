/* The one table of dtypes, as far as the public header does not show it. */
#ifndef FC_TYPES_DTYPE_H
#define FC_TYPES_DTYPE_H

#include "base/buffer.h"

#include <fedcast/type.h>

#define FC_DTYPE_COUNT (FC_STR + 1)

typedef enum fc_dtype_class {
    FC_CLASS_BOOL,
    FC_CLASS_SIGNED,
    FC_CLASS_UNSIGNED,
    FC_CLASS_FLOAT,
    FC_CLASS_COMPLEX,
    FC_CLASS_TEXT,
} fc_dtype_class;

fc_dtype_class fc_dtype_class_of(fc_dtype dtype);
bool fc_dtype_from_name(fc_bytes name, fc_dtype *dtype);

/* The dtype that `word` was probably meant to be, or NULL. */
const char *fc_dtype_closest_name(const char *word);

#endif

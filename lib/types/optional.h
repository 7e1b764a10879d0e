/* Types with `?`, as far as the public header does not show them. */
#ifndef FC_TYPES_OPTIONAL_H
#define FC_TYPES_OPTIONAL_H

#include <fedcast/type.h>

/* Whether `?` marks the type or any part of it. Takes constant time. */
bool fc_type_has_optional(const fc_type *type);

/* The first tensor type with `?` in `type`, or NULL. Borrowed. `name`, if given, is set to that of
 * the innermost named field that holds it, or to NULL. */
const fc_type *fc_type_find_optional(const fc_type *type, const char **name);

#endif

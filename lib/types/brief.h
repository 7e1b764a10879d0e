/* Types in messages. */
#ifndef FC_TYPES_BRIEF_H
#define FC_TYPES_BRIEF_H

#include <fedcast/type.h>

/* The compact notation, shortened so that several types and what follows them fit one error:
 * fc_fail(..., "%s", fc_type_brief(type).text). */
typedef struct fc_brief {
    char text[300];
} fc_brief;

fc_brief fc_type_brief(const fc_type *type);

/* Any UTF-8 text, with "..." in place of its middle if it is too long. */
fc_brief fc_brief_of(const char *text);

#endif

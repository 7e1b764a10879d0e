/* How the types of two columns differ: which fields they share, and which only one of them has. */
#ifndef FC_REPLAY_TYPE_CHANGES_H
#define FC_REPLAY_TYPE_CHANGES_H

#include "values/column.h"

/* Whether their rows can be compared, by element or by field. */
bool fc_columns_are_comparable(const fc_column *a, const fc_column *b);

/* Finds the field of `other` that has the name of a struct's field or, without one, its place. The
 * search begins at *match, so the last match makes it quick. */
bool fc_field_find(const fc_column *column, size_t field, const fc_column *other, size_t *match);

void fc_field_append_name(const fc_column *column, size_t field, fc_buffer *path); /* .a or [0] */

/* Gets a path such as "result.rows[*].loss", and in words what each side has there. */
typedef void fc_type_change_visitor(void *context, const char *path, const char *recorded,
                                    const char *replayed);

/* Delivers each field that is new, dropped, moved, or no longer comparable. */
void fc_type_changes_visit(const char *name, const fc_column *recorded, const fc_column *replayed,
                           fc_type_change_visitor *visit, void *context);

#endif

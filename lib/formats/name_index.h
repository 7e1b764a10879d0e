/* Finding names among many. */
#ifndef FC_FORMATS_NAME_INDEX_H
#define FC_FORMATS_NAME_INDEX_H

#include "base/buffer.h"

/* Starts as {0}. Add every name, sort, then find. */
typedef struct fc_name_index {
    fc_buffer entries;
} fc_name_index;

void fc_name_index_add(fc_name_index *index, fc_bytes name, size_t position); /* Borrows `name`. */
void fc_name_index_sort(fc_name_index *index);
void fc_name_index_free(fc_name_index *index);

/* How often `name` was added: 0, 1, or 2 for more than once. Gives one of its positions. */
size_t fc_name_index_find(const fc_name_index *index, fc_bytes name, size_t *position);

#endif

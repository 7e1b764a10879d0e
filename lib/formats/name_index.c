#include "formats/name_index.h"

#include <stdlib.h>

typedef struct entry {
    fc_bytes name;
    size_t position;
} entry;

static int compare_entries(const void *left, const void *right) {
    const fc_bytes a = ((const entry *)left)->name, b = ((const entry *)right)->name;
    if (a.size != b.size) return a.size < b.size ? -1 : 1;
    return a.size ? memcmp(a.data, b.data, a.size) : 0;
}

void fc_name_index_add(fc_name_index *index, fc_bytes name, size_t position) {
    *FC_PUSH(entry, &index->entries) = (entry){name, position};
}

void fc_name_index_sort(fc_name_index *index) {
    const size_t count = FC_ITEM_COUNT(entry, &index->entries);
    if (count) qsort(index->entries.data, count, sizeof(entry), compare_entries);
}

void fc_name_index_free(fc_name_index *index) {
    fc_buffer_free(&index->entries);
}

size_t fc_name_index_find(const fc_name_index *index, fc_bytes name, size_t *position) {
    const entry *entries = FC_ITEMS(const entry, &index->entries), wanted = {name, 0};
    const size_t count = FC_ITEM_COUNT(entry, &index->entries);
    const entry *found =
        count ? bsearch(&wanted, entries, count, sizeof(entry), compare_entries) : NULL;
    if (!found) return 0;
    *position = found->position;
    const bool repeated = (found > entries && fc_bytes_equal(found[-1].name, name)) ||
                          (found + 1 < entries + count && fc_bytes_equal(found[1].name, name));
    return repeated ? 2 : 1;
}

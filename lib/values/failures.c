#include "values/failures.h"

typedef struct entry {
    size_t position, cause_start;
} entry;

void fc_failures_add(fc_failures *failures, size_t position, const char *cause) {
    *FC_PUSH(entry, &failures->entries) = (entry){position, failures->causes.size};
    fc_buffer_append(&failures->causes, cause, strlen(cause) + 1);
    failures->count++;
}

size_t fc_failures_position(const fc_failures *failures, size_t index) {
    return FC_ITEMS(entry, &failures->entries)[index].position;
}

const char *fc_failures_cause(const fc_failures *failures, size_t index) {
    const entry *entries = FC_ITEMS(entry, &failures->entries);
    return (const char *)failures->causes.data + entries[index].cause_start;
}

void fc_failures_clear(fc_failures *failures) {
    failures->count = failures->entries.size = failures->causes.size = 0;
}

void fc_failures_free(fc_failures *failures) {
    fc_buffer_free(&failures->entries);
    fc_buffer_free(&failures->causes);
    failures->count = 0;
}

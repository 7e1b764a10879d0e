/* Allocation. Any fedcast process may die at any moment without loss, so running out of memory
 * aborts it instead of unwinding. Check sizes that come from outside before they get here. */
#ifndef FC_BASE_MEMORY_H
#define FC_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define FC_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FC_MAX(a, b) ((a) > (b) ? (a) : (b))
#define FC_KIB ((size_t)1024)
#define FC_MIB (1024 * FC_KIB)
#define FC_GIB (1024 * FC_MIB)

/* Says on standard error what could not be had, and aborts. This is all that the library ever
 * prints. `bytes` is 0 where a dependency does not tell. */
_Noreturn void fc_out_of_memory(const char *what, size_t bytes);

/* Release all of these with free(). */
__attribute__((returns_nonnull)) void *fc_alloc(size_t count, size_t size); /* Zeroed. */
__attribute__((returns_nonnull)) void *fc_realloc(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *fc_strdup(const char *text);
__attribute__((returns_nonnull)) char *fc_strndup(const char *text, size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *fc_format(const char *format, ...);

#endif

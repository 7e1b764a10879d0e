#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void fc_out_of_memory(const char *what, size_t bytes) {
    if (bytes)
        fprintf(stderr, "fedcast: out of memory: cannot get %zu bytes for %s\n", bytes, what);
    else
        fprintf(stderr, "fedcast: out of memory: cannot get room for %s\n", what);
    abort();
}

static void *granted(void *memory, const char *what, size_t count, size_t size) {
    if (memory) return memory;
    size_t bytes;
    fc_out_of_memory(what, __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
}

void *fc_alloc(size_t count, size_t size) {
    return granted(calloc(FC_MAX(count, 1), FC_MAX(size, 1)), "a new array", count, size);
}

void *fc_realloc(void *memory, size_t count, size_t size) {
    return granted(reallocarray(memory, FC_MAX(count, 1), FC_MAX(size, 1)), "a growing array",
                   count, size);
}

char *fc_strdup(const char *text) {
    char *copy = strdup(text);
    if (!copy) fc_out_of_memory("a text", strlen(text) + 1);
    return copy;
}

char *fc_strndup(const char *text, size_t size) {
    return granted(strndup(size ? text : "", size), "a text", size + 1, 1);
}

char *fc_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) fc_out_of_memory("a formatted text", 0);
    return text;
}

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *granted(void *memory) {
    if (!memory) abort();
    return memory;
}

void *fc_alloc(size_t count, size_t size) {
    return granted(calloc(FC_MAX(count, 1), FC_MAX(size, 1)));
}

void *fc_realloc(void *memory, size_t count, size_t size) {
    return granted(reallocarray(memory, FC_MAX(count, 1), FC_MAX(size, 1)));
}

char *fc_strdup(const char *text) {
    return granted(strdup(text));
}

char *fc_strndup(const char *text, size_t size) {
    return granted(strndup(size ? text : "", size));
}

char *fc_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return granted(size < 0 ? NULL : text);
}

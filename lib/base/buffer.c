#include "base/buffer.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

void fc_buffer_reserve(fc_buffer *buffer, size_t more) {
    if (buffer->data && buffer->capacity - buffer->size >= more) return;
    if (more > SIZE_MAX / 2 - buffer->size) fc_out_of_memory("a growing array", more);
    size_t grown = FC_MAX(buffer->capacity + buffer->capacity / 2, 64);
    buffer->capacity = FC_MAX(buffer->size + more, grown);
    buffer->data = fc_realloc(buffer->data, buffer->capacity, 1);
}

void fc_buffer_free(fc_buffer *buffer) {
    free(buffer->data);
    *buffer = (fc_buffer){0};
}

void fc_buffer_printf(fc_buffer *buffer, const char *format, ...) {
    va_list arguments;
    for (size_t room = 64;;) {
        fc_buffer_reserve(buffer, room);
        room = buffer->capacity - buffer->size;
        va_start(arguments, format);
        int size = vsnprintf((char *)buffer->data + buffer->size, room, format, arguments);
        va_end(arguments);
        if (size < 0) fc_out_of_memory("a formatted text", 0);
        if ((size_t)size < room) {
            buffer->size += (size_t)size;
            return;
        }
        room = (size_t)size + 1;
    }
}

const char *fc_buffer_text(fc_buffer *buffer) {
    fc_buffer_reserve(buffer, 1);
    buffer->data[buffer->size] = 0;
    return (const char *)buffer->data;
}

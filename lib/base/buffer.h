/* Borrowed bytes, and a growing array of bytes or of any one element type. */
#ifndef FC_BASE_BUFFER_H
#define FC_BASE_BUFFER_H

#include "base/fail.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct fc_bytes {
    const uint8_t *data; /* May be NULL when size is 0. */
    size_t size;
} fc_bytes;

static inline fc_bytes fc_bytes_of(const char *text) {
    return (fc_bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool fc_bytes_equal(fc_bytes a, fc_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Starts as {0}. Growing may move `data`, which is aligned for any type. */
typedef struct fc_buffer {
    uint8_t *data;
    size_t size, capacity;
} fc_buffer;

/* Makes room for `more` bytes after `size`; afterwards `data` is not NULL. */
void fc_buffer_reserve(fc_buffer *buffer, size_t more);
void fc_buffer_free(fc_buffer *buffer); /* Leaves it empty and usable. */

/* Adds `size` bytes for the caller to fill. */
static inline void *fc_buffer_extend(fc_buffer *buffer, size_t size) {
    if (!buffer->data || buffer->capacity - buffer->size < size) fc_buffer_reserve(buffer, size);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void fc_buffer_append(fc_buffer *buffer, const void *data, size_t size) {
    if (size) memcpy(fc_buffer_extend(buffer, size), data, size);
}

static inline void fc_buffer_append_text(fc_buffer *buffer, const char *text) {
    fc_buffer_append(buffer, text, strlen(text));
}

/* The data is never NULL, to which C does not allow even 0 to be added. */
static inline fc_bytes fc_buffer_bytes(const fc_buffer *buffer) {
    return (fc_bytes){buffer->data ? buffer->data : (const uint8_t *)"", buffer->size};
}

/* Closes the gap, and so keeps the order. */
static inline void fc_buffer_remove(fc_buffer *buffer, size_t offset, size_t size) {
    buffer->size -= size;
    memmove(buffer->data + offset, buffer->data + offset + size, buffer->size - offset);
}

void fc_buffer_printf(fc_buffer *buffer, const char *format, ...) FC_PRINTF(2, 3);

/* The content as a C string, borrowed until the buffer next changes. */
const char *fc_buffer_text(fc_buffer *buffer);

/* A buffer as an array of `type`. */
#define FC_ITEMS(type, buffer) ((type *)(void *)(buffer)->data)
#define FC_ITEM_COUNT(type, buffer) ((buffer)->size / sizeof(type))
#define FC_PUSH(type, buffer) ((type *)fc_buffer_extend(buffer, sizeof(type)))
#define FC_REMOVE(type, buffer, index)                                                             \
    fc_buffer_remove(buffer, (index) * sizeof(type), sizeof(type))

#endif

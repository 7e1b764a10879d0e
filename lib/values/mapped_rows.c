#include "values/mapped_rows.h"

#include "base/digest.h"
#include "base/file.h"

#include <assert.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* All of a column's buffers grow side by side in one file. Each has extents there that double in
 * size, and that are mapped next to each other. */
#define FIRST_EXTENT_BYTES (64 * FC_KIB)
enum { MOST_EXTENTS = 32 };

/* Dropping pages walks the whole mapping, so a pass over it does that only so many times. */
#define DROP_BYTES (4 * FC_MIB)
enum { MOST_DROPS = 256 };

typedef struct array {
    size_t size, last_end;
    size_t extent_count;
    uint64_t offsets[MOST_EXTENTS];
} array;

static size_t extent_start(size_t extent) {
    return (FIRST_EXTENT_BYTES << extent) - FIRST_EXTENT_BYTES;
}

static fc_status append(fc_row_mapper *mapper, array *to, fc_bytes bytes, fc_error *err) {
    while (bytes.size > 0) {
        if (to->size == extent_start(to->extent_count)) {
            assert(to->extent_count < MOST_EXTENTS);
            to->offsets[to->extent_count] = mapper->file_bytes;
            mapper->file_bytes += FIRST_EXTENT_BYTES << to->extent_count++;
        }
        const size_t last = to->extent_count - 1, room = extent_start(last + 1) - to->size;
        const ssize_t written = pwrite(fileno(mapper->file), bytes.data, FC_MIN(room, bytes.size),
                                       (off_t)(to->offsets[last] + to->size - extent_start(last)));
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0)
            return fc_fail_errno(err, FC_ERR_UNEQUIPPED,
                                 "cannot write a temporary file in %s (TMPDIR)", fc_temp_root());
        to->size += (size_t)written;
        bytes = (fc_bytes){bytes.data + written, bytes.size - (size_t)written};
    }
    return FC_OK;
}

/* Makes a buffer of ends count from the start of the file's rows. */
static void continue_ends(array *to, fc_buffer *ends) {
    const size_t base = to->last_end;
    for (size_t i = 0; i < FC_ITEM_COUNT(size_t, ends); i++)
        to->last_end = FC_ITEMS(size_t, ends)[i] += base;
}

static array *next_array(fc_row_mapper *mapper, size_t *next) {
    if (*next == FC_ITEM_COUNT(array, &mapper->arrays))
        *FC_PUSH(array, &mapper->arrays) = (array){0};
    return &FC_ITEMS(array, &mapper->arrays)[(*next)++];
}

static fc_status write_column(fc_row_mapper *mapper, fc_column *column, size_t *next,
                              fc_error *err) {
    assert(column->kind != FC_TYPE_SEQUENCE && !column->optional);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < column->child_count; i++)
        status = write_column(mapper, &column->children[i], next, err);
    if (column->kind != FC_TYPE_TENSOR) return status;
    fc_buffer *const buffers[] = {FC_TENSOR_BUFFERS(column)};
    for (size_t i = 0; status == FC_OK && i < FC_COUNT_OF(buffers); i++) {
        array *to = next_array(mapper, next);
        if (buffers[i] != &column->data && buffers[i] != &column->dims)
            continue_ends(to, buffers[i]);
        status = append(mapper, to, fc_buffer_bytes(buffers[i]), err);
    }
    return status;
}

fc_status fc_row_mapper_take(fc_row_mapper *mapper, fc_column *column, fc_error *err) {
    if (!mapper->file && fc_temp_file(&mapper->file, err) != FC_OK) return FC_ERR_UNEQUIPPED;
    size_t next = 0;
    const fc_status status = write_column(mapper, column, &next, err);
    mapper->rows += column->rows;
    fc_column_truncate(column, 0);
    return status;
}

static bool map_array(const fc_row_mapper *mapper, const array *from, fc_buffer *buffer) {
    if (from->size == 0) return true;
    uint8_t *start = mmap(NULL, from->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return false;
    fc_buffer_free(buffer);
    *buffer = (fc_buffer){.data = start, .size = from->size};
    for (size_t i = 0; i < from->extent_count; i++) {
        const size_t size = FC_MIN(extent_start(i + 1), from->size) - extent_start(i);
        if (mmap(start + extent_start(i), size, PROT_READ, MAP_SHARED | MAP_FIXED,
                 fileno(mapper->file), (off_t)from->offsets[i]) == MAP_FAILED)
            return false;
    }
    return true;
}

static bool map_column(fc_row_mapper *mapper, fc_column *column, size_t *next) {
    column->rows = mapper->rows;
    for (size_t i = 0; i < column->child_count; i++) {
        if (!map_column(mapper, &column->children[i], next)) return false;
    }
    if (column->kind != FC_TYPE_TENSOR) return true;
    fc_buffer *const buffers[] = {FC_TENSOR_BUFFERS(column)};
    column->is_mapped = true;
    for (size_t i = 0; i < FC_COUNT_OF(buffers); i++) {
        if (!map_array(mapper, next_array(mapper, next), buffers[i])) return false;
    }
    return true;
}

fc_status fc_row_mapper_finish(fc_row_mapper *mapper, fc_column *column, fc_error *err) {
    fc_status status = fc_row_mapper_take(mapper, column, err);
    size_t next = 0;
    if (status != FC_OK || map_column(mapper, column, &next)) return status;
    status = fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot map a temporary file in %s (TMPDIR)",
                           fc_temp_root());
    fc_column_truncate(column, 0);
    return status;
}

void fc_row_mapper_free(fc_row_mapper *mapper) {
    if (mapper->file) fclose(mapper->file);
    fc_buffer_free(&mapper->arrays);
    *mapper = (fc_row_mapper){0};
}

bool fc_column_is_mapped(const fc_column *column) {
    while (column->child_count > 0)
        column = column->children;
    return column->is_mapped;
}

void fc_column_drop_pages(const fc_column *column) {
    for (size_t i = 0; i < column->child_count; i++)
        fc_column_drop_pages(&column->children[i]);
    if (!column->is_mapped) return;
    const fc_buffer *const buffers[] = {FC_TENSOR_BUFFERS(column)};
    for (size_t i = 0; i < FC_COUNT_OF(buffers); i++) {
        if (buffers[i]->size > 0) madvise(buffers[i]->data, buffers[i]->size, MADV_DONTNEED);
    }
}

static size_t bytes_between_drops(size_t bytes) {
    return FC_MAX(DROP_BYTES, bytes / MOST_DROPS);
}

fc_page_dropper fc_page_dropper_of(const fc_column *column) {
    if (!fc_column_is_mapped(column)) return (fc_page_dropper){column, SIZE_MAX, SIZE_MAX};
    const size_t bytes = fc_column_bytes(column);
    const size_t period = 1 + bytes_between_drops(bytes) / (1 + bytes / FC_MAX(column->rows, 1));
    return (fc_page_dropper){column, period, period};
}

uint64_t fc_column_digest_buffer(const fc_column *column, const fc_buffer *buffer) {
    if (!fc_column_is_mapped(column)) return fc_digest(fc_buffer_bytes(buffer));
    fc_digester *digester = fc_digester_new();
    const size_t step = bytes_between_drops(buffer->size);
    for (size_t at = 0; at < buffer->size; at += step) {
        fc_digester_add(digester, (fc_bytes){buffer->data + at, FC_MIN(step, buffer->size - at)});
        fc_column_drop_pages(column);
    }
    return fc_digester_finish(digester);
}

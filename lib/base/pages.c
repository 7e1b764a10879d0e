#include "base/pages.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEP_BYTES (2 * FC_MIB)

static fc_bytes whole_pages(fc_bytes bytes) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)bytes.data % page;
    if (bytes.size < before + page) return (fc_bytes){0};
    return (fc_bytes){bytes.data + before, (bytes.size - before) / page * page};
}

/* Steps end on a page's edge, so that no page between two of them is kept. */
static fc_bytes step_at(fc_bytes bytes, size_t at) {
    const size_t to_edge = STEP_BYTES - (uintptr_t)(bytes.data + at) % STEP_BYTES;
    return (fc_bytes){bytes.data + at, FC_MIN(to_edge, bytes.size - at)};
}

void fc_pages_give_back(fc_bytes bytes) {
    const fc_bytes pages = whole_pages(bytes);
    if (pages.size) madvise((void *)pages.data, pages.size, MADV_DONTNEED);
}

bool fc_pages_write(fc_bytes bytes, int file, size_t offset) {
    for (size_t at = 0; at < bytes.size;) {
        const ssize_t written =
            pwrite(file, bytes.data + at, bytes.size - at, (off_t)(offset + at));
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) at += (size_t)written;
    }
    return true;
}

bool fc_pages_move_to_file(fc_bytes bytes, int file, size_t offset) {
    for (size_t at = 0; at < bytes.size;) {
        const fc_bytes step = step_at(bytes, at);
        if (!fc_pages_write(step, file, offset + at)) return false;
        fc_pages_give_back(step);
        at += step.size;
    }
    return true;
}

void fc_pages_move_from_file(fc_bytes bytes, int file, size_t offset, fc_buffer *to) {
    fc_buffer_reserve(to, bytes.size);
    for (size_t at = 0; at < bytes.size;) {
        const fc_bytes step = step_at(bytes, at), pages = whole_pages(step);
        fc_buffer_append(to, step.data, step.size);
        if (pages.size)
            fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                      (off_t)(offset + (size_t)(pages.data - bytes.data)), (off_t)pages.size);
        at += step.size;
    }
}

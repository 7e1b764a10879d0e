/* Large arguments, lent to Python without a copy. */
#include "bridge.h"

#include <sys/mman.h>
#include <unistd.h>

/* Bits of an entry in /proc/self/pagemap. */
#define IS_PRESENT (UINT64_C(1) << 63)
#define IS_SWAPPED (UINT64_C(1) << 62)
#define IS_OF_FILE (UINT64_C(1) << 61)

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Widens a view to whole pages. */
static uint8_t *first_page(uint8_t *view, size_t *size) {
    const size_t before = (uintptr_t)view % page_size();
    *size += before;
    return view - before;
}

uint8_t *fc_bridge_map_view(int file, size_t offset, size_t size) {
    const size_t before = offset % page_size();
    uint8_t *pages = mmap(NULL, before + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                          file, (off_t)(offset - before));
    return pages == MAP_FAILED ? NULL : pages + before;
}

void fc_bridge_unmap_view(uint8_t *view, size_t size) {
    uint8_t *pages = first_page(view, &size);
    munmap(pages, size);
}

/* Also true if the system does not tell. */
static bool may_be_written(int page_map, const uint8_t *pages, size_t size) {
    uint64_t entries[1024];
    size_t page = (uintptr_t)pages / page_size();
    for (size_t left = (size + page_size() - 1) / page_size(); left > 0;) {
        const size_t count = FC_MIN(left, FC_COUNT_OF(entries)), bytes = count * sizeof *entries;
        if (pread(page_map, entries, bytes, (off_t)(page * sizeof *entries)) != (ssize_t)bytes)
            return true;
        for (size_t i = 0; i < count; i++) {
            if ((entries[i] & (IS_PRESENT | IS_SWAPPED)) && !(entries[i] & IS_OF_FILE)) return true;
        }
        page += count;
        left -= count;
    }
    return false;
}

/* Dropping the pages of a view that was only read would make the next call fault them in again. */
void fc_bridge_restore_view(const fc_bridge *bridge, uint8_t *view, size_t size) {
    uint8_t *pages = first_page(view, &size);
    if (may_be_written(bridge->page_map, pages, size) && madvise(pages, size, MADV_DONTNEED) != 0)
        abort(); /* Users' code has locked them, and the next call must not see what it wrote. */
}

/* Pages that were only made private would keep the whole file in memory. */
void fc_bridge_detach_view(uint8_t *view, size_t size) {
    uint8_t *pages = first_page(view, &size);
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED || mremap(memcpy(copy, pages, size), size, size,
                                     MREMAP_MAYMOVE | MREMAP_FIXED, pages) == MAP_FAILED)
        fc_out_of_memory("an argument that a call has kept", size);
}

/* The entries form a log: `head`, then the file, then `tail`. An entry is the size of its key, the
 * key, and the bytes. A hash table finds them, and moves places to a file when it may not grow. */
#include "db/slice_spill.h"

#include "base/file.h"
#include "db/place_file.h"
#include "values/key.h"

#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MAX_ENTRY_BYTES FC_GIB
#define HUGE_PAGE_BYTES (2 * FC_MIB)
#define MOST_RESERVED_BYTES (256 * FC_MIB)
#define TAIL_BYTES (256 * FC_KIB)

enum { FIRST_CELLS = 16, CELLS_FOR_EACH_BUCKET = 4, KEYS_AHEAD = 8, CACHE_LINE_BYTES = 64 };

struct fc_slice_spill {
    fc_spill_memory *memory;
    size_t taken; /* Of that memory. */
    uint64_t seed;

    fc_buffer head, tail;
    FILE *file;
    size_t file_size;
    fc_buffer entry; /* The last that was read from the file. */

    fc_spill_place *cells; /* A free one has the size 0. */
    size_t cell_count, used_cells;
    fc_place_file older;
};

static void start(fc_slice_spill *spill, fc_spill_memory *memory, uint64_t seed) {
    *spill = (fc_slice_spill){.memory = memory,
                              .seed = seed,
                              .cells = fc_alloc(FIRST_CELLS, sizeof *spill->cells),
                              .cell_count = FIRST_CELLS};
}

static void release(fc_slice_spill *spill) {
    atomic_fetch_sub(&spill->memory->used, spill->taken);
    fc_buffer_free(&spill->head);
    fc_buffer_free(&spill->tail);
    fc_buffer_free(&spill->entry);
    if (spill->file) fclose(spill->file);
    free(spill->cells);
    fc_place_file_close(&spill->older);
}

fc_slice_spill *fc_slice_spill_new(fc_spill_memory *memory) {
    fc_slice_spill *spill = fc_alloc(1, sizeof *spill);
    start(spill, memory, fc_random_nonce()); /* Clients choose the keys. */
    return spill;
}

void fc_slice_spill_free(fc_slice_spill *spill) {
    if (spill) release(spill);
    free(spill);
}

void fc_slice_spill_clear(fc_slice_spill *spill) {
    release(spill);
    start(spill, spill->memory, spill->seed);
}

static fc_status settle(fc_slice_spill *spill, fc_status status, fc_error *err) {
    if (status == FC_OK) return FC_OK;
    fc_slice_spill_clear(spill);
    return fc_wrap(err, status, "cannot keep slices");
}

static bool take_memory(fc_slice_spill *spill, size_t bytes, size_t limit) {
    if (spill->taken + bytes > limit / 8 && atomic_load(&spill->memory->used) + bytes > limit)
        return false;
    atomic_fetch_add(&spill->memory->used, bytes);
    spill->taken += bytes;
    return true;
}

/* Cells and entries are read at random, where small pages would miss the TLB each time. */
static void prefer_huge_pages(void *memory, size_t size) {
    const size_t before = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (size >= before + HUGE_PAGE_BYTES)
        madvise((uint8_t *)memory + before, (size - before) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
                MADV_HUGEPAGE);
}

static uint32_t hash_of(const fc_slice_spill *spill, fc_bytes key) {
    return (uint32_t)fc_key_hash(spill->seed, key);
}

/* `probe` counts from the hash. */
static fc_spill_place *cell_at(const fc_slice_spill *spill, size_t probe) {
    return &spill->cells[probe & (spill->cell_count - 1)];
}

static fc_status read_entry(fc_slice_spill *spill, const fc_spill_place *place,
                            const uint8_t **entry, fc_error *err) {
    if (place->offset < spill->head.size) {
        *entry = spill->head.data + place->offset;
        return FC_OK;
    }
    const size_t offset = place->offset - spill->head.size;
    if (offset >= spill->file_size) {
        *entry = spill->tail.data + (offset - spill->file_size);
        return FC_OK;
    }
    spill->entry.size = 0;
    uint8_t *to = fc_buffer_extend(&spill->entry, place->size);
    *entry = to;
    if (pread(fileno(spill->file), to, place->size, (off_t)offset) == (ssize_t)place->size)
        return FC_OK;
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot read a file in %s", fc_temp_root());
}

/* Sets *bytes if the place has this key's entry. */
static fc_status try_place(fc_slice_spill *spill, const fc_spill_place *place, fc_bytes key,
                           fc_bytes *bytes, fc_error *err) {
    const uint8_t *entry;
    const fc_status status = read_entry(spill, place, &entry, err);
    if (status != FC_OK) return status;
    uint32_t key_size;
    memcpy(&key_size, entry, sizeof key_size);
    const size_t skipped = sizeof key_size + key.size;
    if (fc_bytes_equal((fc_bytes){entry + sizeof key_size, key_size}, key))
        *bytes = (fc_bytes){entry + skipped, place->size - skipped};
    return FC_OK;
}

/* Leaves *bytes as {0} if the key is not there. */
static fc_status find(fc_slice_spill *spill, fc_bytes key, uint32_t hash, fc_bytes *bytes,
                      fc_error *err) {
    *bytes = (fc_bytes){0};
    for (size_t probe = hash; cell_at(spill, probe)->size > 0; probe++) {
        if (cell_at(spill, probe)->hash != hash) continue;
        const fc_status status = try_place(spill, cell_at(spill, probe), key, bytes, err);
        if (status != FC_OK || bytes->data) return status;
    }
    const fc_spill_place *near;
    size_t count;
    fc_status status = fc_place_file_find(&spill->older, hash, &near, &count, err);
    for (size_t i = 0; status == FC_OK && i < count && !bytes->data; i++) {
        if (near[i].hash == hash) status = try_place(spill, &near[i], key, bytes, err);
    }
    return status;
}

static void prefetch_entry(const fc_slice_spill *spill, uint32_t hash) {
    const fc_spill_place *cell = cell_at(spill, hash);
    if (cell->hash != hash || cell->offset >= spill->head.size) return;
    for (size_t at = 0; at < FC_MIN(cell->size, 8 * CACHE_LINE_BYTES); at += CACHE_LINE_BYTES)
        __builtin_prefetch(spill->head.data + cell->offset + at);
}

fc_status fc_slice_spill_find(fc_slice_spill *spill, const fc_column *keys, fc_spill_visitor *visit,
                              void *context, fc_error *err) {
    /* Each cell and each entry is a miss of the CPU's cache, so they are asked for ahead. */
    uint32_t *hashes = fc_alloc(keys->rows + 2 * (size_t)KEYS_AHEAD, sizeof *hashes);
    for (size_t i = 0; i < keys->rows; i++)
        hashes[i] = hash_of(spill, fc_key_bytes(keys, i));
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < keys->rows; i++) {
        __builtin_prefetch(cell_at(spill, hashes[i + 2 * (size_t)KEYS_AHEAD]));
        prefetch_entry(spill, hashes[i + KEYS_AHEAD]);
        fc_bytes bytes;
        status = find(spill, fc_key_bytes(keys, i), hashes[i], &bytes, err);
        if (bytes.data) visit(context, i, bytes);
    }
    free(hashes);
    return settle(spill, status, err);
}

static void put_place(fc_slice_spill *spill, fc_spill_place place) {
    size_t probe = place.hash;
    while (cell_at(spill, probe)->size > 0)
        probe++;
    *cell_at(spill, probe) = place;
    spill->used_cells++;
}

/* Doubles the table if it may. Otherwise only entries that are in memory keep their cells. */
static fc_status make_room_for_places(fc_slice_spill *spill, fc_error *err) {
    fc_spill_place *old = spill->cells;
    const size_t old_count = spill->cell_count;
    const bool grows = take_memory(spill, old_count * sizeof *old, spill->memory->limit);
    if (grows) spill->cell_count *= 2;
    spill->cells = fc_alloc(spill->cell_count, sizeof *old);
    prefer_huge_pages(spill->cells, spill->cell_count * sizeof *old);
    spill->used_cells = 0;
    size_t moved = 0;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].size == 0) continue;
        if (grows || (old[i].offset < spill->head.size && spill->used_cells < old_count / 3))
            put_place(spill, old[i]);
        else
            old[moved++] = old[i];
    }
    const size_t buckets = old_count / CELLS_FOR_EACH_BUCKET;
    const fc_status status =
        grows ? FC_OK : fc_place_file_add(&spill->older, old, moved, buckets, err);
    free(old);
    return status;
}

static fc_status write_tail(fc_slice_spill *spill, fc_error *err) {
    const fc_status status = spill->file ? FC_OK : fc_temp_file(&spill->file, err);
    if (status != FC_OK) return status;
    fc_buffer *tail = &spill->tail;
    struct statvfs disk;
    if (fstatvfs(fileno(spill->file), &disk) == 0 && disk.f_blocks > 0 &&
        disk.f_bavail * disk.f_frsize < spill->file_size + 2 * tail->size)
        return fc_fail(err, FC_ERR_SYSTEM, "%s (TMPDIR) is nearly full", fc_temp_root());
    if (fwrite(tail->data, tail->size, 1, spill->file) != 1 || fflush(spill->file) != 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write a file in %s", fc_temp_root());
    spill->file_size += tail->size;
    tail->size = 0;
    return FC_OK;
}

/* Gives false once an entry has not fitted. A quarter of the memory is left for later places. */
static bool make_room_in_head(fc_slice_spill *spill, size_t size) {
    const size_t limit = spill->memory->limit / 4 * 3;
    if (spill->file_size + spill->tail.size > 0 || !take_memory(spill, size, limit)) return false;
    fc_buffer *head = &spill->head;
    /* Growing would break huge pages up, so a large head gets all its addresses at once. */
    if (head->size < HUGE_PAGE_BYTES && head->size + size >= HUGE_PAGE_BYTES) {
        fc_buffer_reserve(head, FC_MIN(limit, MOST_RESERVED_BYTES));
        prefer_huge_pages(head->data, head->capacity);
    }
    return true;
}

void fc_slice_spill_expect(const fc_slice_spill *spill, fc_bytes key) {
    __builtin_prefetch(cell_at(spill, hash_of(spill, key)), 1);
}

fc_status fc_slice_spill_add(fc_slice_spill *spill, fc_bytes key, fc_bytes bytes, fc_error *err) {
    const uint32_t key_size = (uint32_t)key.size;
    const size_t size = sizeof key_size + key.size + bytes.size;
    if (size > MAX_ENTRY_BYTES) return FC_OK;
    const size_t offset = spill->head.size + spill->file_size + spill->tail.size;
    put_place(spill, (fc_spill_place){offset, (uint32_t)size, hash_of(spill, key)});
    fc_buffer *log = make_room_in_head(spill, size) ? &spill->head : &spill->tail;
    fc_buffer_append(log, &key_size, sizeof key_size);
    fc_buffer_append(log, key.data, key.size);
    fc_buffer_append(log, bytes.data, bytes.size);

    fc_status status = FC_OK;
    if (spill->tail.size >= FC_MIN(TAIL_BYTES, spill->memory->limit / 8 + 1))
        status = write_tail(spill, err);
    if (status == FC_OK && spill->used_cells >= spill->cell_count / 4 * 3)
        status = make_room_for_places(spill, err);
    return settle(spill, status, err);
}

#include "db/place_file.h"

#include "base/file.h"
#include "base/memory.h"

#include <unistd.h>

enum { BLOCK_PLACES = 4096 };

void fc_place_file_close(fc_place_file *places) {
    if (places->file) fclose(places->file);
    free(places->starts);
    fc_buffer_free(&places->bucket);
    *places = (fc_place_file){0};
}

static size_t bucket_of(const fc_place_file *places, uint32_t hash) {
    return (size_t)(hash * (uint64_t)places->bucket_count >> 32);
}

static int compare_hashes(const void *a, const void *b) {
    const uint32_t x = ((const fc_spill_place *)a)->hash, y = ((const fc_spill_place *)b)->hash;
    return (x > y) - (x < y);
}

/* Into `bucket`. */
static fc_status read_places(fc_place_file *places, size_t first, size_t count, fc_error *err) {
    const size_t size = count * sizeof(fc_spill_place);
    places->bucket.size = 0;
    void *to = fc_buffer_extend(&places->bucket, size);
    if (size == 0 || pread(fileno(places->file), to, size,
                           (off_t)(first * sizeof(fc_spill_place))) == (ssize_t)size)
        return FC_OK;
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot read a file in %s", fc_temp_root());
}

static void append(fc_place_file *places, const fc_spill_place *place) {
    fwrite_unlocked(place, sizeof *place, 1, places->file);
    places->starts[bucket_of(places, place->hash) + 1]++;
    places->count++;
}

static fc_status merge(fc_place_file *old, const fc_spill_place *added, size_t count,
                       fc_place_file *merged, fc_error *err) {
    const fc_spill_place *end = added + count;
    for (size_t first = 0; first < old->count; first += BLOCK_PLACES) {
        const size_t block = FC_MIN(BLOCK_PLACES, old->count - first);
        const fc_status status = read_places(old, first, block, err);
        if (status != FC_OK) return status;
        const fc_spill_place *earlier = FC_ITEMS(fc_spill_place, &old->bucket);
        for (size_t i = 0; i < block; i++) {
            while (added < end && added->hash < earlier[i].hash)
                append(merged, added++);
            append(merged, &earlier[i]);
        }
    }
    while (added < end)
        append(merged, added++);
    for (size_t i = 0; i < merged->bucket_count; i++)
        merged->starts[i + 1] += merged->starts[i];
    if (fflush(merged->file) == 0 && !ferror(merged->file)) return FC_OK;
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write a file in %s", fc_temp_root());
}

fc_status fc_place_file_add(fc_place_file *places, fc_spill_place *added, size_t count,
                            size_t bucket_count, fc_error *err) {
    if (places->count + count > UINT32_MAX)
        return fc_fail(err, FC_ERR_SYSTEM, "there are more than 2^32 keys");
    qsort(added, count, sizeof *added, compare_hashes);
    fc_place_file merged = {.starts = fc_alloc(bucket_count + 1, sizeof *merged.starts),
                            .bucket_count = bucket_count};
    fc_status status = fc_temp_file(&merged.file, err);
    if (status == FC_OK) status = merge(places, added, count, &merged, err);
    fc_place_file_close(places);
    *places = merged;
    return status;
}

fc_status fc_place_file_find(fc_place_file *places, uint32_t hash, const fc_spill_place **near,
                             size_t *count, fc_error *err) {
    *count = 0;
    if (places->count == 0) return FC_OK;
    const uint32_t *start = &places->starts[bucket_of(places, hash)];
    const fc_status status = read_places(places, start[0], start[1] - start[0], err);
    *near = FC_ITEMS(fc_spill_place, &places->bucket);
    if (status == FC_OK) *count = start[1] - start[0];
    return status;
}

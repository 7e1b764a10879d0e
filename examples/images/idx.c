#include "idx.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_IMAGES 1000000
#define SIDE 28
#define UNSIGNED_BYTES 0x800u /* The magic number, less the rank. */

static uint32_t read_number(gzFile file) {
    uint8_t bytes[4] = {0};
    gzread(file, bytes, sizeof bytes);
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Gives what is wrong, or NULL. */
static const char *read_items(gzFile file, unsigned rank, uint8_t **items, size_t *count) {
    if (read_number(file) != (UNSIGNED_BYTES | rank)) return "it is not an IDX file of this kind";
    *count = read_number(file);
    if (*count == 0 || *count > MAX_IMAGES) return "it must hold 1 to 1,000,000 items";
    for (unsigned axis = 1; axis < rank; axis++)
        if (read_number(file) != SIDE) return "its images are not 28 x 28";
    const size_t size = *count * (rank == 1 ? 1 : IMAGE_PIXELS);
    *items = malloc(size);
    if (!*items) return "it does not fit in memory";
    /* Reading up to the end also makes zlib test the checksum. */
    const bool whole = gzfread(*items, 1, size, file) == size && gzgetc(file) == -1;
    int state;
    gzerror(file, &state);
    return whole && state == Z_OK ? NULL : "it is cut short or damaged";
}

static bool read_file(const char *folder, const char *part, unsigned rank, const uint8_t **out,
                      size_t *count, idx_problem *problem) {
    char path[PATH_MAX];
    snprintf(path, sizeof path - strlen(".gz"), "%s/%s-%s-idx%u-ubyte", folder, part,
             rank == 1 ? "labels" : "images", rank);
    if (access(path, F_OK) != 0) memcpy(path + strlen(path), ".gz", sizeof ".gz");
    gzFile file = gzopen(path, "rb");
    uint8_t *items = NULL;
    const char *wrong = file ? read_items(file, rank, &items, count) : strerror(errno);
    if (file) gzclose(file);
    if (wrong) snprintf(problem->text, sizeof problem->text, "cannot read %.400s: %s", path, wrong);
    *out = items;
    return file && !wrong;
}

bool idx_read(const char *folder, const char *part, image_set *set, idx_problem *problem) {
    *set = (image_set){0};
    size_t labels = 0;
    if (read_file(folder, part, 3, &set->pixels, &set->count, problem) &&
        read_file(folder, part, 1, &set->labels, &labels, problem)) {
        if (labels == set->count && image_labels_are_valid(*set)) return true;
        snprintf(problem->text, sizeof problem->text,
                 "%.400s: each %s image needs one label, from 0 to 9", folder, part);
    }
    idx_free(set);
    return false;
}

void idx_free(image_set *set) {
    free((void *)set->pixels);
    free((void *)set->labels);
    *set = (image_set){0};
}

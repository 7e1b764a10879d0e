/* Labelled 28 x 28 images in the IDX files of MNIST and Fashion-MNIST, gzipped or not. */
#ifndef EXAMPLES_IDX_H
#define EXAMPLES_IDX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define IMAGE_PIXELS ((size_t)784)
#define IMAGE_CLASSES ((size_t)10)
#define IDX_DEFAULT_FOLDER "/usr/share/datasets/fashion-mnist"

typedef struct image_set {
    const uint8_t *pixels; /* count x IMAGE_PIXELS */
    const uint8_t *labels; /* Each below IMAGE_CLASSES. */
    size_t count;
} image_set;

typedef struct idx_problem {
    char text[512];
} idx_problem;

/* `part` is "train" or "t10k". Release the set with idx_free. */
bool idx_read(const char *folder, const char *part, image_set *set, idx_problem *problem);
void idx_free(image_set *set);

static inline bool image_labels_are_valid(image_set set) {
    for (size_t i = 0; i < set.count; i++)
        if (set.labels[i] >= IMAGE_CLASSES) return false;
    return true;
}

#endif

/* Images as a native computation is given them. */
#ifndef EXAMPLES_IMAGE_INPUT_H
#define EXAMPLES_IMAGE_INPUT_H

#include "idx.h"

#include <fedcast/native.h>

/* Borrows the images where they lie: a field of all a sequence's elements is one matrix. */
static inline image_set images_of(fc_in pixels_in, fc_in labels_in) {
    const fc_view_uint8 pixels = fc_in_uint8(pixels_in), labels = fc_in_uint8(labels_in);
    const image_set set = {pixels.data, labels.data, labels.count};
    if (pixels.count != labels.count * IMAGE_PIXELS || !image_labels_are_valid(set))
        fc_call_fail(pixels_in.call, "each image needs 784 pixels and a label from 0 to 9");
    return set;
}

/* From a <pixels=uint8[784],label=uint8>*. */
static inline image_set client_images(fc_in data) {
    const fc_in items = fc_in_items(data);
    return images_of(fc_in_field(items, "pixels"), fc_in_field(items, "label"));
}

#endif

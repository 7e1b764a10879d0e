/* Clients with images, all held in memory. A client's id is its position. */
#ifndef BENCH_IMAGES_H
#define BENCH_IMAGES_H

#include "floor.h"
#include "idx.h"

typedef struct image_clients {
    fc_buffer pixels, labels, ends;
    size_t count;
} image_clients;

image_clients image_clients_read(const char *path);
image_set image_clients_at(const image_clients *clients, size_t index);
void image_clients_free(image_clients *clients);

#endif

#include "images.h"

static void take(void *context, fc_bytes id, fc_wire *in) {
    (void)id;
    image_clients *clients = context;
    for (size_t count; (count = fc_wire_get_block(in)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            const fc_bytes pixels = fc_wire_get_bytes(in);
            if (pixels.size != IMAGE_PIXELS) floor_die("an image has %zu pixels", pixels.size);
            fc_buffer_append(&clients->pixels, pixels.data, pixels.size);
            *FC_PUSH(uint8_t, &clients->labels) = (uint8_t)fc_wire_get_long(in);
        }
    }
    *FC_PUSH(size_t, &clients->ends) = clients->labels.size;
    clients->count++;
}

image_clients image_clients_read(const char *path) {
    image_clients clients = {0};
    floor_read_clients(path, take, &clients);
    return clients;
}

image_set image_clients_at(const image_clients *clients, size_t index) {
    const size_t *ends = FC_ITEMS(const size_t, &clients->ends);
    const size_t first = index ? ends[index - 1] : 0;
    return (image_set){clients->pixels.data + first * IMAGE_PIXELS, clients->labels.data + first,
                       ends[index] - first};
}

void image_clients_free(image_clients *clients) {
    fc_buffer_free(&clients->pixels);
    fc_buffer_free(&clients->labels);
    fc_buffer_free(&clients->ends);
}

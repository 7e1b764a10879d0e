/* An input as stored payloads, each after two bytes of size. A reference's offset counts them. */
#ifndef FC_TESTS_FUZZ_PAYLOADS_H
#define FC_TESTS_FUZZ_PAYLOADS_H

#include "messages/message.h"

enum { FC_FUZZ_MOST_PAYLOADS = 16 };

typedef struct fc_fuzz_payloads {
    fc_bytes items[FC_FUZZ_MOST_PAYLOADS];
    int64_t count;
} fc_fuzz_payloads;

static inline fc_fuzz_payloads fc_fuzz_split_payloads(const uint8_t *data, size_t size) {
    fc_fuzz_payloads all = {0};
    for (size_t at = 0; at + 2 <= size && all.count < FC_FUZZ_MOST_PAYLOADS;) {
        const size_t length = FC_MIN(data[at] + 256U * data[at + 1], size - at - 2);
        all.items[all.count++] = (fc_bytes){data + at + 2, length};
        at += 2 + length;
    }
    return all;
}

/* The `load` of an fc_blobs whose context is those. */
static inline fc_status fc_fuzz_load(void *context, const fc_payload *payload, fc_bytes *bytes,
                                     fc_error *err) {
    const fc_fuzz_payloads *all = context;
    if (payload->is_stored && payload->offset >= all->count)
        return fc_fail(err, FC_ERR_CORRUPT, "there is no such payload");
    *bytes = payload->is_stored ? all->items[payload->offset] : payload->bytes;
    return FC_OK;
}

#endif

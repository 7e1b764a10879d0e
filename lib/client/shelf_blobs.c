#include "client/shelf_blobs.h"

static fc_status load(void *context, const fc_payload *payload, fc_bytes *bytes, fc_error *err) {
    fc_shelf_blobs *blobs = context;
    return fc_payload_load(&blobs->shelf, payload, &blobs->scratch, bytes, err);
}

static fc_status store(void *context, int64_t round, fc_bytes bytes, size_t inline_limit,
                       fc_payload *payload, fc_error *err) {
    const fc_shelf_blobs *blobs = context;
    return fc_payload_store(&blobs->shelf, round, bytes, inline_limit, payload, err);
}

fc_blobs fc_shelf_blobs_of(fc_shelf_blobs *blobs, fc_pulse pulse) {
    return (fc_blobs){load, store, blobs, pulse};
}

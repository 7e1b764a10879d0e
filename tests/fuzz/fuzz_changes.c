/* A log of changed rows, as payloads.h reads it. Each payload in turn is tried as the head. */
#include "fuzz.h"
#include "payloads.h"

#include "base/digest.h"
#include "table/overlay.h"

static fc_status store(void *context, int64_t round, fc_bytes bytes, size_t inline_limit,
                       fc_payload *payload, fc_error *err) {
    (void)context, (void)inline_limit, (void)err;
    *payload = (fc_payload){.size = (int64_t)bytes.size, .is_stored = true, .round = round};
    return FC_OK;
}

static fc_status keep_key(void *key, fc_bytes its_key, fc_bytes row, fc_error *err) {
    (void)row, (void)err;
    ((fc_buffer *)key)->size = 0;
    fc_buffer_append(key, its_key.data, its_key.size);
    return FC_OK;
}

static void read_last_row(fc_overlay *overlay) {
    fc_error err = {0};
    fc_buffer key = {0};
    fc_column *row = fc_column_new_texts();
    bool found;
    if (fc_fuzz_accepted(fc_overlay_visit(overlay, 1, keep_key, &key, &err), &err) &&
        fc_fuzz_accepted(fc_overlay_find(overlay, 1, fc_buffer_bytes(&key), row, &found, &err),
                         &err))
        assert(row->rows == found && (found || key.size == 0));
    fc_column_free(row);
    fc_buffer_free(&key);
}

static void compact(fc_overlay *overlay, const fc_blobs *blobs) {
    fc_error err = {0};
    fc_change_writer writer = {.blobs = *blobs};
    fc_buffer needless = {0};
    int64_t oldest;
    fc_overlay_take_needless(overlay, &needless);
    fc_fuzz_accepted(fc_overlay_compact(overlay, &writer, &oldest, &err), &err);
    fc_buffer_free(&needless);
    fc_change_writer_free(&writer);
}

static void follow(fc_fuzz_payloads *all, bool for_compacting) {
    const fc_blobs blobs = {fc_fuzz_load, store, .context = all};
    fc_overlay *overlay = fc_overlay_new(for_compacting);
    for (int64_t i = 0; i < all->count; i++) {
        const fc_payload head = {(int64_t)all->items[i].size, fc_digest(all->items[i]), true,
                                 .offset = i, .round = FC_FIRST_CHANGES_ROUND + i};
        fc_error err = {0};
        bool is_ahead;
        const fc_status status = fc_overlay_catch_up(overlay, &blobs, &head, &is_ahead, &err);
        if (!fc_fuzz_accepted(status, &err) || is_ahead) continue;
        read_last_row(overlay);
        if (for_compacting) compact(overlay, &blobs);
    }
    fc_overlay_free(overlay);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_payloads all = fc_fuzz_split_payloads(data, size);
    follow(&all, false);
    follow(&all, true);
    return 0;
}

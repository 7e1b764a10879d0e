/* A chain of ShardLists, as payloads.h reads it. The last payload is the head. */
#include "fuzz.h"
#include "payloads.h"

#include "table/shard_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_payloads all = fc_fuzz_split_payloads(data, size);
    if (all.count == 0) return 0;
    const fc_blobs blobs = {.load = fc_fuzz_load, .context = &all};
    const fc_payload head = {.size = 1, .is_stored = true, .offset = all.count - 1};
    fc_error err = {0};
    fc_buffer lists = {0};
    fc_message list = {0};
    fc_fuzz_accepted(fc_shard_lists_find(&blobs, &head, FC_FUZZ_MOST_PAYLOADS, &lists, &err), &err);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_payload, &lists); i++) {
        const fc_status status =
            fc_shard_list_load(&blobs, &FC_ITEMS(fc_payload, &lists)[i], &list, &err);
        assert(status == FC_OK && list.kind == FC_MESSAGE_SHARDLIST);
    }
    fc_message_free(&list);
    fc_buffer_free(&lists);
    return 0;
}

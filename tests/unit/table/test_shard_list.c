#include "base/file.h"
#include "fuzz/payloads.h"
#include "support/support.h"
#include "table/shard_list.h"

static fc_payload stored_at(int64_t offset) {
    return (fc_payload){.size = 1, .is_stored = true, .offset = offset};
}

/* The fixture has an accumulator, a list that names it, and a list that follows that one. */
static void a_stored_chain_is_read_in_order(void **state) {
    (void)state;
    fc_error err;
    fc_buffer file = {0}, lists = {0}, seen = {0};
    assert_ok(fc_file_read(FC_SOURCE_DIR "/tests/fixtures/values/shard-list-v1.bin", FC_KIB, &file,
                           &err));
    fc_fuzz_payloads all = fc_fuzz_split_payloads(file.data, file.size);
    const fc_blobs blobs = {.load = fc_fuzz_load, .context = &all};
    const fc_payload plain = stored_at(0), head = stored_at(2);

    assert_ok(fc_shard_lists_find(&blobs, &plain, 2, &lists, &err));
    assert_int_equal(lists.size, 0);
    assert_ok(fc_shard_lists_find(&blobs, &head, 2, &lists, &err));
    fc_message list = {0};
    for (size_t i = FC_ITEM_COUNT(fc_payload, &lists); i-- > 0;) {
        assert_ok(fc_shard_list_load(&blobs, &FC_ITEMS(fc_payload, &lists)[i], &list, &err));
        for (size_t j = 0; j < list.shard_list.accumulator_count; j++) {
            fc_bytes bytes = {0};
            assert_ok(fc_fuzz_load(&all, &list.shard_list.accumulators[j], &bytes, &err));
            fc_buffer_append(&seen, bytes.data, bytes.size);
        }
    }
    assert_string_equal(fc_buffer_text(&seen), "onetwothree");

    assert_int_equal(fc_shard_lists_find(&blobs, &head, 1, &lists, &err), FC_ERR_CORRUPT);
    all.items[1].size--;
    assert_int_equal(fc_shard_lists_find(&blobs, &head, 2, &lists, &err), FC_ERR_CORRUPT);
    assert_int_equal(fc_shard_list_load(&blobs, &plain, &list, &err), FC_ERR_CORRUPT);
    fc_message_free(&list);
    fc_buffer_free(&file);
    fc_buffer_free(&lists);
    fc_buffer_free(&seen);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stored_chain_is_read_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

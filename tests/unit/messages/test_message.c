#include "support/support.h"

#include "base/random.h"
#include "messages/message.h"

static const int64_t members[] = {3, 70};

static fc_message example_task(void) {
    fc_message task = fc_message_of(FC_MESSAGE_TASK, "r1", 2, 5);
    task.task = (fc_task){.context = {.size = 2, .digest = 1, .bytes = {(const uint8_t *)"hi", 2}},
                          .server_state = {.size = 64, .is_stored = true, .offset = 3, .nonce = 4},
                          .max_key = -1,
                          .members = members,
                          .member_count = 2};
    return task;
}

static void a_task_is_encoded_as_avro_specifies(void **state) {
    /* clang-format off */
    static const uint8_t datum[] = {
        4, 'r', '1', 4, 10,         /* run, round, shard */
        4, 2, 0, 4, 'h', 'i',       /* context: size, digest, branch 0, bytes */
        0x80, 1, 0, 2, 0, 6, 0, 8,  /* server_state: size, digest, branch 1, reference */
        1,                          /* max_key */
        4, 6, 0x8C, 1, 0,           /* members */
    };
    /* clang-format on */
    (void)state;
    const fc_message task = example_task();
    fc_buffer out = {0};
    fc_message_encode(&task, &out);
    assert_int_equal(out.size, 10 + sizeof datum);
    assert_memory_equal(out.data, "\xC3\x01", 2);
    assert_memory_equal(out.data + 10, datum, sizeof datum);

    out.size = 0;
    fc_message_key(&task, &out);
    assert_string_equal(fc_buffer_text(&out), "r1/2/Task/5");
    fc_buffer_free(&out);
}

static void a_cut_or_padded_message_is_refused(void **state) {
    (void)state;
    const fc_message task = example_task();
    fc_message decoded = {0};
    fc_buffer out = {0};
    fc_error err;
    fc_message_encode(&task, &out);
    for (size_t size = 0; size < out.size; size++)
        assert_fails(fc_message_decode((fc_bytes){out.data, size}, &decoded, &err), FC_ERR_CORRUPT,
                     size < 10 ? "not a fedcast message" : "a damaged Task");
    assert_ok(fc_message_decode(fc_buffer_bytes(&out), &decoded, &err));
    assert_int_equal(decoded.task.members[1], 70);
    *FC_PUSH(uint8_t, &out) = 0;
    assert_fails(fc_message_decode(fc_buffer_bytes(&out), &decoded, &err), FC_ERR_CORRUPT,
                 "damaged");
    out.data[2] ^= 1;
    assert_fails(fc_message_decode(fc_buffer_bytes(&out), &decoded, &err), FC_ERR_CORRUPT, "newer");
    fc_buffer_free(&out);
}

/* Stages copy what they have decoded, and a copy that could not be decoded would abort them. */
static void whatever_decodes_can_be_copied(void **state) {
    (void)state;
    const fc_message task = example_task();
    fc_random random = {11};
    int accepted = 0;
    for (int trial = 0; trial < 5000; trial++) {
        fc_buffer out = {0};
        fc_message decoded = {0}, copy = {0};
        fc_error err;
        fc_message_encode(&task, &out);
        out.data[10 + fc_random_below(&random, out.size - 10)] = (uint8_t)fc_random_next(&random);
        if (fc_message_decode(fc_buffer_bytes(&out), &decoded, &err) == FC_OK) {
            fc_message_copy(&decoded, &copy);
            assert_string_equal(copy.run, decoded.run);
            assert_int_equal(copy.task.member_count, decoded.task.member_count);
            accepted++;
        }
        fc_message_free(&decoded);
        fc_message_free(&copy);
        fc_buffer_free(&out);
    }
    assert_in_range(accepted, 1, 4999);
}

static void run_ids_are_safe_in_keys_and_paths(void **state) {
    static const char *const good[] = {"a", "2026-01-01_v1.2", "Z"};
    static const char *const bad[] = {"", ".", "..", "a/b", "a b", "é", "a\n", "@", "["};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(good); i++)
        assert_true(fc_run_id_is_valid(fc_bytes_of(good[i])));
    for (size_t i = 0; i < FC_COUNT_OF(bad); i++)
        assert_false(fc_run_id_is_valid(fc_bytes_of(bad[i])));
}

static void a_checkpoint_covers_counted_and_held_shards(void **state) {
    static const int64_t held[] = {6, 9};
    static const struct {
        int64_t round, shard;
        bool is_covered;
    } cases[] = {{2, 99, true}, {2, FC_NO_SHARD, true}, {3, FC_NO_SHARD, false},
                 {3, 3, true},  {3, 4, false},          {3, 6, true},
                 {3, 7, false}, {3, 9, true},           {4, 0, false}};
    (void)state;
    fc_message checkpoint = fc_message_of(FC_MESSAGE_CHECKPOINT, "r", 3, FC_NO_SHARD);
    checkpoint.checkpoint = (fc_checkpoint){.next_shard = 4, .held = held, .held_count = 2};
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        assert_int_equal(fc_checkpoint_covers(&checkpoint, cases[i].round, cases[i].shard),
                         cases[i].is_covered);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_is_encoded_as_avro_specifies),
        cmocka_unit_test(a_cut_or_padded_message_is_refused),
        cmocka_unit_test(whatever_decodes_can_be_copied),
        cmocka_unit_test(run_ids_are_safe_in_keys_and_paths),
        cmocka_unit_test(a_checkpoint_covers_counted_and_held_shards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/support.h"

#include "base/random.h"
#include "formats/grouping.h"

#include <inttypes.h>

typedef struct naive_group {
    fc_buffer key, content;
    uint64_t first_place, second_place;
} naive_group;

static fc_status describe(void *context, const fc_group *group, fc_error *err) {
    (void)err;
    fc_buffer_printf(context, "\n%" PRIu64 " %" PRIu64 " ", group->first_place,
                     group->second_place);
    fc_buffer_append(context, group->key.data, group->key.size);
    fc_buffer_append_text(context, ":");
    fc_buffer_append(context, group->content.data, group->content.size);
    return FC_OK;
}

static void compare_with_naive(uint64_t seed, fc_grouping_options options) {
    fc_error err;
    fc_random random = {seed};
    const size_t key_count = 1 + fc_random_below(&random, seed % 2 ? 1500 : 20);
    naive_group *groups = fc_alloc(key_count, sizeof *groups);
    fc_buffer order = {0}, piece = {0}, got = {0}, expected = {0};
    fc_grouping *grouping = fc_grouping_new(options);

    for (uint64_t place = 1, last = fc_random_below(&random, 2500); place <= last; place++) {
        const size_t index = fc_random_below(&random, key_count);
        naive_group *group = &groups[index];
        if (!group->first_place) {
            fc_buffer_printf(&group->key, "%*.0zu", (int)(index % 20), index);
            group->first_place = place;
            *FC_PUSH(size_t, &order) = index;
        } else if (!group->second_place) {
            group->second_place = place;
        }
        piece.size = 0;
        for (uint64_t left = fc_random_below(&random, place % 50 ? 20 : 400); left; left--)
            *FC_PUSH(uint8_t, &piece) = (uint8_t)fc_random_next(&random);
        fc_buffer_append(&group->content, piece.data, piece.size);
        assert_ok(fc_grouping_add(grouping, fc_buffer_bytes(&group->key), place,
                                  fc_buffer_bytes(&piece), &err));
    }
    assert_ok(fc_grouping_visit(grouping, describe, &got, &err));

    for (size_t i = 0; i < FC_ITEM_COUNT(size_t, &order); i++) {
        naive_group *group = &groups[FC_ITEMS(size_t, &order)[i]];
        const fc_group view = {fc_buffer_bytes(&group->key), fc_buffer_bytes(&group->content),
                               group->first_place, group->second_place};
        if (group->second_place || !options.repeats_only) describe(&expected, &view, &err);
        fc_buffer_free(&group->key);
        fc_buffer_free(&group->content);
    }
    if (!fc_bytes_equal(fc_buffer_bytes(&got), fc_buffer_bytes(&expected)))
        fail_with("seed %" PRIu64, seed);
    fc_grouping_free(grouping);
    fc_buffer_free(&order);
    fc_buffer_free(&piece);
    fc_buffer_free(&got);
    fc_buffer_free(&expected);
    free(groups);
}

static void groups_match_a_naive_grouping_at_any_limits(void **state) {
    static const size_t limits[][2] = {{0, 0}, {40, 1}, {64, 300}, {128, 0}, {1024, 100}};
    (void)state;
    for (uint64_t seed = 0; seed < 30; seed++) {
        const size_t *limit = limits[seed % FC_COUNT_OF(limits)];
        compare_with_naive(seed, (fc_grouping_options){.repeats_only = seed % 3 == 0,
                                                       .block_bytes = limit[0],
                                                       .memory_bytes = limit[1]});
    }
}

static void pieces_are_kept_on_both_sides_of_a_short_heads_limits(void **state) {
    static const struct {
        uint64_t place;
        size_t key_size, size;
    } cases[] = {
        {1, 255, 65535}, {1, 256, 1}, {1, 1, 65536}, {(UINT64_C(1) << 40) - 1, 1, 1}, {1, 0, 0},
    };
    (void)state;
    fc_error err;
    uint8_t *bytes = fc_alloc(2 * 65536, 1);
    for (size_t i = 0; i < 2 * 65536; i++)
        bytes[i] = (uint8_t)(i % 251);
    for (size_t i = 0; i < 2 * FC_COUNT_OF(cases); i++) {
        const uint64_t place = cases[i / 2].place;
        const size_t size = cases[i / 2].size;
        const fc_bytes key = {bytes, cases[i / 2].key_size};
        fc_buffer got = {0}, expected = {0};
        /* Other keys make the smaller memory split the partition, whichever that is. */
        fc_grouping *grouping =
            fc_grouping_new((fc_grouping_options){.repeats_only = true, .memory_bytes = i % 2});
        assert_ok(fc_grouping_add(grouping, key, place, (fc_bytes){bytes, size}, &err));
        for (uint64_t other = 0; other < 2000; other++)
            assert_ok(fc_grouping_add(grouping, (fc_bytes){(uint8_t *)&other, sizeof other}, place,
                                      key, &err));
        assert_ok(fc_grouping_add(grouping, key, place + 1, (fc_bytes){bytes + size, size}, &err));
        assert_ok(fc_grouping_visit(grouping, describe, &got, &err));
        describe(&expected, &(fc_group){key, {bytes, 2 * size}, place, place + 1}, &err);
        if (!fc_bytes_equal(fc_buffer_bytes(&got), fc_buffer_bytes(&expected)))
            fail_with("case %zu", i);
        fc_grouping_free(grouping);
        fc_buffer_free(&got);
        fc_buffer_free(&expected);
    }
    free(bytes);
}

static void an_unusable_temporary_folder_is_reported(void **state) {
    (void)state;
    fc_error err;
    setenv("TMPDIR", "missing", 1);
    fc_grouping *grouping = fc_grouping_new((fc_grouping_options){.block_bytes = 16});
    assert_ok(fc_grouping_add(grouping, fc_bytes_of("key"), 1, fc_bytes_of("piece"), &err));
    assert_fails(fc_grouping_visit(grouping, describe, NULL, &err), FC_ERR_SYSTEM,
                 "cannot make a file in missing");
    fc_grouping_free(grouping);

    /* A long input is refused early, not only at its end. */
    grouping = fc_grouping_new((fc_grouping_options){.block_bytes = 16});
    fc_status status = FC_OK;
    for (uint64_t place = 1; status == FC_OK && place < 1000; place++)
        status = fc_grouping_add(grouping, fc_bytes_of("key"), place, fc_bytes_of("piece"), &err);
    assert_fails(status, FC_ERR_SYSTEM, "cannot make a file in missing");
    fc_grouping_free(grouping);
    unsetenv("TMPDIR");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_match_a_naive_grouping_at_any_limits),
        cmocka_unit_test(pieces_are_kept_on_both_sides_of_a_short_heads_limits),
        folder_test(an_unusable_temporary_folder_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

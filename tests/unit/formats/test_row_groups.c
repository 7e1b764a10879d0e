#include "text_support.h"

#include "base/random.h"
#include "formats/id_numbers.h"
#include "formats/piece_sort.h"
#include "formats/row_groups.h"

typedef struct table_shape {
    size_t ids, rows;
    size_t run;        /* The mean of adjacent rows with one id. */
    size_t text_bytes; /* The most in a row. With 0, rows are numbers. */
    bool is_sorted;
} table_shape;

typedef struct description {
    fc_packer unpacker;
    fc_buffer text;
} description;

static fc_status describe(void *context, fc_bytes id, fc_bytes rows, fc_error *err) {
    (void)err;
    description *self = context;
    fc_column *column = self->unpacker.column;
    fc_column_truncate(column, 0);
    fc_packer_unpack(&self->unpacker, rows);
    fc_buffer_append_text(&self->text, "\n");
    fc_buffer_append(&self->text, id.data, id.size);
    for (size_t row = 0; row < column->rows; row++)
        fc_json_write_value(column, row, &self->text);
    return FC_OK;
}

/* By the seed, all ids are numbers, or all but one. Or else their sizes are on both sides of a
 * short id's, and some differ only by a zero byte at their end. */
static void spell_id(uint64_t seed, size_t index, fc_buffer *out) {
    if (seed % 3 == 1 || (seed % 3 == 2 && index != 8999)) {
        fc_buffer_printf(out, "%zu", index * 97);
        return;
    }
    fc_buffer_printf(out, "%*zu", (int)(index / 2 % 20), index / 2);
    if (index % 2) *FC_PUSH(char, out) = 0;
}

static void add_row(fc_random *random, size_t text_bytes, fc_column *rows) {
    fc_column *leaf = rows->children;
    if (text_bytes) {
        const size_t size = fc_random_below(random, text_bytes + 1);
        memset(fc_buffer_extend(&leaf->data, size), 'a' + (int)fc_random_below(random, 26), size);
        fc_column_add_text(leaf, (fc_bytes){0});
    } else {
        *(int64_t *)fc_column_add_elements(leaf, 1) = (int64_t)fc_random_below(random, 1000000);
    }
    fc_column_end_row(leaf);
    fc_column_end_row(rows);
}

static void compare_with_naive(uint64_t seed, table_shape shape, fc_row_groups_options options) {
    fc_error err;
    fc_random random = {seed};
    const char *type = shape.text_bytes ? "<x=str>" : "<x=int64>";
    fc_column *ids = fc_column_new_texts(), *rows = column_of(type);
    fc_buffer *naive = fc_alloc(shape.ids, sizeof *naive), order = {0}, expected = {0};
    for (size_t row = 0, index = 0; row < shape.rows; row++) {
        if (shape.is_sorted)
            index = row * shape.ids / shape.rows;
        else if (fc_random_below(&random, shape.run) == 0)
            index = fc_random_below(&random, shape.ids);
        spell_id(seed, index, &ids->data);
        fc_column_add_text(ids, (fc_bytes){0});
        fc_column_end_row(ids);
        add_row(&random, shape.text_bytes, rows);
        if (naive[index].size == 0) *FC_PUSH(size_t, &order) = index;
        fc_json_write_value(rows, row, &naive[index]);
    }
    for (size_t i = 0; i < FC_ITEM_COUNT(size_t, &order); i++) {
        const size_t index = FC_ITEMS(size_t, &order)[i];
        fc_buffer_append_text(&expected, "\n");
        spell_id(seed, index, &expected);
        fc_buffer_append(&expected, naive[index].data, naive[index].size);
        fc_buffer_free(&naive[index]);
    }

    fc_packer packer = fc_packer_over(rows);
    description got = {.unpacker = fc_packer_over(column_of(type))};
    fc_row_groups *groups = fc_row_groups_new(options);
    for (size_t first = 0, count; first < shape.rows; first += count) {
        count = fc_random_below(&random, 300);
        count = FC_MIN(count, shape.rows - first);
        assert_ok(fc_row_groups_add(groups, ids, &packer, (fc_span){first, count}, &err));
    }
    assert_ok(fc_row_groups_visit(groups, describe, &got, &err));
    if (!fc_bytes_equal(fc_buffer_bytes(&got.text), fc_buffer_bytes(&expected)))
        fail_with("seed %d", (int)seed);

    fc_row_groups_free(groups);
    fc_column_free(got.unpacker.column);
    fc_packer_free(&got.unpacker);
    fc_buffer_free(&got.text);
    fc_packer_free(&packer);
    fc_buffer_free(&expected);
    fc_buffer_free(&order);
    free(naive);
    fc_column_free(rows);
    fc_column_free(ids);
}

static void groups_match_a_naive_grouping_at_any_limits(void **state) {
    static const table_shape shapes[] = {
        {1, 0, 1, 0, false},        {1, 500, 1, 30, false},     {7, 3000, 1, 0, false},
        {300, 3000, 4, 200, false}, {9000, 20000, 1, 0, false}, {9000, 20000, 1, 10, true},
    };
    static const fc_row_groups_options limits[] = {
        {0},
        {.block_bytes = 256, .memory_bytes = 1},
        {.block_bytes = 512, .memory_bytes = 3000},
        {.id_bytes = 1},
        {.id_bytes = 100, .block_bytes = 1024},
        {.id_bytes = 100000, .block_bytes = 1024, .memory_bytes = 20000},
    };
    (void)state;
    for (size_t seed = 0; seed < 3 * FC_COUNT_OF(shapes) * FC_COUNT_OF(limits); seed++)
        compare_with_naive(seed, shapes[seed / 3 / FC_COUNT_OF(limits)],
                           limits[seed / 3 % FC_COUNT_OF(limits)]);
}

static void rows_of_megabytes_are_kept(void **state) {
    (void)state;
    compare_with_naive(1, (table_shape){3, 8, 1, 3 * FC_MIB, false}, (fc_row_groups_options){0});
}

static void ids_are_numbered_up_to_the_most_that_a_slot_can_name(void **state) {
    enum { COUNT = FC_MOST_NUMBERED_IDS + 2 };
    (void)state;
    fc_id_numbers *numbers = fc_id_numbers_new(16 * FC_MIB);
    fc_coded_id *ids = fc_alloc(COUNT, sizeof *ids);
    uint32_t *found = fc_alloc(COUNT, sizeof *found);
    uint32_t *text = fc_alloc(COUNT + 1, sizeof *text);
    for (uint32_t i = 0; i < COUNT; i++)
        text[i] = htole32(i);
    for (uint32_t i = 0; i < COUNT; i++)
        ids[i] = (fc_coded_id){fc_id_code((fc_bytes){(uint8_t *)&text[i], 4}), 4 * i, 4};
    for (int pass = 0; pass < 2; pass++) {
        fc_id_numbers_find(numbers, (const uint8_t *)text, ids, COUNT, found);
        for (uint32_t i = 0; i < COUNT; i++) {
            if (found[i] != (i < FC_MOST_NUMBERED_IDS ? i : FC_NO_ID_NUMBER))
                fail_with("the id %u has the number %u", i, found[i]);
        }
    }
    free(text);
    free(found);
    free(ids);
    fc_id_numbers_free(numbers);
}

static void an_id_that_comes_again_has_its_number_whatever_came_between(void **state) {
    static const struct {
        const char *ids[7], *numbers; /* With room for four short ids; "-" is none. */
    } cases[] = {
        {{"8", "9", "9", "10", "9", "8"}, "011210"},
        {{"1", "10", "2", "10"}, "0121"},
        {{"2", "10", "3", "10", "2"}, "01210"},
        {{"a", "ab", "a"}, "010"},
        {{"7", "0", "07", "7", "00", "0"}, "012031"},
        {{"20", "3", "1:", "2/", "20"}, "01230"},
        {{"2097151", "1", "2097152", "2097151", "1"}, "01201"},
        {{"4", "3", "2", "1", "0", "1"}, "0123-3"},
        {{"a long id", "a long id", "b", "a long id"}, "0010"},
        {{"a", "b", "c", "d", "e", "d", "a"}, "0123-30"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_id_numbers *numbers = fc_id_numbers_new(32);
        char got[8] = "";
        for (size_t k = 0; cases[i].numbers[k]; k++) {
            char text[16] = "";
            snprintf(text, sizeof text, "%s", cases[i].ids[k]);
            const fc_coded_id id = {fc_id_code(fc_bytes_of(text)), 0, (uint32_t)strlen(text)};
            uint32_t number;
            fc_id_numbers_find(numbers, (const uint8_t *)text, &id, 1, &number);
            got[k] = (char)(number == FC_NO_ID_NUMBER ? '-' : '0' + number);
        }
        assert_string_equal(got, cases[i].numbers);
        fc_id_numbers_free(numbers);
    }
}

static void a_whole_over_the_limit_is_refused_by_its_number(void **state) {
    static const uint32_t orders[][5] = {{0, 1, 1, 1, 2}, {0, 1, 2, 1, 1}};
    static const size_t ends[] = {0, 4, 8, 12, 16, 20};
    (void)state;
    fc_error err;
    for (size_t i = 0; i < 2 * FC_COUNT_OF(orders); i++) {
        const size_t limit = 11 + i % 2;
        fc_piece_sort *sort = fc_piece_sort_new((fc_piece_sort_limits){64, 8, limit});
        assert_ok(fc_piece_sort_add(sort, orders[i / 2], (const uint8_t[20]){0}, ends, 5, &err));
        fc_sorted_pieces sorted = {0};
        fc_status status;
        size_t bytes = 0;
        while ((status = fc_piece_sort_next(sort, (fc_pulse){0}, &sorted, &err)) == FC_OK &&
               sorted.ends.size)
            bytes += sorted.bytes.size;
        assert_int_equal(status, limit < 12 ? FC_ERR_INPUT : FC_OK);
        assert_int_equal(bytes, limit < 12 ? 4 : 20);
        if (limit < 12) assert_int_equal(sorted.first, 1);
        fc_buffer_free(&sorted.bytes);
        fc_buffer_free(&sorted.ends);
        fc_piece_sort_free(sort);
    }
}

static void an_unusable_temporary_folder_is_reported_early(void **state) {
    (void)state;
    fc_error err;
    setenv("TMPDIR", "missing", 1);
    fc_column *texts = fc_column_new_texts();
    fc_column_add_text(texts, fc_bytes_of("some text"));
    fc_column_end_row(texts);
    fc_packer packer = fc_packer_over(texts);
    for (size_t id_bytes = 0; id_bytes < 2; id_bytes++) {
        fc_row_groups *groups =
            fc_row_groups_new((fc_row_groups_options){.id_bytes = id_bytes, .block_bytes = 16});
        fc_status status = FC_OK;
        for (int i = 0; status == FC_OK && i < 1000; i++)
            status = fc_row_groups_add(groups, texts, &packer, (fc_span){0, 1}, &err);
        assert_fails(status, FC_ERR_SYSTEM, "cannot make a file in missing");
        fc_row_groups_free(groups);
    }
    fc_packer_free(&packer);
    fc_column_free(texts);
    unsetenv("TMPDIR");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_match_a_naive_grouping_at_any_limits),
        cmocka_unit_test(rows_of_megabytes_are_kept),
        cmocka_unit_test(ids_are_numbered_up_to_the_most_that_a_slot_can_name),
        cmocka_unit_test(an_id_that_comes_again_has_its_number_whatever_came_between),
        cmocka_unit_test(a_whole_over_the_limit_is_refused_by_its_number),
        folder_test(an_unusable_temporary_folder_is_reported_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

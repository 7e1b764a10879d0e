/* Rows that are read in blocks, with and without vector instructions, against rows read singly. */
#include "text_support.h"

#include "base/random.h"
#include "formats/csv/block_numbers.h"
#include "formats/csv/marks.h"
#include "formats/csv/table.h"
#include "formats/number.h"
#include "formats/vectors.h"

#define PICK(random, array) (array)[fc_random_below(random, FC_COUNT_OF(array))]

static void marks_are_where_a_plain_search_finds_them(void **state) {
    enum { SIZE = 4 * FC_CSV_MARKS_STEP };
    static const uint8_t separators[] = {',', ';', '\t', ' ', 0x7F};
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        fc_random random = {seed};
        const uint8_t separator = PICK(&random, separators),
                      special[] = {separator, '"', '\r', '\n'};
        uint8_t text[SIZE];
        uint32_t expected[SIZE], got[SIZE + FC_CSV_MARKS_STEP];
        size_t count = 0;
        for (uint32_t i = 0; i < SIZE; i++) {
            text[i] = fc_random_below(&random, 20) < seed % 21 ? PICK(&random, special)
                                                               : (uint8_t)fc_random_next(&random);
            if (memchr(special, text[i], sizeof special)) expected[count++] = i;
        }
        for (int vectors = 0; vectors <= fc_has_vectors(); vectors++) {
            assert_int_equal(fc_csv_find_marks((fc_bytes){text, SIZE}, separator, vectors, got),
                             count);
            assert_memory_equal(got, expected, count * sizeof *got);
        }
    }
}

static void spell_number(fc_random *random, fc_buffer *out) {
    static const char strays[] = "-+.e /:\x80";
    static const char *const edges[] = {"2147483647", "2147483648", "16777215", "16777217",
                                        "1677721.7",  "0",          "0.0",      ".00000000001"};
    if (fc_random_below(random, 4) == 0) fc_buffer_append_text(out, "-");
    if (fc_random_below(random, 20) == 0) {
        fc_buffer_append_text(out, PICK(random, edges));
        return;
    }
    const size_t size = fc_random_below(random, 19), point = fc_random_below(random, 2 * size + 1);
    for (size_t i = 0; i < size; i++) {
        const char digit = (char)('0' + fc_random_below(random, 10));
        *FC_PUSH(char, out) = (char)(i == point                    ? '.'
                                     : fc_random_below(random, 60) ? digit
                                                                   : PICK(random, strays));
    }
}

static void check_numbers(const fc_csv_block *block, const char *type, bool may_have_point) {
    fc_column *got = column_of(type);
    for (size_t row = 0; row < block->rows; row++) {
        fc_column_truncate(got, 0);
        const fc_span rest = {row, block->rows - row};
        const size_t count = fc_csv_block_add_numbers(block, 0, rest, may_have_point, got);
        assert_int_equal(got->data.size, count * got->element_size);
        for (size_t i = 0; i <= count && i < rest.count; i++) {
            const fc_bytes cell = fc_csv_block_text(block, row + i, 0);
            uint64_t expected;
            if (fc_number_read(cell, may_have_point, got->dtype, &expected) != (i < count) ||
                (i < count &&
                 memcmp(&expected, fc_column_elements(got, i), got->element_size) != 0))
                fail_with("\"%.*s\" as %s", (int)cell.size, (const char *)cell.data, type);
        }
        row += count;
    }
    fc_column_free(got);
}

static void numbers_are_those_that_are_read_singly(void **state) {
    static const char *const types[] = {"float64", "float32", "int64", "int32", "uint8"};
    enum { ROWS = 30000 };
    (void)state;
    fc_random random = {1};
    fc_buffer text = {0};
    fc_csv_block_cell *cells = fc_alloc(ROWS, sizeof *cells);
    for (size_t row = 0; row < ROWS; row++) {
        const size_t at = text.size;
        spell_number(&random, &text);
        cells[row] = (fc_csv_block_cell){(uint32_t)at, (uint32_t)(text.size - at)};
    }
    memset(fc_buffer_extend(&text, FC_CSV_BLOCK_PADDING), '.', FC_CSV_BLOCK_PADDING);
    fc_csv_block block = {.text = fc_buffer_bytes(&text), .cells = cells, .rows = ROWS, .width = 1};
    for (size_t i = 0; i < 4 * FC_COUNT_OF(types); i++) {
        block.with_vectors = i % 2 && fc_has_vectors();
        check_numbers(&block, types[i / 4], i / 2 % 2);
    }
    free(cells);
    fc_buffer_free(&text);
}

/* One cell in `rarity` is odd, and one in 30 of those is a fault. */
static void write_cell(fc_random *random, size_t column, uint64_t rarity, fc_buffer *out) {
    static const char *const texts[] = {"",         "\"\"",
                                        "\"a,b\"",  "\"a\"\"b\"",
                                        "5\" disk", "\"a\nb\"",
                                        "é",        "NA",
                                        "\"NA\"",   " x",
                                        "\"q\" ",   "name",
                                        "Total",    "a text of more than sixteen bytes"};
    static const char *const numbers[] = {"", "NA", "\"12\"", " 7", "+3", "1e2", "-0", "12.0"};
    static const char *const faults[] = {"\xff", "\"a\"b", "1,2", "x", "\"1,5\"", "\r"};
    const bool is_text = column % 3 == 0;
    if (fc_random_below(random, rarity))
        fc_buffer_printf(out,
                         is_text       ? rarity % 2 ? "\"t%d\"" : "t%d"
                         : column == 1 ? "%d"
                                       : "%d.25",
                         (int)fc_random_below(random, 100000));
    else if (fc_random_below(random, 30) == 0)
        fc_buffer_append_text(out, PICK(random, faults));
    else
        fc_buffer_append_text(out, is_text ? PICK(random, texts) : PICK(random, numbers));
}

static void write_table(fc_random *random, size_t rows, uint64_t rarity) {
    static const char *const endings[] = {
        "\n", "\r\n", "\r", "\r\r\n", "\n\n", "\n,,,\n", "\nname,n,x,note\n"};
    const char *usual = endings[fc_random_below(random, 2)];
    fc_buffer text = {0};
    fc_buffer_printf(&text, "name,n,x,note%s", usual);
    for (size_t cell = 0; cell < 4 * rows; cell++) {
        write_cell(random, cell % 4, rarity, &text);
        fc_buffer_append_text(&text, cell % 4 < 3                      ? ","
                                     : fc_random_below(random, rarity) ? usual
                                                                       : PICK(random, endings));
    }
    fc_test_write_file("t.csv", fc_buffer_text(&text));
    fc_buffer_free(&text);
}

static fc_status keep_rows(fc_row_sink *sink, fc_error *err) {
    (void)sink, (void)err;
    return FC_OK;
}

static void describe_rows(const fc_client_source *file, const char *type, bool in_blocks,
                          fc_buffer *out) {
    fc_error err;
    fc_row_sink sink = {.rows = column_of(type), .flush = keep_rows};
    fc_csv_table *table;
    fc_status status = fc_csv_table_open(file, FC_CSV_CLIENTS, sink.rows->type, &table, &err);
    if (status == FC_OK) status = fc_csv_table_bind(table, sink.rows, &err);
    if (status == FC_OK && in_blocks) status = fc_csv_table_read_all(table, 0, &sink, &err);
    for (bool found = !in_blocks; status == FC_OK && found;)
        status = fc_csv_table_read(table, &found, &err);
    out->size = 0;
    if (status != FC_OK) fc_buffer_printf(out, "!%s", err.message);
    for (size_t row = 0; status == FC_OK && row < sink.rows->rows; row++)
        fc_json_write_value(sink.rows, row, out);
    fc_csv_table_close(table);
    fc_buffer_free(&sink.places);
    fc_column_free(sink.rows);
}

static void blocks_give_the_same_rows_and_the_same_first_fault(void **state) {
    static const char *const types[] = {"<name=str,n=int64?,x=float64?,note=str>",
                                        "<note=str?,x=float32?,n=int32?>", "<x=float64,n=int64>"};
    static const char *const null[] = {"null=NA"};
    (void)state;
    fc_buffer got = {0}, expected = {0};
    size_t refused = 0;
    for (uint64_t seed = 0; seed < 600; seed++) {
        fc_random random = {seed};
        const bool spans_windows = seed % 100 == 0;
        write_table(&random, spans_windows ? 20000 : 300,
                    (spans_windows ? 4000 : 20) + fc_random_below(&random, 200));
        const fc_client_source file = {
            .path = "t.csv", .client_column = "name", .csv = {null, seed % 5 == 1}};
        const char *type = PICK(&random, types);
        describe_rows(&file, type, false, &expected);
        describe_rows(&file, type, true, &got);
        if (!fc_bytes_equal(fc_buffer_bytes(&got), fc_buffer_bytes(&expected)))
            fail_with("seed %d: %.200s, not %.200s", (int)seed, fc_buffer_text(&got),
                      fc_buffer_text(&expected));
        refused += got.data[0] == '!';
    }
    assert_in_range(refused, 100, 500);
    fc_buffer_free(&got);
    fc_buffer_free(&expected);
}

static void a_fault_among_plain_rows_is_named_by_its_line(void **state) {
    static const char *const cases[][2] = {
        {"a,1,x\nb,y,2\n", "!t.csv: line 502: column \"b\""},
        {"a,x,y\n", "!t.csv: line 502: column \"a\""},
        {"\xff,1,2\n", "!t.csv: line 502: the client id \"\\xff\" is not UTF-8"},
        {",1,2\n", "!t.csv: line 502: column \"id\": the client id is empty"},
        {"a,1\n", "!t.csv: line 502: the row has 2 cells"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_buffer text = {0};
        fc_buffer_append_text(&text, "id,a,b\n");
        for (int row = 0; row < 1000; row++)
            fc_buffer_append_text(&text, row == 500 ? cases[i][0] : "u7,1,2\n");
        check_clients((fc_client_source){.path = "t.csv", .client_column = "id"},
                      "<a=int64,b=int64>*", fc_buffer_text(&text), cases[i][1]);
        fc_buffer_free(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_are_where_a_plain_search_finds_them),
        cmocka_unit_test(numbers_are_those_that_are_read_singly),
        folder_test(blocks_give_the_same_rows_and_the_same_first_fault),
        folder_test(a_fault_among_plain_rows_is_named_by_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

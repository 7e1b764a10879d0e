#include "support/support.h"

#include "formats/column_names.h"

#include <fedcast/type.h>
#include <strings.h>

enum { MOST_NAMES = 8 };

/* `header` has a bar after each name but the last. */
static fc_column_names *columns_of(const char *header) {
    fc_bytes names[MOST_NAMES];
    size_t count = 0;
    do {
        names[count] = (fc_bytes){(const uint8_t *)header, strcspn(header, "|")};
        header += names[count++].size;
    } while (*header++);
    return fc_column_names_new(names, count);
}

static void a_field_finds_its_column(void **state) {
    static const char *const cases[][3] = {
        {"Price|price", "price", "1"},
        {"x|GRÖSSE", "größe", "1"},
        {"x|Unit-Price", "unit price", "1"},
        {"a.b|a b", "a_b", "1"},
        {"x|Sepal.Length", "sepal_length", "1"},
        {"x|age>=18", "age__18", "1"},
        {"x|caf\351", "caf_", "1"},
        {"x||y", "_1", "1"},
        {"|_0", "_0", "1"},
        {"a|a", "a_1", "1"},
        {"x|a", "a_1", "no column is called \"a_1\"; the header has \"x\", \"a\""},
        {"x|y", "_1", "no column is called"},
        {"C##", "C++", "no column is called"},
        {"x|", "", "no column is called"},
        {"x|A B|a-b", "a_b",
         "more than one column is called \"a_b\": column 2, \"A B\", and column 3, \"a-b\"; choose "
         "one by the name \"A B\" or \"a-b\""},
        {"a|a", "a", "choose one by the name \"a_0\" or \"a_1\""},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_column_names *columns = columns_of(cases[i][0]);
        fc_error err;
        size_t index;
        const bool is_found = fc_column_names_find(columns, cases[i][1], &index, &err) == FC_OK;
        if (is_found ? index != 1 || cases[i][2][0] != '1'
                     : cases[i][2][0] == '1' || !strstr(err.message, cases[i][2]))
            fail_with("%s in %s: %s", cases[i][1], cases[i][0], is_found ? "found" : err.message);
        fc_column_names_free(columns);
    }
}

static void a_column_keeps_its_name_where_it_can(void **state) {
    static const char *const cases[][2] = {
        {"Unit Price ($)|Sepal.Length|2019|größe", "Unit Price ($)|Sepal.Length|2019|größe|"},
        {"|a,b|x\ny|caf\351| z", "_0|a_b|x_y|caf_|_z|"},
        {"a|A|a_1|a b|a_b", "a_0|A__1|a_1|a b|a_b|"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_column_names *columns = columns_of(cases[i][0]);
        fc_buffer got = {0};
        for (size_t at = 0; at < fc_column_names_count(columns); at++)
            fc_buffer_printf(&got, "%s|", fc_column_names_field(columns, at));
        assert_string_equal(fc_buffer_text(&got), cases[i][1]);
        fc_buffer_free(&got);
        fc_column_names_free(columns);
    }
}

static void check_fields(fc_column_names *columns, const fc_type *cell) {
    const size_t count = fc_column_names_count(columns);
    const char *fields[MOST_NAMES];
    const fc_type *cells[MOST_NAMES];
    fc_error err;
    for (size_t i = 0, index; i < count; i++) {
        fields[i] = fc_column_names_field(columns, i);
        cells[i] = cell;
        assert_ok(fc_column_names_find(columns, fields[i], &index, &err));
        assert_int_equal(index, i);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(strcasecmp(fields[earlier], fields[i]), 0);
    }
    fc_type *row;
    assert_ok(fc_type_new_struct(fields, cells, count, &row, &err));
    fc_type_free(row);
}

static void every_column_gets_a_name_that_finds_it(void **state) {
    static const char *const pieces[] = {"a", "A", "_", "0",    "1",        " ",  "-",      ".",
                                         ",", "é", "É", "\351", "\302\205", "\n", "'(shape"};
    unsigned seed = 1;
    fc_error err;
    fc_type *cell;
    (void)state;
    assert_ok(fc_type_parse("str", &cell, &err));
    for (int trial = 0; trial < 20000; trial++) {
        fc_buffer header = {0};
        for (int names = 1 + rand_r(&seed) % MOST_NAMES; names > 0; names--) {
            for (int size = rand_r(&seed) % 4; size > 0; size--)
                fc_buffer_append_text(&header, pieces[(size_t)rand_r(&seed) % FC_COUNT_OF(pieces)]);
            if (names > 1) fc_buffer_append_text(&header, "|");
        }
        fc_column_names *columns = columns_of(fc_buffer_text(&header));
        check_fields(columns, cell);
        fc_column_names_free(columns);
        fc_buffer_free(&header);
    }
    fc_type_free(cell);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_finds_its_column),
        cmocka_unit_test(a_column_keeps_its_name_where_it_can),
        cmocka_unit_test(every_column_gets_a_name_that_finds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Interning and sorting, against comparing every pair of keys. */
#include "support/support.h"

#include "values/key_set.h"

/* Few enough values that they repeat, and texts that agree in their first eight bytes. */
static void add_random_key(fc_column *field, fc_random *random) {
    const uint64_t choice = fc_random_below(random, 40);
    if (field->dtype == FC_STR) {
        static const char text[] = "\xff\0abcdefgh";
        const size_t first = choice % 3;
        fc_buffer_append(&field->data, text + first, FC_MIN(choice / 3, sizeof text - first));
        fc_key_add(field, fc_bytes_of(fc_random_below(random, 2) ? "" : "b"));
        return;
    }
    const uint64_t bits = field->dtype == FC_BOOL ? choice % 2
                          : choice % 2            ? choice - 20
                                                  : fc_random_mix(choice);
    fc_key_add(field, (fc_bytes){(const uint8_t *)&bits, field->element_size});
}

static void check_keys(const fc_type *type, size_t count, fc_random *random) {
    fc_column *keys = fc_column_new(type), *fields = fc_key_fields(keys);
    const size_t field_count = fc_key_field_count(keys);
    for (size_t i = 0; i < count * field_count; i++)
        add_random_key(&fields[i % field_count], random);
    fc_key_set set = {.column = fc_column_new(type)};
    const size_t *slots = fc_key_set_intern(&set, fields, (fc_span){0, count});
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (fc_key_compare_fields(fields, field_count, first, i) != 0)
            first++;
        assert_int_equal(slots[i], first == i ? distinct++ : slots[first]);
    }
    assert_int_equal(set.column->rows, distinct);

    const size_t *sorted = fc_key_set_sorted(&set);
    for (size_t i = 1; i < distinct; i++) {
        assert_true(fc_key_compare_fields(fc_key_fields(set.column), field_count, sorted[i - 1],
                                          sorted[i]) < 0);
    }
    fc_key_set_free(&set);
    fc_column_free(keys);
}

static void keys_get_slots_as_they_come_and_are_sorted(void **state) {
    static const char *const types[] = {"bool",       "int8",       "uint16", "int32",
                                        "int64",      "uint64",     "str",    "<int64,int64>",
                                        "<bool,str>", "<str,int16>"};
    static const size_t counts[] = {0, 1, 2, 30, 64, 65, 100, 600};
    (void)state;
    fc_random random = {1};
    for (size_t i = 0; i < FC_COUNT_OF(types); i++) {
        fc_type *type;
        fc_error err;
        assert_ok(fc_type_parse(types[i], &type, &err));
        for (size_t j = 0; j < FC_COUNT_OF(counts); j++)
            check_keys(type, counts[j], &random);
        fc_type_free(type);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_get_slots_as_they_come_and_are_sorted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

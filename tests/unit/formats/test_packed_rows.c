#include "support/random_values.h"
#include "support/support.h"

#include "formats/packed_rows.h"

static void rows_come_back_in_the_order_of_unpacking(void **state) {
    enum { ROWS = 9 };
    (void)state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        fc_random random = {seed};
        fc_type *type = seed % 2 ? fc_random_type_with_optional(&random) : fc_random_type(&random);
        fc_column *source = fc_column_new(type), *copy = fc_column_new(type);
        fc_packer packer = fc_packer_over(source), unpacker = fc_packer_over(copy);
        fc_random_rows(&random, source, ROWS);

        const size_t cut = 1 + fc_random_below(&random, ROWS - 1);
        size_t ends[] = {cut, ROWS};
        fc_buffer packed = {0};
        fc_packer_pack(&packer, 0, ends, 2, &packed);
        assert_int_equal(ends[1], packed.size);
        size_t bytes =
            fc_packer_unpack(&unpacker, (fc_bytes){packed.data + ends[0], ends[1] - ends[0]});
        bytes += fc_packer_unpack(&unpacker, (fc_bytes){packed.data, ends[0]});
        assert_int_equal(bytes, fc_column_bytes(copy));
        assert_int_equal(copy->rows, ROWS);
        for (size_t row = 0; row < ROWS; row++) {
            if (!fc_column_rows_equal(copy, row, source, (row + cut) % ROWS))
                fail_with("seed %d: row %zu of %s", (int)seed, row, fc_type_compact(type));
        }
        fc_buffer_free(&packed);
        fc_packer_free(&packer);
        fc_packer_free(&unpacker);
        fc_column_free(source);
        fc_column_free(copy);
        fc_type_free(type);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_come_back_in_the_order_of_unpacking)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

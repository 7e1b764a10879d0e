/* What needs no other producer; tests/parquet has those. */
#include "binary_support.h"

#include "formats/arrow/builder.h"
#include "formats/arrow/decoder.h"
#include "support/random_values.h"

enum { ROWS = 19 };

/* Lists cannot show the dimensions inside an empty one, and a 16-bit NaN may lose its payload. */
static void assert_same_json(const fc_column *a, size_t a_row, const fc_column *b, size_t b_row) {
    fc_buffer left = {0}, right = {0};
    fc_json_write_value(a, a_row, &left);
    fc_json_write_value(b, b_row, &right);
    assert_string_equal(fc_buffer_text(&left), fc_buffer_text(&right));
    fc_buffer_free(&left);
    fc_buffer_free(&right);
}

/* Every third item is a null, and each value is read by itself. */
static void check_round_trip(const fc_column *values) {
    fc_error err;
    fc_arrow_builder *builder =
        fc_arrow_builder_new(&(fc_arrow_column){"v", values->type, true}, 1);
    for (size_t row = 0; row < ROWS; row++) {
        if (row % 2 == 0) fc_arrow_builder_add_null(builder, 0);
        fc_arrow_builder_add(builder, 0, values, row);
    }
    struct ArrowSchema schema;
    struct ArrowArray batch;
    fc_arrow_builder_schema(builder, (const char *const[]){NULL}, &schema);
    fc_arrow_builder_take(builder, &batch);
    assert_int_equal(fc_arrow_builder_rows(builder), 0);
    fc_arrow_builder_free(builder);

    fc_arrow_field *root = fc_arrow_field_new(&schema);
    fc_column *back = fc_column_new(values->type);
    fc_arrow_decoder *decoder;
    assert_ok(fc_arrow_decoder_new(root->children, back, NULL, &decoder, &err));
    assert_true(fc_arrow_field_fits(root, &batch));
    for (size_t row = 0, failed; row < ROWS; row++) {
        const fc_span item = {row + row / 2 + 1, 1};
        assert_ok(fc_arrow_decode(decoder, batch.children[0], item, back, &failed, &err));
        assert_same_json(values, row, back, row);
    }
    assert_true(fc_arrow_is_null(root->children, batch.children[0], 3));
    fc_arrow_decoder_free(decoder);
    fc_column_free(back);
    fc_arrow_field_free(root);
    batch.release(&batch);
    schema.release(&schema);
}

static void values_of_any_type_read_back(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 2000; seed++) {
        fc_random random = {seed};
        fc_type *type = fc_random_type_with_optional(&random);
        fc_column *values = fc_column_new(type);
        fc_random_rows(&random, values, ROWS);
        check_round_trip(values);
        fc_column_free(values);
        fc_type_free(type);
    }
}

static void only_the_leaves_that_are_read_are_asked_for(void **state) {
    static const struct {
        const char *type;
        size_t count;
        int leaves[2];
    } cases[] = {
        {"<>", 0, {0}},
        {"<d=str,a=int32>", 2, {0, 4}},
        {"<b=<y=int8[?]>*>", 1, {2}},
        {"<b=<>*,c=str>", 2, {1, 3}},
    };
    (void)state;
    fc_error err;
    fc_column *stored = new_column("<a=int32,b=<x=str,y=int8[?]>*,c=str,d=str>");
    fc_arrow_builder *builder =
        fc_arrow_builder_new(&(fc_arrow_column){"v", stored->type, false}, 1);
    struct ArrowSchema schema;
    fc_arrow_builder_schema(builder, (const char *const[]){NULL}, &schema);
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_arrow_field *root = fc_arrow_field_new(schema.children[0]);
        fc_column *wanted = new_column(cases[i].type);
        fc_arrow_decoder *decoder;
        fc_buffer leaves = {0};
        assert_ok(fc_arrow_decoder_new(root, wanted, NULL, &decoder, &err));
        fc_arrow_field_narrow(root, &leaves);
        assert_int_equal(FC_ITEM_COUNT(int, &leaves), cases[i].count);
        assert_memory_equal(fc_buffer_bytes(&leaves).data, cases[i].leaves, leaves.size);
        fc_buffer_free(&leaves);
        fc_arrow_decoder_free(decoder);
        fc_column_free(wanted);
        fc_arrow_field_free(root);
    }
    schema.release(&schema);
    fc_arrow_builder_free(builder);
    fc_column_free(stored);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_of_any_type_read_back),
        cmocka_unit_test(only_the_leaves_that_are_read_are_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

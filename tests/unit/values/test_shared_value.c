#include "support/support.h"

#include "base/digest.h"
#include "support/random_values.h"
#include "values/column_codec.h"
#include "values/column_view.h"
#include "values/shared_value.h"

#include <sys/mman.h>
#include <unistd.h>

/* <int8[size],TYPE>, which takes `inner`. */
static fc_type *new_padded_type(size_t size, fc_type *inner) {
    fc_error err;
    fc_type *padding, *padded;
    assert_ok(fc_type_new_tensor(FC_INT8, &(int64_t){(int64_t)size}, 1, &padding, &err));
    assert_ok(fc_type_new_struct(NULL, (const fc_type *[]){padding, inner}, 2, &padded, &err));
    fc_type_free(padding);
    fc_type_free(inner);
    return padded;
}

static void assert_encodes_as(const fc_column *column, const fc_buffer *wanted) {
    fc_buffer got = {0};
    fc_column_encode(column, 0, column->rows, &got);
    assert_true(fc_bytes_equal(fc_buffer_bytes(&got), fc_buffer_bytes(wanted)));
    fc_buffer_free(&got);
}

static void check_and_free(fc_shared_value *value, const fc_buffer *wanted, bool is_large) {
    fc_value_file file;
    assert_int_equal(fc_shared_value_file(value, &file) >= 0, is_large);
    assert_encodes_as(fc_shared_value_column(value), wanted);
    fc_shared_value_free(value);
}

static void any_value_is_shared_as_a_copy_would_hold_it(void **state) {
    (void)state;
    fc_error err;
    for (uint64_t seed = 0; seed < 100; seed++) {
        fc_random random = {seed};
        const bool is_large = seed % 4 != 0;
        const size_t padding = is_large ? FC_LARGE_VALUE_BYTES + seed : FC_LARGE_VALUE_BYTES / 2;
        fc_type *inner = fc_random_type_with_optional(&random);
        fc_type *wider = new_padded_type(padding, fc_random_wider_type(&random, inner));
        fc_type *type = new_padded_type(padding, inner);
        fc_column *source = fc_column_new(type), *copy = fc_column_new(wider);
        memset(fc_column_add_elements(source->children, padding), (int)seed | 1, padding);
        fc_column_end_row(source->children);
        fc_random_rows(&random, &source->children[1], 1);
        fc_column_end_row(source);
        fc_buffer encoded = {0}, wanted = {0};
        fc_column_encode(source, 0, 1, &encoded);
        fc_column_append(copy, source, 0, 1);
        fc_column_encode(copy, 0, 1, &wanted);

        fc_shared_value *value;
        fc_bytes cut = {encoded.data, encoded.size - 1};
        assert_fails(fc_shared_value_decode(wider, cut, &value, &err), FC_ERR_CORRUPT, "cut short");
        assert_ok(fc_shared_value_decode(wider, fc_buffer_bytes(&encoded), &value, &err));
        check_and_free(value, &wanted, is_large);
        assert_ok(fc_shared_value_take_row(wider, source, &value, &err));
        check_and_free(value, &wanted, is_large);

        fc_buffer_free(&encoded);
        fc_buffer_free(&wanted);
        fc_column_free(source);
        fc_column_free(copy);
        fc_type_free(type);
        fc_type_free(wider);
    }
}

static void a_view_of_a_wider_type_shows_what_a_copy_would_hold(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        fc_random random = {seed};
        fc_type *type = seed % 2 ? fc_random_type(&random) : fc_random_type_with_optional(&random);
        fc_type *wider = fc_random_wider_type(&random, type);
        fc_column *source = fc_column_new(type), *copy = fc_column_new(wider);
        fc_column *view = fc_column_new(wider);
        fc_buffer wanted = {0};
        for (int again = 0; again < 2; again++) {
            fc_random_rows(&random, source, 2);
            fc_column_append(copy, source, copy->rows, 2);
            wanted.size = 0;
            fc_column_encode(copy, 0, copy->rows, &wanted);
            if (!fc_column_can_show(wider, source)) {
                assert_int_equal(seed % 2, 0);
                break;
            }
            fc_column_show(view, source);
            assert_encodes_as(view, &wanted);
        }
        fc_buffer_free(&wanted);
        fc_column_free(view);
        fc_column_free(copy);
        fc_column_free(source);
        fc_type_free(wider);
        fc_type_free(type);
    }
}

static void pieces_are_the_encoding_however_they_are_read(void **state) {
    (void)state;
    fc_random random = {3};
    fc_column *column = fc_test_new_column("<int8[65535],int8[65536],str,float32[70000],bool>");
    fc_random_rows(&random, column, 1);
    fc_buffer wanted = {0};
    fc_pieces pieces = {0};
    fc_column_encode(column, 0, 1, &wanted);
    fc_column_encode_pieces(column, 0, 1, &pieces);
    assert_int_equal(pieces.borrowed_bytes, 65536 + 280000);
    assert_int_equal(fc_pieces_size(&pieces), wanted.size);
    assert_int_equal(fc_pieces_digest(&pieces), fc_digest(fc_buffer_bytes(&wanted)));
    for (size_t step = 1; step < 2 * wanted.size; step *= 3) {
        fc_piece_reader reader = {.pieces = &pieces};
        for (size_t at = 0; at < wanted.size; at += step) {
            const fc_bytes next = {fc_buffer_bytes(&wanted).data + at,
                                   FC_MIN(step, wanted.size - at)};
            assert_true(fc_bytes_equal(fc_pieces_read(&reader, next.size), next));
        }
        fc_buffer_free(&reader.joined);
    }
    assert_true(fc_bytes_equal(fc_pieces_join(&pieces), fc_buffer_bytes(&wanted)));
    fc_pieces_free(&pieces);
    fc_buffer_free(&wanted);
    fc_column_free(column);
}

static void nobody_can_change_a_large_value(void **state) {
    (void)state;
    fc_error err;
    fc_column *column = fc_test_new_column("int8[1048576]");
    fc_random_rows(&(fc_random){1}, column, 1);
    fc_shared_value *value;
    assert_ok(fc_shared_value_take_row(column->type, column, &value, &err));
    fc_value_file file;
    const int descriptor = fc_shared_value_file(value, &file);
    assert_int_equal(pwrite(descriptor, "x", 1, 100), -1);
    assert_int_equal(ftruncate(descriptor, 100), -1);
    assert_ptr_equal(mmap(NULL, 1, PROT_WRITE, MAP_SHARED, descriptor, 0), MAP_FAILED);
    void *mapping = mmap(NULL, 1, PROT_READ, MAP_SHARED, descriptor, 0);
    assert_ptr_not_equal(mapping, MAP_FAILED);
    assert_int_equal(mprotect(mapping, 1, PROT_READ | PROT_WRITE), -1);
    munmap(mapping, 1);
    fc_shared_value_free(value);
    fc_column_free(column);
}

static void only_a_servers_value_of_several_tensors_may_pass_2_gib(void **state) {
    static const struct {
        const char *field;
        size_t count, limit_gib;
        const char *refusal;
    } cases[] = {
        {"int8[2147483648]", 2, 4, NULL},
        {"int8[2147483648]", 32, 64, NULL},
        {"int8[2147483648]", 33, 64, "a context or state may take 64 GiB"},
        {"int8[2147483649]", 1, 2, "one tensor may take 2 GiB"},
        {"<int8[2147483648],bool>*", 1, 2, "one value may take 2 GiB"},
        {"<float32[?],<str,str>*>", 3, 12, NULL},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_buffer text = {0};
        for (size_t field = 0; field < cases[i].count; field++)
            fc_buffer_printf(&text, "%c%s", field ? ',' : '<', cases[i].field);
        fc_buffer_append_text(&text, ">");
        fc_type *type;
        assert_ok(fc_type_parse(fc_buffer_text(&text), &type, &err));
        if (cases[i].refusal)
            assert_fails(fc_column_check_server_type(type, &err), FC_ERR_INPUT, cases[i].refusal);
        else
            assert_ok(fc_column_check_server_type(type, &err));
        assert_int_equal(fc_column_server_limit(type), cases[i].limit_gib * FC_GIB);
        fc_type_free(type);
        fc_buffer_free(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_is_shared_as_a_copy_would_hold_it),
        cmocka_unit_test(a_view_of_a_wider_type_shows_what_a_copy_would_hold),
        cmocka_unit_test(pieces_are_the_encoding_however_they_are_read),
        cmocka_unit_test(nobody_can_change_a_large_value),
        cmocka_unit_test(only_a_servers_value_of_several_tensors_may_pass_2_gib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "binary_support.h"

#include "formats/tensors/npy.h"

static const char *const cubes[] = {FIXTURE("v1.npy"), FIXTURE("v2-big-endian.npy"),
                                    FIXTURE("v3-fortran.npy")};

static fc_status try_read(const char *path, const char *type, fc_error *err) {
    fc_column *value = new_column(type);
    fc_status status = fc_npy_read(path, value, err);
    fc_column_free(value);
    return status;
}

static void versions_and_orders_give_the_same_array(void **state) {
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cubes); i++) {
        fc_column *value = new_column("float64[?,3,2]");
        assert_ok(fc_npy_read(cubes[i], value, &err));
        assert_rows(value, "[[[[0,1],[2,3],[4,5]], [[6,7],[8,9],[10,11]]]]");
        fc_column_free(value);
    }
    fc_column *scalar = new_column("complex64");
    assert_ok(fc_npy_read(FIXTURE("scalar.npy"), scalar, &err));
    assert_rows(scalar, "[[1,-2]]");
    fc_column_free(scalar);
}

static void rows_are_streamed_and_converted(void **state) {
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cubes); i++) {
        fc_tensor_file file;
        fc_stored_tensor cube;
        fc_column *rows = new_column("uint8[3,2]"), *flags = new_column("bool[3,2]");
        assert_ok(fc_tensor_file_open(cubes[i], &file, &err));
        assert_ok(fc_npy_locate(&file, &cube, &err));
        assert_ok(fc_stored_tensor_read_rows(&file, &cube, (fc_span){1, 1}, rows, &err));
        assert_rows(rows, "[[[6,7],[8,9],[10,11]]]");
        assert_fails(fc_stored_tensor_read_rows(&file, &cube, (fc_span){1, 1}, flags, &err),
                     FC_ERR_INPUT, "row 1: 6 does not fit bool");
        fc_tensor_file_close(&file);
        fc_column_free(flags);
        fc_column_free(rows);
    }
}

static void other_arrays_are_refused(void **state) {
    static const struct {
        const char *path, *message;
    } cases[] = {
        {FIXTURE("text.npy"), "text.npy: the dtype \"<U1\" is not supported"},
        {FIXTURE("structured.npy"), "structured arrays are not supported"},
        {FIXTURE("v3-fortran.npy"), "holds float64, which cannot be read as float32[2,3,2]"},
        {FIXTURE("model.safetensors"), "not a .npy file"},
        {FIXTURE(""), "not a regular file"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        assert_fails(try_read(cases[i].path, "float32[2,3,2]", &err), FC_ERR_INPUT,
                     cases[i].message);
}

static void cuts_and_damage_are_refused_or_harmless(void **state) {
    (void)state;
    fc_error err;
    fc_buffer whole = load(cubes[0]);
    for (size_t size = 0; size < whole.size; size++) {
        fc_test_write_bytes("bad.npy", (fc_bytes){whole.data, size});
        assert_fails(try_read("bad.npy", "float32[2,3,2]", &err), FC_ERR_INPUT, "bad.npy");
    }
    fc_buffer_free(&whole);
    for (uint64_t seed = 0; seed < 500; seed++) {
        write_damaged(cubes[seed % FC_COUNT_OF(cubes)], "bad.npy", 0, seed);
        assert_in_range(try_read("bad.npy", "float64[?,?,?]", &err), FC_OK, FC_ERR_INPUT);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_and_orders_give_the_same_array),
        cmocka_unit_test(rows_are_streamed_and_converted),
        cmocka_unit_test(other_arrays_are_refused),
        folder_test(cuts_and_damage_are_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

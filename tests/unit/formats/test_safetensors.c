#include "binary_support.h"

#include "formats/tensors/safetensors.h"

#define MODEL "<mask=bool[2],layers=<float32[2,3],float16[?]>,step=int64>"
#define MODEL_JSON "{\"mask\":[true,false],\"layers\":[[[1,2,3],[4,5,6]],[0.5,-2]],\"step\":7}"

static fc_status try_read(const char *path, const char *type, fc_error *err) {
    fc_column *value = new_column(type);
    fc_status status = fc_safetensors_read(path, value, err);
    assert_int_equal(value->rows, status == FC_OK);
    fc_column_free(value);
    return status;
}

static void leaves_are_found_by_dotted_name(void **state) {
    static const struct {
        const char *path, *type, *json;
    } cases[] = {
        {FIXTURE("model.safetensors"), MODEL, "[" MODEL_JSON "]"},
        {FIXTURE("model.safetensors"), "<layers=<float64[?,3],float32[2]>>",
         "[{\"layers\":[[[1,2,3],[4,5,6]],[0.5,-2]]}]"},
        {FIXTURE("lone.safetensors"), "float32[2,3]", "[[[1,2,3],[4,5,6]]]"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_column *value = new_column(cases[i].type);
        assert_ok(fc_safetensors_read(cases[i].path, value, &err));
        assert_rows(value, cases[i].json);
        fc_column_free(value);
    }
}

static void mismatches_name_the_tensor(void **state) {
    static const struct {
        const char *type, *message;
    } cases[] = {
        {"<steps=int64>", "no tensor is called \"steps\"; it has: \"step\", \"layers.0\""},
        {"<step=int32>", "tensor \"step\": holds int64, which cannot be read as int32"},
        {"<step=float64>", "holds int64, which cannot be read as float64"},
        {"<layers=<float32[3,2]>>", "[2,3]"},
        {"<a=<b=str>>", "tensors cannot hold \"a.b\", which is str"},
        {"<a=int32*>", "tensors cannot hold \"a\", which is int32*"},
        {"<a=<b=int32>,a.b=int32>", "is taken"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        assert_fails(try_read(FIXTURE("model.safetensors"), cases[i].type, &err), FC_ERR_INPUT,
                     cases[i].message);
}

static void what_cannot_be_saved_is_refused_beforehand(void **state) {
    static const char *const cases[][2] = {
        {"<__metadata__=int32>", "is taken"},
        {"<a=int32,b=<float32[2]?>>", "cannot hold \"b.0\", which is float32[2]?; use JSON"},
        {"complex128", "cannot hold \"value\""},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_column *value = new_column(cases[i][0]);
        assert_fails(fc_safetensors_check("s.safetensors", value->type, &err), FC_ERR_INPUT,
                     cases[i][1]);
        fc_column_free(value);
    }
}

#define ENTRY(name, dtype, shape, offsets)                                                         \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static void headers_must_describe_the_data_exactly(void **state) {
    static const struct {
        const char *entries, *message;
    } cases[] = {
        {ENTRY("a", "U8", "[3]", "[0,3]") "," ENTRY("b", "U8", "[2]", "[2,4]"), "overlap"},
        {ENTRY("a", "U8", "[5]", "[0,5]"), "cut short"},
        {ENTRY("a", "U8", "[3]", "[1,4]"), "byte 0 of the data belongs to no tensor"},
        {ENTRY("a", "U8", "[3]", "[0,3]"), "byte 3 of the data belongs to no tensor"},
        {ENTRY("a", "U8", "[4]", "[-4,0]"), "bad data_offsets"},
        {ENTRY("a", "U8", "[5]", "[0,4]"), "shape does not match"},
        {ENTRY("a", "U8", "[-2,-2]", "[0,4]"), "shape does not match"},
        {ENTRY("a", "U8", "[4611686018427387905,4]", "[0,4]"), "shape does not match"},
        {ENTRY("a", "F8_E4M3", "[4]", "[0,4]"), "\"F8_E4M3\" is not supported"},
        {ENTRY("a", "U8", "[4]", "[0,4]") "," ENTRY("a", "U8", "[4]", "[0,4]"), "duplicate"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_buffer file = {0};
        *FC_PUSH(uint64_t, &file) = strlen(cases[i].entries) + 2;
        fc_buffer_printf(&file, "{%s}data", cases[i].entries);
        fc_test_write_bytes("bad.safetensors", fc_buffer_bytes(&file));
        assert_fails(try_read("bad.safetensors", "<a=uint8[?]>", &err), FC_ERR_INPUT,
                     cases[i].message);
        fc_buffer_free(&file);
    }
}

static void a_cut_file_is_refused(void **state) {
    (void)state;
    fc_error err;
    fc_buffer whole = load(FIXTURE("model.safetensors"));
    for (size_t size = 0; size < whole.size; size++) {
        fc_test_write_bytes("cut.safetensors", (fc_bytes){whole.data, size});
        assert_fails(try_read("cut.safetensors", MODEL, &err), FC_ERR_INPUT, "cut short");
    }
    fc_buffer_free(&whole);
}

static void writing_gives_the_python_packages_bytes(void **state) {
    (void)state;
    fc_error err;
    fc_column *value =
        new_value("<step=int64,layers=<float32[2,3],float16[?]>,mask=bool[2]>", MODEL_JSON);
    assert_ok(fc_safetensors_check("out.safetensors", value->type, &err));
    assert_ok(fc_safetensors_write("out.safetensors", value, 0, &err));
    fc_buffer ours = load("out.safetensors"), theirs = load(FIXTURE("model.safetensors"));
    assert_true(fc_bytes_equal(fc_buffer_bytes(&ours), fc_buffer_bytes(&theirs)));
    fc_buffer_free(&ours);
    fc_buffer_free(&theirs);
    fc_column_free(value);
}

static void any_row_reads_back(void **state) {
    (void)state;
    fc_error err;
    fc_column *rows = new_value("<uint8[?],<>,bfloat16,complex64,int64[?]>*",
                                "[[[1],[],1,[0,0],[5]], [[1,2,3],[],-0.0,[1,2],[]]]");
    fc_column *back = fc_column_new(rows->children[0].type);
    assert_ok(fc_safetensors_write("out.safetensors", rows->children, 1, &err));
    assert_ok(fc_safetensors_read("out.safetensors", back, &err));
    assert_true(fc_column_rows_equal(back, 0, rows->children, 1));
    fc_column_free(back);
    fc_column_free(rows);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_cannot_be_saved_is_refused_beforehand),
        cmocka_unit_test(leaves_are_found_by_dotted_name),
        cmocka_unit_test(mismatches_name_the_tensor),
        folder_test(headers_must_describe_the_data_exactly),
        folder_test(a_cut_file_is_refused),
        folder_test(writing_gives_the_python_packages_bytes),
        folder_test(any_row_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

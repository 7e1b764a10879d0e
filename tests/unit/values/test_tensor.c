#include "support/support.h"

#include <fedcast/value.h>

#include <math.h>

/* Lets the address sanitizer's allocator refuse, as the system's does. */
FC_API const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier) */
const char *__asan_default_options(void) {       /* NOLINT(bugprone-reserved-identifier) */
    return "allocator_may_return_null=1";
}
FC_API const char *__tsan_default_options(void); /* NOLINT(bugprone-reserved-identifier) */
const char *__tsan_default_options(void) {       /* NOLINT(bugprone-reserved-identifier) */
    return __asan_default_options();
}

static fc_tensor *new_tensor(fc_dtype dtype, const int64_t *dims, size_t rank, const void *data) {
    fc_error err;
    fc_tensor *tensor;
    assert_ok(fc_tensor_new(dtype, dims, rank, &tensor, &err));
    if (data) memcpy(fc_tensor_mutable_data(tensor), data, fc_tensor_size_bytes(tensor));
    return tensor;
}

static void views_lie_on_the_memory_and_check_the_dtype(void **state) {
    (void)state;
    fc_error err;
    fc_view_str texts;
#define CHECK_VIEWS(name, element, dtype)                                                          \
    {                                                                                              \
        fc_tensor *tensor = new_tensor(dtype, (int64_t[]){2, 3}, 2, NULL);                         \
        fc_view_##name view;                                                                       \
        fc_mutable_view_##name mutable_view;                                                       \
        assert_ok(fc_tensor_view_##name(tensor, &view, &err));                                     \
        assert_ok(fc_tensor_mutable_view_##name(tensor, &mutable_view, &err));                     \
        assert_true(view.data == fc_tensor_data(tensor) && mutable_view.data == view.data);        \
        assert_int_equal(view.count * sizeof *view.data, fc_tensor_size_bytes(tensor));            \
        assert_fails(fc_tensor_view_str(tensor, &texts, &err), FC_ERR_INPUT, #name ", not str");   \
        assert_true(!texts.data && texts.count == 0);                                              \
        fc_tensor_free(tensor);                                                                    \
    }
    FC_FOR_EACH_FIXED_DTYPE(CHECK_VIEWS)
}

static void impossible_tensors_are_errors(void **state) {
    (void)state;
    fc_error err;
    fc_tensor *tensor;
    assert_fails(fc_tensor_new(FC_INT8, (int64_t[]){-1}, 1, &tensor, &err), FC_ERR_INPUT,
                 "negative");
    assert_fails(fc_tensor_new(FC_INT16, (int64_t[]){INT64_MAX}, 1, &tensor, &err), FC_ERR_INPUT,
                 "overflows");
    assert_fails(fc_tensor_new(FC_INT8, (int64_t[]){INT64_MAX / 2}, 1, &tensor, &err),
                 FC_ERR_SYSTEM, "not enough memory");
    assert_null(tensor);
}

static void descriptions_show_the_value(void **state) {
    const struct {
        fc_tensor *tensor;
        const char *text;
    } cases[] = {
        {new_tensor(FC_FLOAT32, (int64_t[]){2, 2}, 2, (float[]){100, 0.1F, -2.5F, NAN}),
         "float32[2,2] [[100, 0.1], [-2.5, nan]]"},
        {new_tensor(FC_COMPLEX64, NULL, 0, (float[]){1, -2}), "complex64 1-2j"},
        {new_tensor(FC_BOOL, (int64_t[]){2, 0}, 2, NULL), "bool[2,0] [[], []]"},
        {new_tensor(FC_UINT8, (int64_t[]){9}, 1, NULL), "uint8[9] [0, 0, 0, 0, 0, 0, 0, 0, ...]"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        char text[100];
        assert_int_equal(fc_tensor_describe(cases[i].tensor, NULL, 0), strlen(cases[i].text));
        fc_tensor_describe(cases[i].tensor, text, sizeof text);
        assert_string_equal(text, cases[i].text);
        fc_tensor_free(cases[i].tensor);
    }
}

static void equality_is_by_dtype_shape_and_number(void **state) {
    fc_tensor *tensors[] = {
        new_tensor(FC_FLOAT32, NULL, 0, &(float){0}),
        new_tensor(FC_FLOAT32, NULL, 0, &(float){-0.0F}),
        new_tensor(FC_FLOAT32, NULL, 0, &(float){NAN}),
        new_tensor(FC_FLOAT32, (int64_t[]){1}, 1, NULL),
        new_tensor(FC_INT32, NULL, 0, NULL),
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(tensors); i++) {
        assert_int_equal(fc_tensor_equal(tensors[0], tensors[i]), i < 2);
        assert_int_equal(fc_tensor_equal(tensors[i], tensors[i]), i != 2);
    }
    for (size_t i = 0; i < FC_COUNT_OF(tensors); i++)
        fc_tensor_free(tensors[i]);
}

static fc_value *new_message(const char *word) {
    fc_error err;
    fc_tensor *id = new_tensor(FC_INT32, NULL, 0, &(int32_t){7});
    fc_tensor *text = new_tensor(FC_STR, NULL, 0, NULL);
    fc_value *fields[2], *element, *message;
    assert_ok(fc_tensor_set_str(text, 0, word, strlen(word), &err));
    assert_fails(fc_tensor_set_str(text, 1, "", 0, &err), FC_ERR_INPUT, "no element 1");
    assert_ok(fc_value_take_tensor(&id, &fields[0], &err));
    assert_ok(fc_value_take_tensor(&text, &element, &err));
    assert_ok(fc_value_new_sequence(fc_value_type(element), &fields[1], &err));
    assert_ok(fc_value_take_element(fields[1], &element, &err));
    assert_ok(fc_value_take_fields((const char *[]){"id", "words"}, fields, 2, &message, &err));
    assert_true(!id && !element && !fields[0]);
    return message;
}

static void values_are_built_inspected_and_compared(void **state) {
    (void)state;
    fc_error err;
    fc_value *a = new_message("a\n"), *same = new_message("a\n"), *b = new_message("b\n"), *list;
    char text[100];
    fc_value_describe(a, text, sizeof text);
    assert_string_equal(text, "<id=int32 7, words=[str \"a\\n\"]>");
    assert_string_equal(fc_type_compact(fc_value_type(a)), "<id=int32,words=str*>");
    assert_ptr_equal(fc_value_field(a, "words"), fc_value_child(a, 1));
    assert_true(!fc_value_field(a, "other") && !fc_value_child(a, 2) && !fc_value_tensor(a));
    assert_true(fc_value_equal(a, same) && !fc_value_equal(a, b));

    assert_ok(fc_value_new_sequence(fc_value_type(fc_value_child(a, 0)), &list, &err));
    assert_fails(fc_value_take_element(list, &b, &err), FC_ERR_INPUT, "int32");
    assert_null(b);
    fc_value_free(list);
    fc_value_free(same);
    fc_value_free(a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_lie_on_the_memory_and_check_the_dtype),
        cmocka_unit_test(impossible_tensors_are_errors),
        cmocka_unit_test(descriptions_show_the_value),
        cmocka_unit_test(equality_is_by_dtype_shape_and_number),
        cmocka_unit_test(values_are_built_inspected_and_compared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

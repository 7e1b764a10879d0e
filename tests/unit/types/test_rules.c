#include "support/support.h"

#include <fedcast/type.h>
#include <pthread.h>

static fc_type *parse(const char *text) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_parse(text, &type, &err));
    return type;
}

static void people_may_write_loosely(void **state) {
    static const char *const cases[][2] = {
        {" < a = int32 [ 2 , ? ] , bool > * ", "<a=int32[2,?],bool>*"},
        {"(->{ int8 } @ CLIENTS)", "( -> {int8}@CLIENTS)"},
        {"<image/encoded=str,Sepal.Length=float32,unit price =int8>",
         "<image/encoded=str,Sepal.Length=float32,unit price=int8>"},
        {"<größe=int8,价格=int8,1st=int8,cost (usd)=int8,it's=int8>",
         "<größe=int8,价格=int8,1st=int8,cost (usd)=int8,it's=int8>"},
        {"<'int8' ( shape = None ),shape=int8[]>", "<'int8'(shape=None),shape=int8>"},
        {"int8[9223372036854775807]", "int8[9223372036854775807]"},
        {"< age = int32 ? , str?, v=float32[?,3] ? > *", "<age=int32?,str?,v=float32[?,3]?>*"},
        {"<ok?=bool?,'int8'(shape=None)?>", "<ok?=bool?,'int8'(shape=None)?>"},
        {"(int8?* -> {int8?}@CLIENTS)", "(int8?* -> {int8?}@CLIENTS)"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_type *type = parse(cases[i][0]);
        assert_string_equal(fc_type_compact(type), cases[i][1]);
        fc_type_free(type);
    }
}

static void bad_notation_is_explained(void **state) {
    static const char *const cases[][2] = {
        {"", "expected a type, but the text ends"},
        {"<é=int32;b=int8", "at character 9: expected \",\" or \">\" before \";b=int8\""},
        {"<int32,>", "expected a type before \">\""},
        {"flaot32[3]", "did you mean float32?"},
        {"string[3]", "did you mean str?"},
        {"double[3]", "did you mean float64?"},
        {"INTEGER[3]", "did you mean int64?"},
        {"int8[-1]", "expected a size"},
        {"int8[9223372036854775808]", "below 2^63"},
        {"int8 int8", "expected the end of the type"},
        {"(int8)", "expected \"->\""},
        {"{int8}", "expected \"}@\""},
        {"int8@clients", "CLIENTS or SERVER"},
        {"<a=int8,b=int8,a=int8>", "\"a\" is repeated"},
        {"<a\033b=int8>", "control character"},
        {"<a=int8>?", "the struct type <a=int8>; put ? after its fields"},
        {"int8*?", "the sequence type int8*; a sequence may be empty"},
        {"int8@SERVER?", "only a scalar or tensor may be missing"},
        {"int8??", "only once"},
        {"float32?[3]", "? goes after the shape"},
        {"string?", "did you mean str?"},
        {"<int8*>*", "a sequence type may not hold a sequence type"},
        {"( -> int8)*", "a sequence type may not hold a function type"},
        {"<int8@SERVER>@CLIENTS", "a federated type may not hold a federated type"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        fc_type *type;
        assert_fails(fc_type_parse(cases[i][0], &type, &err), FC_ERR_INPUT, cases[i][1]);
        assert_null(type);
    }
}

static fc_status parse_repeated(const char *open, size_t count, const char *middle,
                                const char *close, fc_error *err) {
    fc_buffer text = {0};
    for (size_t i = 0; i < 2 * count + 1; i++)
        fc_buffer_append_text(&text, i < count ? open : i == count ? middle : close);
    fc_type *type;
    const fc_status status = fc_type_parse(fc_buffer_text(&text), &type, err);
    fc_type_free(type);
    fc_buffer_free(&text);
    return status;
}

static void limits_hold_on_both_sides(void **state) {
    (void)state;
    fc_error err;
    assert_ok(parse_repeated("<", FC_MAX_TYPE_DEPTH - 1, "int8", ">", &err));
    assert_fails(parse_repeated("<", FC_MAX_TYPE_DEPTH - 1, "int8*", ">", &err), FC_ERR_INPUT,
                 "64 deep");
    assert_fails(parse_repeated("(", 100000, "", "", &err), FC_ERR_INPUT, "64 deep");
    assert_fails(parse_repeated("T", FC_MAX_TYPE_TEXT, "T", "", &err), FC_ERR_INPUT, "bytes long");
    for (int fields = 99999; fields <= 100000; fields++) {
        fc_buffer text = {0};
        for (int i = 0; i < fields; i++)
            fc_buffer_append_text(&text, i ? ",str" : "<str");
        const fc_status status = parse_repeated(fc_buffer_text(&text), 1, ">", "", &err);
        assert_int_equal(status, fields == 99999 ? FC_OK : FC_ERR_INPUT);
        fc_buffer_free(&text);
    }

    const int64_t dims[FC_MAX_RANK + 1] = {0};
    fc_type *type;
    assert_fails(fc_type_new_tensor(FC_INT8, dims, FC_MAX_RANK + 1, &type, &err), FC_ERR_INPUT,
                 "32 dimensions");
    assert_ok(fc_type_new_tensor(FC_INT8, dims, FC_MAX_RANK, &type, &err));

    /* Sharing makes a type's size double at each step. */
    fc_status status = FC_OK;
    while (status == FC_OK) {
        fc_type *half = type;
        status = fc_type_new_struct(NULL, (const fc_type *[]){half, half}, 2, &type, &err);
        fc_type_free(half);
    }
    assert_fails(status, FC_ERR_INPUT, "bytes long");
}

static void names_and_labels_must_read_back(void **state) {
    static const char *const names[] = {"", " a", "a=int32,b", "a>b", "'x'(shape", "\xff"};
    static const char *const labels[] = {"", "int32", "placement", "a b", "1"};
    (void)state;
    fc_error err;
    fc_type *field = parse("int8");
    fc_type *type;
    for (size_t i = 0; i < FC_COUNT_OF(names); i++)
        assert_fails(fc_type_new_struct(&names[i], (const fc_type *[]){field}, 1, &type, &err),
                     FC_ERR_INPUT, "field name");
    for (size_t i = 0; i < FC_COUNT_OF(labels); i++)
        assert_fails(fc_type_new_abstract(labels[i], &type, &err), FC_ERR_INPUT, "label");
    fc_type_free(field);
}

static void only_identity_heeds_the_container(void **state) {
    (void)state;
    fc_error err;
    fc_type *plain = parse("<a=int8>");
    fc_type *tagged;
    assert_ok(fc_type_new_struct_with_python(plain, "OrderedDict", &tagged, &err));
    assert_string_equal(fc_type_compact(tagged), "<a=int8>");
    assert_string_equal(fc_type_python_container(tagged), "OrderedDict");
    assert_ok(fc_type_check_struct_with_python(tagged, &err));
    assert_fails(fc_type_check_struct_with_python(plain, &err), FC_ERR_INPUT, "<a=int8>");
    assert_ok(fc_type_check_equivalent(plain, tagged, &err));
    assert_fails(fc_type_check_identical(plain, tagged, &err), FC_ERR_INPUT, "containers differ");
    fc_type_free(plain);
    fc_type_free(tagged);
}

static void a_mismatch_shows_both_types_and_the_place(void **state) {
    static const char *const cases[][3] = {
        {"<a=<int8,b=int8[2]>*>", "<a=<int8,b=int8[3]>*>",
         "<a=<int8,b=int8[2]>*> is not assignable from <a=<int8,b=int8[3]>*>: at a.element.b, the "
         "shapes differ (b=int8[2] against b=int8[3])"},
        {"<int8>", "<x=int8>", "at _0, the field names differ (int8 against x=int8)"},
        {"(int8[?] -> str)", "(int8[1] -> str)",
         "at parameter, the shapes differ (int8[?] against int8[1])"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        fc_type *a = parse(cases[i][0]);
        fc_type *b = parse(cases[i][1]);
        assert_fails(fc_type_check_assignable(a, b, &err), FC_ERR_INPUT, cases[i][2]);
        fc_type_free(a);
        fc_type_free(b);
    }
}

static fc_type *parse_wide(const char *middle) {
    fc_buffer text = {0};
    for (int i = 0; i < 20000; i++)
        fc_buffer_printf(&text, "%sfield%d=%s", i ? "," : "<", i, i == 10000 ? middle : "int8");
    fc_buffer_append_text(&text, ">");
    fc_type *type = parse(fc_buffer_text(&text));
    fc_buffer_free(&text);
    return type;
}

static void the_place_survives_in_long_types(void **state) {
    (void)state;
    fc_error err;
    fc_type *a = parse_wide("int8");
    fc_type *b = parse_wide("str");
    assert_fails(fc_type_check_assignable(a, b, &err), FC_ERR_INPUT,
                 "at field10000, the dtypes differ (field10000=int8 against field10000=str)");
    fc_type_free(a);
    fc_type_free(b);
}

static void *compact_through_a_copy(void *type) {
    fc_type *copy = fc_type_copy(type);
    const char *text = fc_type_compact(copy);
    fc_type_free(copy);
    return (void *)text;
}

static void threads_share_one_text(void **state) {
    (void)state;
    fc_type *type = parse_wide("int8");
    pthread_t threads[4];
    for (size_t i = 0; i < FC_COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, compact_through_a_copy, type), 0);
    for (size_t i = 0; i < FC_COUNT_OF(threads); i++) {
        void *text;
        pthread_join(threads[i], &text);
        assert_ptr_equal(text, fc_type_compact(type));
    }
    fc_type_free(type);
}

static void each_violation_of_select_has_its_own_error(void **state) {
    static const char *const good[] = {"{int32[3]}@CLIENTS", "int32@SERVER", "str[9]@SERVER",
                                       "(<db=str[?],key=int32> -> <str>)"};
    static const struct {
        size_t position;
        const char *type, *fault;
    } cases[] = {
        {0, "{int32[3]}@CLIENTS", NULL},
        {0, "{int32[?]}@CLIENTS", NULL},
        {0, "int32[3]@SERVER", "client_keys must be placed at CLIENTS"},
        {0, "{int64[3]}@CLIENTS", "client_keys must be an int32 tensor"},
        {0, "{int32[3,1]}@CLIENTS", "client_keys must have one dimension"},
        {1, "int32", "max_key must be placed at SERVER"},
        {1, "{int32}@SERVER", "max_key must be all-equal"},
        {1, "int64@SERVER", "max_key must be an int32 scalar"},
        {2, "str[9]@CLIENTS", "server value must be placed at SERVER"},
        {2, "{str[9]}@SERVER", "server value must be all-equal"},
        {2, "int8[9]@SERVER", "select_fn does not accept the server value"},
        {3, "str", "select_fn must be a function"},
        {3, "( -> str)", "must take the server value and a key"},
        {3, "(<str[?],int64> -> str)", "must take an int32 key"},
        {3, "(<str[?],int32> -> str*)", "cannot form a sequence"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_type *types[FC_COUNT_OF(good)];
        for (size_t k = 0; k < FC_COUNT_OF(good); k++)
            types[k] = parse(k == cases[i].position ? cases[i].type : good[k]);
        fc_error err;
        fc_type *result;
        const fc_status status =
            fc_type_federated_select(types[0], types[1], types[2], types[3], &result, &err);
        if (cases[i].fault) {
            assert_fails(status, FC_ERR_INPUT, cases[i].fault);
        } else {
            assert_ok(status);
            assert_string_equal(fc_type_compact(result), "{<str>*}@CLIENTS");
        }
        fc_type_free(result);
        for (size_t k = 0; k < FC_COUNT_OF(good); k++)
            fc_type_free(types[k]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(people_may_write_loosely),
        cmocka_unit_test(bad_notation_is_explained),
        cmocka_unit_test(limits_hold_on_both_sides),
        cmocka_unit_test(names_and_labels_must_read_back),
        cmocka_unit_test(only_identity_heeds_the_container),
        cmocka_unit_test(a_mismatch_shows_both_types_and_the_place),
        cmocka_unit_test(the_place_survives_in_long_types),
        cmocka_unit_test(threads_share_one_text),
        cmocka_unit_test(each_violation_of_select_has_its_own_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "binary_support.h"

#include "formats/tff/client_data.h"
#include "formats/tff/example.h"

#define DATABASE FIXTURE("client-data.sqlite")

static fc_status try_read(const char *path, const char *split, const char *type, fc_error *err) {
    fc_client_sink sink = new_sink(type);
    fc_status status =
        fc_tff_clients_read(&(fc_client_source){.path = path, .split = split}, &sink, err);
    free_sink(&sink);
    return status;
}

static void clients_are_sorted_and_examples_keep_their_order(void **state) {
    (void)state;
    fc_error err;
    fc_client_sink sink = new_sink("<tokens=str[?],label=int32>*");
    assert_ok(
        fc_tff_clients_read(&(fc_client_source){.path = DATABASE, .split = "train"}, &sink, &err));
    assert_rows(sink.ids, "[\"Empty\", \"a\", \"b\"]");
    assert_rows(sink.data, "[[], [{\"label\":2,\"tokens\":[]}], [{\"label\":300,\"tokens\":"
                           "[\"x\",\"y\"]}, {\"label\":-1,\"tokens\":[\"z\"]}]]");
    free_sink(&sink);
}

static void shapes_and_dtypes_come_from_the_type(void **state) {
    static const struct {
        const char *type, *json;
    } cases[] = {
        {"<pixels=float32[2,2]>*", "[[[9,0.5],[0.25,-1]]]"},
        {"<pixels=float64[?,4]>*", "[[[9,0.5,0.25,-1]]]"},
        {"<pixels=float32[?,?]>*", "[[[9,0.5,0.25,-1]]]"},
        {"<label=int64[?]>*", "[[9]]"},
        {"<label=float32[?,1]>*", "[[[9]]]"},
        {"<tokens=str>*", "[\"t\"]"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_client_sink sink = new_sink(cases[i].type);
        assert_ok(fc_tff_clients_read(&(fc_client_source){.path = DATABASE, .split = "test"}, &sink,
                                      &err));
        assert_rows(sink.data->children[0].children, cases[i].json);
        free_sink(&sink);
    }
}

static void faults_are_named(void **state) {
    static const struct {
        const char *path, *split, *type, *message;
    } cases[] = {
        {DATABASE, NULL, "str*", "choose one of its splits with --split: \"test\", \"train\""},
        {DATABASE, "dev", "str*", "no split \"dev\"; its splits are: \"test\", \"train\""},
        {DATABASE, "train", "<label=int8>*",
         "client \"b\": row 1 of examples: feature \"label\": 300 does not fit int8"},
        {DATABASE, "train", "<pixels=float32[3]>*", "4 values do not fit float32[3]"},
        {DATABASE, "train", "<tokens=int32[?]>*", "a bytes_list cannot be read as int32[?]"},
        {DATABASE, "train", "<x=float32[4],label=int32,tokens=str[?]>*",
         "feature \"x\": missing; not in the job's type: \"pixels\""},
        {DATABASE, "train", "<pixels=float32[2,?,?]>*", "a flat list cannot be read as"},
        {DATABASE, "train", "<int32>*", "features go by name"},
        {DATABASE, "train", "int32", "a sequence of examples, not int32"},
        {FIXTURE("imported-v1.db"), NULL, "str*", "no such table: client_metadata"},
        {FIXTURE("v1.npy"), NULL, "str*", "not a database"},
        {FIXTURE("absent"), NULL, "str*", "No such file"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        assert_fails(try_read(cases[i].path, cases[i].split, cases[i].type, &err), FC_ERR_INPUT,
                     cases[i].message);
}

static void numbers_need_not_be_packed(void **state) {
    /* features { feature { key: "n" value { int64_list { value: 1 value: 300 } } } } */
    static const uint8_t message[] = {0x0a, 14,   0x0a, 12,   0x0a, 1,    'n',  0x12,
                                      7,    0x1a, 5,    0x08, 1,    0x08, 0xac, 0x02};
    (void)state;
    fc_error err;
    fc_example_parser *parser;
    fc_column *rows = new_column("<n=int32[2]>");
    assert_ok(fc_example_parser_new(rows, &parser, &err));
    assert_ok(fc_example_parse(parser, (fc_bytes){message, sizeof message}, &err));
    assert_rows(rows->children, "[[1,300]]");
    fc_example_parser_free(parser);
    fc_column_free(rows);
}

static void cuts_and_damage_are_refused_or_harmless(void **state) {
    (void)state;
    fc_error err;
    fc_client_sink raw = new_sink("str*");
    assert_ok(
        fc_tff_clients_read(&(fc_client_source){.path = DATABASE, .split = "test"}, &raw, &err));
    const fc_bytes whole = fc_column_text(raw.data->children, 0);
    fc_example_parser *parser;
    fc_column *rows = new_column("<pixels=float32[?],label=int64[?],tokens=str[?]>");
    assert_ok(fc_example_parser_new(rows, &parser, &err));
    assert_ok(fc_example_parse(parser, whole, &err));
    for (size_t size = 1; size < whole.size; size++)
        assert_fails(fc_example_parse(parser, (fc_bytes){whole.data, size}, &err), FC_ERR_INPUT,
                     "not a valid tf.train.Example");

    uint8_t *copy = fc_alloc(whole.size, 1);
    for (size_t change = 0; change < whole.size * 256; change++) {
        memcpy(copy, whole.data, whole.size);
        copy[change / 256] = (uint8_t)change;
        fc_column_truncate(rows, 0);
        fc_status status = fc_example_parse(parser, (fc_bytes){copy, whole.size}, &err);
        assert_int_equal(status, rows->rows ? FC_OK : FC_ERR_INPUT);
    }
    free(copy);
    fc_example_parser_free(parser);
    fc_column_free(rows);
    free_sink(&raw);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_are_sorted_and_examples_keep_their_order),
        cmocka_unit_test(shapes_and_dtypes_come_from_the_type),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(numbers_need_not_be_packed),
        cmocka_unit_test(cuts_and_damage_are_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

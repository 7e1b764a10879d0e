#include "binary_support.h"

#include "formats/avro/clients.h"
#include "formats/avro/compression.h"
#include "formats/avro/container.h"
#include "formats/avro/results.h"
#include "formats/avro/schema.h"

#define ROWS "<x=float32[2],y=int32>*"

static fc_status try_clients(const char *path, const char *type, size_t *count, fc_error *err) {
    fc_client_sink sink = new_sink(type);
    fc_status status = fc_avro_clients_read(&(fc_client_source){.path = path}, &sink, err);
    *count = sink.ids->rows;
    free_sink(&sink);
    return status;
}

static void every_codec_gives_the_same_clients(void **state) {
    static const char *const paths[] = {
        FIXTURE("clients-null.avro"), FIXTURE("clients-deflate.avro"),
        FIXTURE("clients-snappy.avro"), FIXTURE("clients-zstandard.avro"), "-"};
    (void)state;
    fc_error err;
    assert_non_null(freopen(paths[1], "rb", stdin));
    for (size_t i = 0; i < FC_COUNT_OF(paths); i++) {
        fc_client_sink sink = new_sink(ROWS);
        assert_ok(fc_avro_clients_read(&(fc_client_source){.path = paths[i]}, &sink, &err));
        assert_rows(sink.ids, "[\"ada\", \"李\", \"c\"]");
        assert_rows(sink.data, "[[{\"x\":[0.5,-2],\"y\":300}], [],"
                               " [{\"x\":[1,1],\"y\":-1}, {\"x\":[2,1],\"y\":-2}]]");
        free_sink(&sink);
    }
    size_t count;
    assert_fails(try_clients(FIXTURE("clients-bzip2.avro"), ROWS, &count, &err), FC_ERR_INPUT,
                 "the codec \"bzip2\" is not supported");
    assert_fails(try_clients(FIXTURE("v1.npy"), ROWS, &count, &err), FC_ERR_INPUT,
                 "v1.npy: not an Avro container file");
}

static void natural_avro_types_are_read(void **state) {
    static const struct {
        const char *field, *type, *json;
    } cases[] = {
        {"flag", "bool", "true"},
        {"big", "uint64", "1099511627776"},
        {"big", "float32", "1099511627776"},
        {"real", "float16", "2.5"},
        {"mixed", "float32[?]", "[1,0.5]"},
        {"mixed", "float64*", "[1,0.5]"},
        {"colour", "str", "\"green\""},
        {"again", "str", "\"red\""},
        {"code", "str", "\"ab\""},
        {"code", "uint8[2]", "[97,98]"},
        {"packed", "float32[?,2]", "[[1,2],[3,4]]"},
        {"grid", "int8[2,3]", "[[1,2,3],[4,5,6]]"},
        {"grid", "'int8'(shape=None)", "[[1,2,3],[4,5,6]]"},
        {"none", "int32[?,3]", "[]"},
        {"uneven", "int32[?]*", "[[1],[2,3]]"},
        {"pair", "<int32,str>", "[1,\"b\"]"},
        {"hole", "int32?*", "[1,null]"},
        {"big", "int64?", "1099511627776"},
        {"FLAG", "bool", "true"},
        {"z", "complex64", "[1,-2]"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        char *type = fc_format("<%s=%s>", cases[i].field, cases[i].type);
        char *json = fc_format("[%s]", cases[i].json);
        fc_client_sink sink = new_sink(type);
        assert_ok(
            fc_avro_clients_read(&(fc_client_source){.path = FIXTURE("kinds.avro")}, &sink, &err));
        assert_rows(sink.ids, "[\"-9223372036854775808\"]");
        assert_rows(&sink.data->children[0], json);
        free_sink(&sink);
        free(json);
        free(type);
    }
}

static void what_does_not_fit_is_named(void **state) {
    static const struct {
        const char *type, *message;
    } cases[] = {
        {"<big=int32>", "kinds.avro: record 1: client \"-9223372036854775808\": data: big: "
                        "1099511627776 does not fit int32"},
        {"<real=int32>", "real: 2.5 does not fit int32"},
        {"<hole=int32[2]>", "hole: index 1: null where a value is needed"},
        {"<hole=int32*>", "hole: index 1: the value is missing, but the type is int32; declare"},
        {"<uneven=int32[?,?]>", "uneven: index 1: has 2 items, but the array before it has 1"},
        {"<grid=int32[3,2]>", "[2,3]"},
        {"<grid=int32[6]>", "grid: an Avro array of array of int cannot be read as int32[6]"},
        {"<packed=float32[3]>", "packed: 4 values do not fit float32[3]"},
        {"<packed=float32[?,3]>", "packed: 4 values do not fit float32[?,3]"},
        {"<packed=float32[?,?]>", "an Avro bytes cannot be read as float32[?,?]"},
        {"<code=float32[?]>", "2 bytes are not a whole number of float32 values"},
        {"<code=int16>", "an Avro fixed cannot be read as int16"},
        {"<code=bool[2]>", "97 does not fit bool"},
        {"<color=str>", "data: the record has no field \"color\"; it has: flag, big,"},
        {"int32*", "data: an Avro record cannot be read as int32*"},
    };
    (void)state;
    fc_error err;
    size_t count;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        assert_fails(try_clients(FIXTURE("kinds.avro"), cases[i].type, &count, &err), FC_ERR_INPUT,
                     cases[i].message);
}

static void flat_rows_are_grouped_by_a_column(void **state) {
    (void)state;
    fc_error err;
    fc_client_source source = {.path = FIXTURE("rows.avro"), .client_column = "user"};
    fc_client_sink sink = new_sink("<x=int32>*"), narrow = new_sink("<x=int8>*");
    assert_ok(fc_clients_read(&source, &sink, &err));
    assert_rows(sink.ids, "[\"7\", \"2\"]");
    assert_rows(sink.data, "[[{\"x\":1}, {\"x\":300}], [{\"x\":2}]]");
    assert_fails(fc_clients_read(&source, &narrow, &err), FC_ERR_INPUT,
                 "rows.avro: record 3: x: 300 does not fit int8");
    free_sink(&narrow);
    free_sink(&sink);
}

static void a_file_cut_anywhere_but_between_blocks_is_refused(void **state) {
    (void)state;
    fc_error err;
    fc_buffer whole = load(FIXTURE("clients-null.avro"));
    size_t accepted = 0, count;
    for (size_t size = 0; size <= whole.size; size++) {
        fc_test_write_bytes("cut.avro", (fc_bytes){whole.data, size});
        if (try_clients("cut.avro", ROWS, &count, &err) != FC_OK) continue;
        assert_memory_equal(whole.data + size - 16, "0123456789abcdef", 16);
        assert_int_equal(count, accepted++);
    }
    assert_int_equal(accepted, 4);
    fc_buffer_free(&whole);
}

static void damage_is_refused_or_harmless(void **state) {
    static const char *const paths[] = {
        FIXTURE("clients-null.avro"), FIXTURE("clients-deflate.avro"),
        FIXTURE("clients-snappy.avro"), FIXTURE("clients-zstandard.avro")};
    (void)state;
    fc_error err;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        size_t count;
        write_damaged(paths[seed % FC_COUNT_OF(paths)], "damaged.avro", 0, seed);
        fc_status status = try_clients("damaged.avro", ROWS, &count, &err);
        if (status != FC_ERR_INPUT && (status != FC_OK || count != 3))
            fail_with("seed %d: status %d, %zu clients", (int)seed, (int)status, count);
    }
}

static void expansion_is_limited(void **state) {
    /* "aaaaaaaaaaaaaaaaaaaa", from zlib, cramjam and zstd. */
    static const struct {
        const char *codec, *block;
        size_t size;
    } cases[] = {
        {"deflate", "\x4b\x4c\xc4\x04\x00", 5},
        {"snappy", "\x14\x00\x61\x4a\x01\x00\x26\x6f\x8b\xce", 10},
        {"zstandard", "\x28\xb5\x2f\xfd\x20\x14\x45\x00\x00\x10\x61\x61\x01\x00\x1e\xc0\x02", 17},
    };
    (void)state;
    fc_error err;
    fc_buffer out = {0};
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_avro_expander expand;
        const fc_bytes block = {(const uint8_t *)cases[i].block, cases[i].size};
        assert_ok(fc_avro_expander_find(fc_bytes_of(cases[i].codec), &expand, &err));
        assert_ok(expand(block, 20, &out, &err));
        assert_string_equal(fc_buffer_text(&out), "aaaaaaaaaaaaaaaaaaaa");
        assert_fails(expand(block, 19, &out, &err), FC_ERR_INPUT, "beyond the limit of 19");
    }
    fc_buffer_free(&out);
}

static fc_status try_schema(fc_buffer *json, fc_error *err) {
    fc_avro_schema *schema;
    fc_status status = fc_avro_schema_parse(fc_buffer_bytes(json), &schema, err);
    fc_avro_schema_free(schema);
    fc_buffer_free(json);
    return status;
}

static fc_status try_nesting(int arrays, fc_error *err) {
    fc_buffer json = {0};
    for (int i = 0; i < arrays; i++)
        fc_buffer_append_text(&json, "{\"type\":\"array\",\"items\":");
    fc_buffer_append_text(&json, "\"int\"");
    memset(fc_buffer_extend(&json, (size_t)arrays), '}', (size_t)arrays);
    return try_schema(&json, err);
}

static void schemas_are_bounded(void **state) {
    (void)state;
    fc_error err;
    assert_ok(try_nesting(FC_AVRO_MAX_SCHEMA_DEPTH - 1, &err));
    assert_fails(try_nesting(FC_AVRO_MAX_SCHEMA_DEPTH, &err), FC_ERR_INPUT, "nested more than");
    assert_fails(try_nesting(100000, &err), FC_ERR_INPUT, "not valid");

    fc_buffer json = {0};
    /* Written out in full, this would have 2^60 leaves. */
    for (int i = 60; i > 0; i--)
        fc_buffer_printf(&json,
                         "{\"type\":\"record\",\"name\":\"R%d\",\"fields\":["
                         "{\"name\":\"a\",\"type\":",
                         i);
    fc_buffer_append_text(&json, "{\"type\":\"fixed\",\"name\":\"R0\",\"size\":1}");
    for (int i = 0; i < 60; i++)
        fc_buffer_printf(&json, "},{\"name\":\"b\",\"type\":\"R%d\"}]}", i);
    assert_ok(try_schema(&json, &err));
}

static void field_names_are_made_legal_and_distinct(void **state) {
    static const char *const given[] = {"a-b", "a_b", NULL, "_2", "1st"};
    static const char *const wanted[] = {"a_b_0", "a_b", "_2_2", "_2", "_1st"};
    (void)state;
    fc_error err;
    fc_type *leaf, *type;
    assert_ok(fc_type_parse("int32", &leaf, &err));
    const fc_type *const fields[] = {leaf, leaf, leaf, leaf, leaf};
    assert_ok(fc_type_new_struct(given, fields, FC_COUNT_OF(given), &type, &err));
    char **names = fc_avro_field_names_new(type);
    for (size_t i = 0; i < FC_COUNT_OF(wanted); i++)
        assert_string_equal(names[i], wanted[i]);
    fc_avro_field_names_free(names);
    fc_type_free(type);
    fc_type_free(leaf);
}

/* The schema without its spaces, and then each block's count and records. */
static fc_buffer essence(const char *path) {
    fc_error err;
    fc_avro_reader *reader;
    fc_buffer out = {0};
    assert_ok(fc_avro_reader_open(path, &reader, &err));
    const fc_bytes schema = fc_avro_reader_metadata(reader, "avro.schema");
    for (size_t i = 0; i < schema.size; i++)
        if (schema.data[i] != ' ') fc_buffer_append(&out, schema.data + i, 1);
    for (size_t count = 1; count > 0;) {
        fc_wire records;
        assert_ok(fc_avro_reader_next(reader, &records, &count, &err));
        fc_buffer_printf(&out, "%zu", count);
        fc_buffer_append(&out, records.at, records.left);
    }
    fc_avro_reader_close(reader);
    return out;
}

static void write_results(const char *path, const fc_column *value, bool by_round) {
    fc_error err;
    fc_draft draft;
    fc_avro_results *file;
    fc_failures failures = {0};
    fc_column *ids = new_value("str*", "[\"a\",\"b\"]");
    fc_failures_add(&failures, 0, "no");
    assert_ok(fc_draft_open(path, &draft, &err));
    assert_ok(fc_avro_results_open(&draft, value->type, by_round, false, &file, &err));
    assert_ok(by_round ? fc_avro_results_add_round(file, 3, value, NULL, &err)
                       : fc_avro_results_add_clients(file, ids->children, value, &failures, &err));
    assert_ok(fc_avro_results_finish(file, &err));
    assert_ok(fc_draft_commit(&draft, &err));
    fc_avro_results_free(file);
    fc_draft_close(&draft);
    fc_failures_free(&failures);
    fc_column_free(ids);
}

static void assert_same(fc_buffer a, fc_buffer b) {
    assert_memory_equal(a.data, b.data, FC_MIN(a.size, b.size));
    assert_int_equal(a.size, b.size);
    fc_buffer_free(&a);
    fc_buffer_free(&b);
}

#define RESULT_FIELDS                                                                              \
    "b=bool,u32=uint32,u64=uint64,h=bfloat16,m=float64[2,?],s=str*,pair=<int8,uint16>,z="          \
    "complex64,"                                                                                   \
    "any='int32'(shape=None)"
#define RESULT_MEMBERS                                                                             \
    "\"b\":true,\"u32\":4294967295,\"u64\":18446744073709551615,\"h\":0.5,\"m\":[[1,2],[3,4]],"    \
    "\"s\":[\"é\",\"\\udcff\"],\"pair\":[-128,65535],\"z\":[1,2],\"any\":[[7,8]]"

static void results_of_every_version_are_read(void **state) {
    static const char *const paths[] = {FIXTURE("rounds.avro"), FIXTURE("rounds-v2.avro")};
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(paths); i++) {
        fc_column *rows = new_column("<output=<" RESULT_FIELDS ">>");
        fc_row_sink rows_sink = {.rows = rows};
        assert_ok(fc_avro_rows_read(&(fc_client_source){.path = paths[i]}, &rows_sink, &err));
        assert_rows(rows->children, "[{" RESULT_MEMBERS "}]");
        fc_buffer_free(&rows_sink.places);
        fc_column_free(rows);
    }
    size_t count;
    assert_fails(try_clients(FIXTURE("results-text.avro"), "str?", &count, &err), FC_ERR_INPUT,
                 "client \"a\": it has an error, and no result");
}

static void results_are_what_fastavro_writes(void **state) {
    static const char type[] = "<" RESULT_FIELDS ",none=str?,some=int8[1]?>";
    static const char json[] = "{" RESULT_MEMBERS ",\"some\":[1]}";
    static const struct {
        const char *fixture, *type, *json;
        bool by_round;
    } cases[] = {
        {FIXTURE("results-v2.avro"), type, json, false},
        {FIXTURE("rounds-v2.avro"), type, json, true},
        {FIXTURE("results-text-v2.avro"), "str", "\"hi\"", false},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_column *value = new_value(cases[i].type, cases[i].json);
        write_results("first.avro", value, cases[i].by_round);
        write_results("second.avro", value, cases[i].by_round);
        assert_same(essence("first.avro"), essence(cases[i].fixture));
        assert_same(load("first.avro"), load("second.avro"));
        fc_column_free(value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_codec_gives_the_same_clients),
        cmocka_unit_test(natural_avro_types_are_read),
        cmocka_unit_test(what_does_not_fit_is_named),
        cmocka_unit_test(flat_rows_are_grouped_by_a_column),
        folder_test(a_file_cut_anywhere_but_between_blocks_is_refused),
        folder_test(damage_is_refused_or_harmless),
        cmocka_unit_test(expansion_is_limited),
        cmocka_unit_test(schemas_are_bounded),
        cmocka_unit_test(field_names_are_made_legal_and_distinct),
        cmocka_unit_test(results_of_every_version_are_read),
        folder_test(results_are_what_fastavro_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

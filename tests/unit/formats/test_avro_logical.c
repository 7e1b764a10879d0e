/* Logical types and {shape, values} records, on data encoded by hand from the specification.
 * tests/crosscheck/test_avro.py does the same with fastavro's. */
#include "binary_support.h"

#include "formats/avro/decoder.h"
#include "formats/avro/logical.h"

#define BYTES(text)                                                                                \
    { (const uint8_t *)(text), sizeof(text) - 1 }
#define LOGICAL(type, name) "{'type':'" type "','logicalType':'" name "'}"
#define DECIMAL(scale) "{'type':'bytes','logicalType':'decimal','precision':38,'scale':" scale "}"
#define FIXED(size, rest) "{'type':'fixed','name':'F','size':" size ",'logicalType':" rest "}"
#define MONEY FIXED("8", "'decimal','precision':18,'scale':2")
#define ARRAY(items) "{'type':'array','items':" items "}"
#define RECORD(a, a_type, b, b_type)                                                               \
    "{'type':'record','name':'R','fields':[{'name':'" a "','type':" a_type "},{'name':'" b         \
    "','type':" b_type "}]}"
#define SHAPED RECORD("shape", ARRAY("'long'"), "values", ARRAY("'int'"))
#define EMPTIES ARRAY("{'type':'record','name':'E','fields':[]}")

typedef struct example {
    const char *schema; /* With ' for ". */
    fc_bytes data;
    const char *type, *outcome;
} example;

static fc_status decode(const example *given, fc_column *column, fc_error *err) {
    char *json = fc_strdup(given->schema);
    for (char *at = json; (at = strchr(at, '\''));)
        *at = '"';
    fc_avro_schema *schema = NULL;
    fc_avro_decoder *decoder = NULL;
    fc_wire in = fc_wire_over(given->data);
    fc_status status = fc_avro_schema_parse(fc_bytes_of(json), &schema, err);
    if (status == FC_OK)
        status = fc_avro_decoder_new(fc_avro_schema_root(schema), column, NULL, &decoder, err);
    if (status == FC_OK) status = fc_avro_decode(decoder, &in, err);
    if (status == FC_OK && !fc_wire_finished(&in)) fail_with("%s: not read to its end", json);
    fc_avro_decoder_free(decoder);
    fc_avro_schema_free(schema);
    free(json);
    return status;
}

static void values_mean_what_the_schema_says(void **state) {
    static const example cases[] = {
        {DECIMAL("2"), BYTES("\x04\x04\xe2"), "float64", "12.5"},
        {DECIMAL("2"), BYTES("\x04\x04\xe2"), "str", "\"12.50\""},
        {DECIMAL("2"), BYTES("\x04\x04\xe2"), "'float64'(shape=None)", "12.5"},
        {DECIMAL("2"), BYTES("\x04\xff\x00"), "str", "\"-2.56\""},
        {DECIMAL("4"), BYTES("\x02\xff"), "str", "\"-0.0001\""},
        {DECIMAL("2"), BYTES("\x02\x00"), "str", "\"0.00\""},
        {DECIMAL("2"), BYTES("\x00"), "str", "\"0.00\""},
        {DECIMAL("2"), BYTES("\x04\x04\xb0"), "int8", "12"},
        {DECIMAL("0"), BYTES("\x10\x80\0\0\0\0\0\0\0"), "int64", "-9223372036854775808"},
        {LOGICAL("bytes", "decimal"), BYTES("\x02\x07"), "str", "\"7\""},
        {LOGICAL("bytes", "big-decimal"), BYTES("\x08\x04\x04\xe2\x04"), "float32", "12.5"},
        {LOGICAL("bytes", "big-decimal"), BYTES("\x06\x02\x07\x05"), "str", "\"7000\""},
        {MONEY, BYTES("\0\0\0\0\0\0\x04\xe2"), "float64", "12.5"},
        {ARRAY("['null'," DECIMAL("1") "]"), BYTES("\x02\x02\x02\x05\0"), "float32[1]", "[0.5]"},
        {RECORD("a", FIXED("1", "'decimal','scale':1"), "b", "'F'"), BYTES("\x05\xfb"),
         "<a=float32,b=float32>", "{\"a\":0.5,\"b\":-0.5}"},
        {RECORD("a", DECIMAL("1"), "b", "'bytes'"), BYTES("\x02\x41\x02\x41"), "<a=str,b=str>",
         "{\"a\":\"6.5\",\"b\":\"A\"}"},
        {RECORD("a", "'bytes','logicalType':'decimal','scale':1", "b", DECIMAL("'bad'")),
         BYTES("\x02\x41\x02\x41"), "<a=float32>", "{\"a\":6.5}"},
        {LOGICAL("int", "date"), BYTES("\x01"), "str", "\"1969-12-31\""},
        {LOGICAL("int", "date"), BYTES("\x01"), "int32", "-1"},
        {LOGICAL("int", "date"), BYTES("\xcf\xea\x57"), "str", "\"0000-01-01\""},
        {LOGICAL("int", "date"), BYTES("\xc0\x82\xe6\x02"), "str", "\"9999-12-31\""},
        {LOGICAL("int", "time-millis"), BYTES("\x02"), "str", "\"00:00:00.001\""},
        {LOGICAL("long", "timestamp-millis"), BYTES("\x01"), "str", "\"1969-12-31 23:59:59.999Z\""},
        {LOGICAL("long", "timestamp-nanos"), BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
         "str", "\"1677-09-21 00:12:43.145224192Z\""},
        {LOGICAL("long", "local-timestamp-nanos"), BYTES("\x02"), "str",
         "\"1970-01-01 00:00:00.000000001\""},
        {LOGICAL("long", "timestamp-micros"), BYTES("\x02"), "int64", "1"},
        {FIXED("16", "'uuid'"),
         BYTES("\x12\x3e\x45\x67\xe8\x9b\x12\xd3\xa4\x56\x42\x66\x14\x17\x40\0"), "str",
         "\"123e4567-e89b-12d3-a456-426614174000\""},
        {FIXED("12", "'duration'"), BYTES("\1\0\0\0\2\0\0\0\xbc\x0b\0\0"), "str",
         "\"P1M2DT3.004S\""},
        {FIXED("12", "'duration'"), BYTES("\1\0\0\0\2\0\0\0\xbc\x0b\0\0"), "uint32[3]",
         "[1,2,3004]"},
        {FIXED("2", "'uuid'"), BYTES("ab"), "str", "\"ab\""},
        {LOGICAL("bytes", "unheard-of"), BYTES("\x02\x41"), "uint8[1]", "[65]"},
        {SHAPED, BYTES("\x04\x02\x04\0\x04\x0e\x10\0"), "int32[1,?]", "[[7,8]]"},
        {EMPTIES, BYTES("\x04\x01\0\0"), "<>*", "[[],[],[]]"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_column *column = new_column(cases[i].type);
        char *json = fc_format("[%s]", cases[i].outcome);
        assert_ok(decode(&cases[i], column, &err));
        assert_rows(column, json);
        free(json);
        fc_column_free(column);
    }
}

static void what_would_be_garbage_is_refused(void **state) {
    static const example cases[] = {
        {MONEY, BYTES(""), "float64[1]", "an Avro decimal cannot be read as float64[1]"},
        {"['null'," DECIMAL("2") "]", BYTES(""), "uint8[?]", "an Avro decimal cannot"},
        {DECIMAL("2"), BYTES("\x04\x04\xe2"), "int32", "the decimal \"12.50\" does not fit int32"},
        {DECIMAL("0"), BYTES("\x02\xff"), "uint64", "\"-1\" does not fit uint64"},
        {DECIMAL("0"), BYTES("\x06\x01\0\0"), "float16", "\"65536\" does not fit float16"},
        {DECIMAL("'2'"), BYTES("\x02\x01"), "float64", "scale must be an integer in"},
        {DECIMAL("1001"), BYTES("\x02\x01"), "str", "scale must be an integer in"},
        {"{'type':'long','logicalType':'decimal','scale':2}", BYTES("\x02"), "float64",
         "an Avro long that claims to be a decimal cannot"},
        {LOGICAL("bytes", "big-decimal"), BYTES("\x04\x04\xe2"), "str", "big-decimal is damaged"},
        {FIXED("16", "'uuid'"), BYTES(""), "float32[4]", "an Avro uuid cannot"},
        {FIXED("12", "'duration'"), BYTES(""), "float32[3]", "an Avro duration cannot"},
        {LOGICAL("int", "date"), BYTES("\xd1\xea\x57"), "str",
         "date -719529 is not within the years"},
        {LOGICAL("int", "date"), BYTES("\xc2\x82\xe6\x02"), "str", "date 2932897 is not within"},
        {LOGICAL("int", "time-millis"), BYTES("\x01"), "str", "-1 is not within a day"},
        {LOGICAL("int", "time-millis"), BYTES("\x80\xf0\xb2\x52"), "str", "86400000 is not within"},
        {SHAPED, BYTES("\x02\x06\0\x02\x0e\0"), "int32[?]", "has 1 values, but its shape needs 3"},
        {SHAPED, BYTES("\x02\x01\0\0"), "int32[?]", "is negative"},
        {SHAPED, BYTES("\x42................................."), "int32[?]",
         "more than 32 dimensions"},
        {EMPTIES, BYTES("\x82\x80\x80\x10\0"), "<>*", "more than 16777216 empty items"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_column *column = new_column(cases[i].type);
        assert_fails(decode(&cases[i], column, &err), FC_ERR_INPUT, cases[i].outcome);
        fc_column_free(column);
    }
}

/* -2^2047 has 617 digits. */
static void the_longest_decimal_is_read_and_no_longer_one(void **state) {
    static const uint8_t least[FC_MAX_DECIMAL_BYTES + 1] = {0x80};
    (void)state;
    fc_error err;
    fc_column *text = new_column("str");
    fc_buffer longest = {0}, longer = {0};
    fc_wire_put_bytes(&longest, (fc_bytes){least, sizeof least - 1});
    fc_wire_put_bytes(&longer, (fc_bytes){least, sizeof least});
    example given = {.schema = DECIMAL("-1000"), .data = fc_buffer_bytes(&longest)};
    assert_ok(decode(&given, text, &err));
    assert_int_equal(fc_column_text(text, 0).size, 1 + 617 + 1000);
    assert_memory_equal(text->data.data, "-16158503035655503650", 21);
    given.data = fc_buffer_bytes(&longer);
    assert_fails(decode(&given, text, &err), FC_ERR_INPUT, "257 bytes, but the limit is 256");
    fc_buffer_free(&longer);
    fc_buffer_free(&longest);
    fc_column_free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_mean_what_the_schema_says),
        cmocka_unit_test(what_would_be_garbage_is_refused),
        cmocka_unit_test(the_longest_decimal_is_read_and_no_longer_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Single Avro datums under the schemas that people really have, and the types guessed from files.
 * The bytes are written by hand from the specification. */
#include "text_support.h"

#include "formats/avro/container.h"
#include "formats/avro/records.h"
#include "formats/guess.h"

#define BYTES(text)                                                                                \
    { (const uint8_t *)(text), sizeof(text) - 1 }

/* A record of `fields`, which have ' for ". */
static char *schema_of(const char *fields) {
    char *json = fc_format("{'fields':[%s],'type':'record','name':'','namespace':'n'}", fields);
    for (char *at = json; (at = strchr(at, '\''));)
        *at = '"';
    return json;
}

static void check_row(const char *fields, fc_bytes datum, const char *type, const char *expected) {
    fc_error err;
    char *json = schema_of(fields);
    fc_avro_schema *schema = NULL;
    fc_avro_records *records = NULL;
    fc_column *ids = fc_column_new_texts(), *rows = column_of(type);
    fc_buffer got = {0};
    fc_status status = fc_avro_schema_parse(fc_bytes_of(json), &schema, &err);
    if (status == FC_OK)
        status = fc_avro_records_of_rows(schema, ids, "u", rows, NULL, &records, &err);
    if (status == FC_OK) status = fc_avro_records_parse(records, datum, &err);
    if (status == FC_OK) {
        fc_json_write_value(ids, 0, &got);
        fc_json_write_value(rows, 0, &got);
    } else {
        assert_int_equal(ids->rows + fc_column_bytes(rows), 0);
        fc_buffer_printf(&got, "!%s", err.message);
    }
    check_outcome(json, fc_buffer_text(&got), expected);
    fc_avro_records_free(records);
    fc_avro_schema_free(schema);
    fc_column_free(ids);
    fc_column_free(rows);
    fc_buffer_free(&got);
    free(json);
}

#define U "{'name':'u','type':'int'},"

static void a_datum_is_one_row(void **state) {
    static const struct {
        const char *fields;
        fc_bytes datum;
        const char *type, *expected;
    } cases[] = {
        {U "{'name':'x','type':['int','null']}", BYTES("\x0e\x02"), "<x=int8?,u=int8>",
         "\"7\"{\"x\":null,\"u\":7}"},
        {U "{'name':'x','type':['int','null']}", BYTES("\x0e\x02"), "<x=int8>",
         "!x: the value is missing, but the type is int8; declare it as int8?"},
        {U "{'name':'x','type':'null'}", BYTES("\x0e"), "<x=int8[2]?>", "\"7\"{\"x\":null}"},
        {U "{'name':'x','type':['null',{'type':'record','name':'R','fields':[{'name':'y','type':"
           "'int'}]}]}",
         BYTES("\x0e\x00"), "<x=<y=int8?>>", "\"7\"{\"x\":{\"y\":null}}"},
        {U "{'name':'Value','type':'int'}", BYTES("\x0e\x04"), "int8", "\"7\"2"},
        {U "{'name':'Unit Price ($)','type':'int'}", BYTES("\x0e\x04"), "<unit price ($)=int8>",
         "\"7\"{\"unit price ($)\":2}"},
        {U "{'name':'x','type':'int'}", BYTES("\x0e\x04"), "<x=int8,X=int8>", "!only one field"},
        {U "{'name':'x','type':'int'}", BYTES("\x0e\x04\x00"), "<x=int8>",
         "!1 bytes are left over"},
        {U "{'name':'x','type':'int'}", BYTES("\x0e"), "<x=int8>", "!it is damaged"},
        {"{'name':'u','type':'float'}", BYTES("\x00\x00\xe0\x40"), "<>", "\"7\"[]"},
        {"{'name':'u','type':'float'}", BYTES("\x00\x00\xf0\x40"), "<>", "!7.5 is not whole"},
        {"{'name':'u','type':['null','string']}", BYTES("\x00"), "<>", "!the client id: null"},
        {U "{'name':'x','type':'Lost'}", BYTES(""), "<>", "!no type is called \"Lost\""},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_row(cases[i].fields, cases[i].datum, cases[i].type, cases[i].expected);
}

#define LIST "{'type':'record','name':'L','fields':[{'name':'next','type':['null','L']}]}"

static void a_field_that_is_not_read_may_have_any_schema(void **state) {
    static const struct {
        const char *field;
        fc_bytes value;
    } cases[] = {
        {"{'name':'a','type':" LIST "}", BYTES("\x02\x02\x00")},
        {"{'name':'a','type':{'type':'map','values':['null','string']}}",
         BYTES("\x02\x02\xff\x02\x02\xff\x00")},
        {"{'name':'1 é-\\ud800\377','type':'boolean','default':NaN,'doc':'\\u0000\t'}",
         BYTES("\x07")},
        {"{'name':'a','type':'long','default':99999999999999999999},{'name':'a','type':'null'}",
         BYTES("\x02")},
        {"{'name':'a','type':{'type':{'type':'string','logicalType':'geography'}}}", BYTES("\x00")},
        {"{'name':'a','type':{'type':'bytes','logicalType':'decimal','scale':'x'}}", BYTES("\x00")},
        {"{'name':'a','type':{'type':'enum','name':'E','symbols':['a b','a b']}}", BYTES("\x02")},
        {"{'name':'a','type':{'type':'array','items':[]}}", BYTES("\x00")},
        {"{'name':'a','type':{'type':'error','name':'E','fields':[]}}", BYTES("")},
        /* Three types called F, of 1, 2 and 4 bytes. */
        {"{'name':'a','type':{'type':'fixed','name':'F','size':1}},"
         "{'name':'b','type':{'type':'record','name':'m.R','fields':["
         "{'name':'c','type':{'type':'fixed','name':'F','size':2}},{'name':'d','type':'F'},"
         "{'name':'e','type':{'type':'fixed','name':'F','namespace':'','size':4}}]}},"
         "{'name':'f','type':'F'},{'name':'g','type':{'type':'m.F'}}",
         BYTES("accddeeeefgg")},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        char *fields = fc_format(U "%s,{'name':'x','type':'int'}", cases[i].field);
        fc_buffer datum = {0};
        fc_buffer_append_text(&datum, "\x0e");
        fc_buffer_append(&datum, cases[i].value.data, cases[i].value.size);
        fc_buffer_append_text(&datum, "\x04");
        check_row(fields, fc_buffer_bytes(&datum), "<x=int8>", "\"7\"{\"x\":2}");
        fc_buffer_free(&datum);
        free(fields);
    }
}

static void recursion_has_a_limit(void **state) {
    (void)state;
    for (size_t links = FC_AVRO_MAX_VALUE_DEPTH - 1; links <= FC_AVRO_MAX_VALUE_DEPTH; links++) {
        uint8_t datum[FC_AVRO_MAX_VALUE_DEPTH + 2] = {0};
        memset(datum, 2, links + 1);
        check_row(U "{'name':'a','type':" LIST "}", (fc_bytes){datum, links + 2}, "<>",
                  links < FC_AVRO_MAX_VALUE_DEPTH ? "\"1\"[]" : "!nested more than 4096 deep");
    }
    check_row(U "{'name':'a','type':{'type':'record','name':'R','fields':[{'name':'a','type':'R'},"
                "{'name':'b','type':'R'}]}}",
              (fc_bytes)BYTES("\x02"), "<>", "!nested more than");
}

static void write_container(const char *fields, fc_bytes first, fc_bytes second) {
    fc_error err;
    fc_draft draft;
    fc_avro_writer writer;
    char *json = schema_of(fields);
    assert_ok(fc_draft_open("t.avro", &draft, &err));
    assert_ok(fc_avro_writer_begin(&writer, &draft, fc_bytes_of(json), NULL, 0, &err));
    for (size_t i = 0; i < 2; i++) {
        fc_buffer_append_text(&writer.block, i ? "\x02" : "\x04");
        fc_buffer_append(&writer.block, (i ? second : first).data, (i ? second : first).size);
        assert_ok(fc_avro_writer_end_record(&writer, &err));
    }
    assert_ok(fc_avro_writer_finish(&writer, &err));
    assert_ok(fc_draft_commit(&draft, &err));
    fc_avro_writer_free(&writer);
    fc_draft_close(&draft);
    free(json);
}

#define DECIMAL(scale) "{'type':'bytes','logicalType':'decimal','scale':" #scale "}"

static void a_guessed_type_is_optional_only_where_a_null_occurs(void **state) {
    static const struct {
        const char *schema;
        fc_bytes first, second;
        const char *expected;
    } cases[] = {
        {"['null','int']", BYTES("\x02\x02"), BYTES("\x02\x04"), "int32"},
        {"['null','string']", BYTES("\x02\x00"), BYTES("\x00"), "str?"},
        {"['int','long']", BYTES("\x00\x02"), BYTES("\x02\x02"), "int64"},
        {"['int','string']", BYTES("\x00\x02"), BYTES("\x00\x02"), "!is a union of unlike types"},
        {"'string'", BYTES("\x00"), BYTES("\x02\xff"), "!has a string that is not UTF-8"},
        {"{'type':'int','logicalType':'date'}", BYTES("\x02"), BYTES("\x04"), "str"},
        {"{'type':'int','logicalType':'date'}", BYTES("\xfe\xff\xff\x0f"), BYTES("\x04"), "int64"},
        {DECIMAL(2), BYTES("\x02\x64"), BYTES("\x02\x64"), "float64"},
        {DECIMAL(0), BYTES("\x02\x01"), BYTES("\x12\x00\xff\xff\xff\xff\xff\xff\xff\xff"),
         "uint64"},
        {DECIMAL(2), BYTES("\x10\x7f\xff\xff\xff\xff\xff\xff\xff"), BYTES("\x02\x01"), "str"},
        {"{'type':'map','values':'int'}", BYTES("\x00"), BYTES("\x00"), "!\"data\" is a map"},
        {"{'type':'record','name':'R','fields':[{'name':'a','type':{'type':'array','items':"
         "['null','int']}},{'name':'b','type':['null','R']}]}",
         BYTES("\x02\x02\x02\x00\x00"), BYTES("\x02\x02\x04\x00\x02\x00\x00"), "<a=int32[1]>"},
        {"{'type':'array','items':['null','int']}", BYTES("\x00"), BYTES("\x02\x00\x00"),
         "int32?*"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        char *fields = fc_format("{'name':'client_id','type':'int'},{'name':'data','type':%s}",
                                 cases[i].schema);
        write_container(fields, cases[i].first, cases[i].second);
        fc_parts parts = {0};
        fc_buffer guesses = {0}, got = {0}, read = {0};
        fc_type *whole;
        assert_ok(fc_parts_list(&(fc_client_source){.path = "t.avro"}, &parts, &err));
        assert_ok(fc_guess_fields(&parts, &guesses, &err));
        const fc_field_guess *guess = &FC_ITEMS(fc_field_guess, &guesses)[1];
        if (fc_guess_client_type(&parts, &whole, &err) == FC_OK) {
            assert_string_equal(fc_type_compact(whole), fc_type_compact(guess->type));
            fc_buffer_append_text(&got, fc_type_compact(whole));
            describe_clients(&parts.source, fc_type_compact(whole), &read);
            assert_int_not_equal(fc_buffer_text(&read)[0], '!');
        } else {
            fc_buffer_printf(&got, "!%s", guess->remark);
        }
        check_outcome(fields, fc_buffer_text(&got), cases[i].expected);
        fc_type_free(whole);
        fc_field_guesses_free(&guesses);
        fc_parts_free(&parts);
        fc_buffer_free(&got);
        fc_buffer_free(&read);
        free(fields);
    }
}

static void rows_without_a_client_column_name_the_flag(void **state) {
    (void)state;
    fc_buffer got = {0};
    write_container(U "{'name':'x','type':'int'}", (fc_bytes)BYTES("\x02"),
                    (fc_bytes)BYTES("\x02"));
    describe_clients(&(fc_client_source){.path = "t.avro"}, "<x=int8>*", &got);
    check_outcome("t.avro", fc_buffer_text(&got), "!with --client-column");
    fc_buffer_free(&got);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_datum_is_one_row),
        cmocka_unit_test(a_field_that_is_not_read_may_have_any_schema),
        cmocka_unit_test(recursion_has_a_limit),
        folder_test(a_guessed_type_is_optional_only_where_a_null_occurs),
        folder_test(rows_without_a_client_column_name_the_flag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

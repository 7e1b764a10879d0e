#include "text_support.h"

#include "formats/guess.h"
#include "formats/value_file.h"

#include <sys/stat.h>
#include <zlib.h>

/* The values of --csv with spaces between, a type, a file, and the outcome. */
typedef struct example {
    const char *options, *type, *content, *expected;
} example;

typedef struct option_list {
    char text[200];
    const char *items[8];
} option_list;

static fc_texts split_options(const char *options, option_list *list) {
    size_t count = 0;
    char *rest = list->text;
    snprintf(list->text, sizeof list->text, "%s", options);
    while (rest && *rest)
        list->items[count++] = strsep(&rest, " ");
    return (fc_texts){list->items, count};
}

static void check_examples(fc_client_source source, const example *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        option_list list;
        source.csv = split_options(cases[i].options, &list);
        check_clients(source, cases[i].type, cases[i].content, cases[i].expected);
    }
}

static const fc_client_source by_u = {.path = "c.csv", .client_column = "u"};

static void check_server(const example *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        option_list list;
        fc_error err;
        fc_buffer got = {0};
        fc_column *value = column_of(cases[i].type);
        fc_test_write_file("s.csv", cases[i].content);
        if (fc_value_file_read_with("s.csv", split_options(cases[i].options, &list), value, &err) ==
            FC_OK)
            fc_json_write_value(value, 0, &got);
        else
            fc_buffer_printf(&got, "!%s", err.message);
        check_outcome(cases[i].content, fc_buffer_text(&got), cases[i].expected);
        fc_buffer_free(&got);
        fc_column_free(value);
    }
}

static void cells_are_missing_by_their_type(void **state) {
    static const example cases[] = {
        {"", "int32?*", "u,value\na,\na,NA\na,n/a\na,NULL\na,\\N\na,\"\"\na, \na,0\n",
         "a=[null,null,null,null,null,null,null,0];"},
        {"", "bool?*", "u,value\na,N\na,NA\na,\n", "a=[false,null,null];"},
        {"", "float32?*", "u,value\na,nan\na,\n", "a=[\"NaN\",null];"},
        {"", "int8[2]?*", "u,value\na,\na,[1 2]\na,NA\n", "a=[null,[1,2],null];"},
        {"", "str?*", "u,value\na,\na,\"\"\na,NA\na,\\N\na, \n",
         "a=[null,\"\",\"NA\",\"\\\\N\",\" \"];"},
        {"", "str?*", "value,u\n,a\n\"\",a\n", "a=[null,\"\"];"},
        {"", "str*", "u,value\na,\n", "a=[\"\"];"},
        {"", "int32*", "u,value\na,NA\n",
         "!line 2: column \"value\": found \"NA\": the value is missing"},
        {"", "int8[2]*", "u,value\na,\n", "!declare it as int8[2]?"},
        {"", "int32?*", "u,value\na,-\n", "!--csv null="},
        {"null=- null=-999", "int32?*", "u,value\na,-\na,-999\na,\na,-9\n",
         "a=[null,null,null,-9];"},
        {"null=NA", "str?*", "u,value\na,NA\na,\"NA\"\na,\n", "a=[null,\"NA\",\"\"];"},
        {"null=\"\"", "str?*", "u,value\na,\"\"\na,\na,x\n", "a=[null,null,\"x\"];"},
        {"null=NA null=", "str?*", "u,value\na,NA\na,\n", "a=[null,null];"},
        {"null=NA", "str*", "u,value\na,NA\n", "!declare it as str?"},
        {"null=NA", "str*", "u,value\nNA,x\n", "!line 2: column \"u\": the client id is missing"},
    };
    (void)state;
    check_examples(by_u, cases, FC_COUNT_OF(cases));
}

static void options_say_what_is_not_guessed(void **state) {
    static const example cases[] = {
        {"columns=u,value", "int8*", "a,1\na,2\n", "a=[1,2];"},
        {"columns=value,,u", "str*", "x,y\t0\ta\n", "a=[\"x,y\"];"},
        {"columns=u,value", "int8*", "U,value\na,1\n", "a=[1];"},
        {"columns=u,value", "int8*", "", ""},
        {"columns=u,value", "str*", "a;1,5\n", "!--csv separator="},
        {"columns=u,value separator=;", "str*", "a;1,5\n", "a=[\"1,5\"];"},
        {"columns=u,value", "str*", "a,1,2\n", "!the row has 3 cells, but --csv columns has 2"},
        {"", "int8*", "a,1\nb,2\n", "!--csv columns="},
        {"separator=:", "int8*", "u:value\na:1\n", "a=[1];"},
        {"separator=tab", "int8*", "u\tvalue\na\t1\n", "a=[1];"},
        {"separator=\\t", "int8*", "u\tvalue\na\t1\n", "a=[1];"},
        {"separator=space", "str?*",
         "\"u\" \"value\" \"z\"\n\"1\" \"a\" \"x y\" 1\n\"2\" \"a\"  1\n", "a=[\"x y\",null];"},
        {"header=3", "int8*", "\"An open quote\nu,value\nu;value\na;1\n", "a=[1];"},
        {"decimal=,", "float64*", "u\tvalue\na\t1,234\na\t1.234\n", "a=[1.234,1234.0];"},
        {"decimal=.", "float64*", "u;value\na;1,234\na;1.234\n", "a=[1234.0,1.234];"},
        {"decimal=,", "float64*", "u;value\na;2.5\n", "!is not a number with --csv decimal=,"},
        {"", "float64*", "u;value\na;1,234\n", "!--csv decimal="},
        {"", "str*", "u\tvalue\na\t\"x\na\ty\"\n", "!--csv quote=none"},
        {"", "str*", "u\tvalue\na\t\"x\" y\n", "!--csv quote=none"},
        {"", "int8*", "u,value\n\"a\"b,1\n", "!column \"u\": text follows a closing quote"},
        {"", "int8*", "u,z,value\na,\"x,y\"z,1\n", "!line 2: text follows a closing quote"},
        {"", "int8*", "u,z,value\na,\"x\\\"y,z\",1\n", "!line 2: text follows a closing quote"},
        {"quote=none", "str*", "u\tvalue\na\t\"x\na\t\"\"\n", "a=[\"\\\"x\",\"\\\"\\\"\"];"},
        {"quote=double", "str*", "u\tvalue\na\t\"x\na\ty\"\n", "a=[\"x\\na\\ty\"];"},
        {"", "str*", "u,value\na,\"2\\\" x\"\n", "!--csv 'escape=\\'"},
        {"escape=\\", "str*", "u,value\na,\"2\\\", \\\\\"\na,C:\\new\\\na,\\\\h\\s\na,\\\"\\\\\n",
         "a=[\"2\\\", \\\\\",\"C:\\\\new\\\\\",\"\\\\\\\\h\\\\s\",\"\\\"\\\\\"];"},
        {"escape=\\ quote=none null=\\N columns=u,value", "str?*",
         "a\t\\N\na\t\\\\N\na\t\na\t\"x\\ty\\\tz\\\n\\n\n",
         "a=[null,\"\\\\N\",\"\",\"\\\"x\\ty\\tz\\n\\n\"];"},
        {"escape=\\ quote=none", "int8*", "u,z,value\na,x\\\ny,1\na,,x\n", "!line 4:"},
        {"", "int8*", "u\tvalue\nMazda\ta\t1\n", "!--csv row-names=yes"},
        {"row-names=yes", "<_0=str,value=int8>*", "u\tvalue\nMazda\ta\t1\n",
         "a=[{\"_0\":\"Mazda\",\"value\":1}];"},
        {"row-names=no", "int8*", "u,value\na,1,\nb,2,\n", "a=[1];b=[2];"},
        {"", "int8*", "u,value\na,1\nTotal,1\n", "!--csv totals=skip"},
        {"totals=skip", "int8*", "u,value\na,1\nTotal,1\n", "a=[1];"},
        {"totals=keep", "int8*", "u,value\na,1\nTotal,1\n", "a=[1];Total=[1];"},
        {"server.columns=z clients.separator=:", "int8*", "u:value\na:1\n", "a=[1];"},
        {"sep=;", "int8*", "", "!KEY is one of columns, header, separator, quote, escape, null,"},
        {"server.quote=no", "int8*", "", "!--csv quote takes none or double; found \"no\""},
        {"separator=;;", "int8*", "", "!--csv separator takes"},
        {"header=0", "int8*", "", "!--csv header takes"},
        {"decimal=, decimal=.", "int8*", "", "!--csv decimal is given twice"},
        {"columns=a header=1", "int8*", "", "!does not go with header"},
    };
    (void)state;
    check_examples(by_u, cases, FC_COUNT_OF(cases));
}

static void printed_lists_are_tensors(void **state) {
    static const example cases[] = {
        {"", "float32[?]*", "u,value\na,[1. 2.5]\na,\"[3, 4]\"\na,[ 1.e-01 -inf  nan]\na,[]\n",
         "a=[[1.0,2.5],[3.0,4.0],[0.1,\"-Infinity\",\"NaN\"],[]];"},
        {"", "int8[2,2]*", "u,value\na,\"[[ 1  2]\n [-3  4]]\"\n", "a=[[[1,2],[-3,4]]];"},
        {"", "bool[2]*", "u,value\na,[ True False]\n", "a=[[true,false]];"},
        {"", "int8[2]*", "u,value\na,\"[np.int64(1), np.int64(2)]\"\n", "a=[[1,2]];"},
        {"", "str[?]*", "u,value\na,\"['a, b', \"\"it's\"\", '\\xe9\\'\\n']\"\na,['x' 'y z']\n",
         "a=[[\"a, b\",\"it's\",\"é'\\n\"],[\"x\",\"y z\"]];"},
        {"", "str[?]*", "u,value\na,['x']\na,\"[\"\"\\ud83d\\ude00\\/\"\"]\"\n",
         "a=[[\"x\"],[\"😀/\"]];"},
        {"", "int32[?]*", "u,value\na,[  0   1 ... 998 999]\n", "!\"...\" where NumPy left out"},
        {"", "float32[?]*", "u;value\na;[1,5 2,5]\n", "!line 2: column \"value\""},
        {"", "int8[3]*", "u,value\na,[1 2]\n", "!expected 3 items"},
    };
    (void)state;
    check_examples(by_u, cases, FC_COUNT_OF(cases));
}

static void a_column_that_is_not_read_may_hold_anything(void **state) {
    static const char head[] = "caf\351,u,x,x,\0,value\n\351,a,\0,[1 ...],\"\0\n\",1\n";
    (void)state;
    fc_buffer file = {0}, got = {0};
    fc_buffer_append(&file, head, sizeof head - 1);
    memset(fc_buffer_extend(&file, 3 * FC_MIB), 0xff, 3 * FC_MIB);
    fc_buffer_append_text(&file, ",a,\"1,5\",\"Big\" Al,5\" disk,2\n");
    fc_error err;
    assert_ok(fc_value_file_save_text("c.csv", fc_buffer_bytes(&file), &err));
    describe_clients(&by_u, "int8*", &got);
    assert_string_equal(fc_buffer_text(&got), "a=[1,2];");
    fc_buffer_free(&file);
    fc_buffer_free(&got);
}

static void rows_of_missing_values_keep_their_place(void **state) {
    static const char pair[] = "<a=int8?,b=str?>*";
    static const example cases[] = {
        {"", "int8?*", "value\n\n1\n\n\"\"\n", "[null,1,null,null]"},
        {"", "str?*", "value\n\n\"\"\n", "[null,\"\"]"},
        {"", "int8?*", "value\n1\n\n", "!line 3: the last row is empty; add --csv empty-rows=keep"},
        {"empty-rows=keep", "int8?*", "value\n1\n\n", "[1,null]"},
        {"empty-rows=skip", "int8?*", "value\n\n1\n\n", "[1]"},
        {"", "int8*", "value\n\n1\n", "!--csv empty-rows=keep"},
        {"empty-rows=keep", "int8*", "value\n\n1\n", "!declare it as int8?"},
        {"", pair, "a,b\n,\n\n1,x\n\n", "[{\"a\":null,\"b\":null},{\"a\":1,\"b\":\"x\"}]"},
        {"", pair, "a,b\n1,x\n,\n", "!line 3: the last row is empty"},
        {"columns=value", "str*", "x\nvalue\n", "[\"x\",\"value\"]"},
        {"columns=value", "str*", "value\nx\n", "!this may be a row, or a header"},
        {"", "str*", "value\nx\nvalue\n", "!--csv header=1"},
        {"header=1", "str*", "value\nx\nvalue\n", "[\"x\",\"value\"]"},
        {"clients.columns=z server.decimal=,", "float32*", "value;z\n1,250;\n", "[1.25]"},
    };
    static const example by_file[] = {
        {"", "int8?*", "value\n\n1\n", "c=[null,1];"},
        {"", "int8*", "value\n\n1\n", "!line 2: the row is empty"},
        {"", "int8*", "value,z\n,\n1,\n,\n", "c=[1];"},
        {"", "int8?*", "value,z\n,\n1,\n", "c=[null,1];"},
    };
    (void)state;
    check_server(cases, FC_COUNT_OF(cases));
    check_examples((fc_client_source){.path = "c.csv", .is_client_per_file = true}, by_file,
                   FC_COUNT_OF(by_file));
}

static void saved_state_keeps_missing_values(void **state) {
    static const example cases[] = {
        {"", "int8?*", "value\n\"\"\n1\n\"\"\n", "[null,1,null]"},
        {"", "<a=str[?]?,b=bool?>*", "a,b\n,true\n[],\n\"\",\n",
         "[{\"a\":null,\"b\":true},{\"a\":[],\"b\":null},{\"a\":null,\"b\":null}]"},
    };
    (void)state;
    check_server(cases, FC_COUNT_OF(cases));
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        fc_column *value = column_of(cases[i].type);
        assert_ok(fc_json_read_value(fc_bytes_of(cases[i].expected), value, &err));
        assert_ok(fc_value_file_write("s.csv", value, 0, &err));
        char *saved = fc_test_read_file("s.csv");
        assert_string_equal(saved, cases[i].content);
        free(saved);
        fc_column_free(value);
    }
}

static void write_gzip(const char *path, const char *content) {
    gzFile file = gzopen(path, "wb");
    gzputs(file, content);
    assert_int_equal(gzclose(file), Z_OK);
}

static void parts_may_be_empty(void **state) {
    (void)state;
    assert_int_equal(mkdir("out", 0700), 0);
    fc_test_write_file("out/0.csv", "");
    fc_test_write_file("out/1.csv", "u,value\n");
    write_gzip("out/2.csv.gz", "");
    write_gzip("out/3.csv.gz", "u,value\n");
    write_gzip("out/4.csv.gz", "value,u\n1,a\n");
    fc_test_write_file("out/5.csv", "\n");
    fc_buffer got = {0};
    describe_clients(&(fc_client_source){.path = "out", .client_column = "u"}, "int8*", &got);
    describe_clients(&(fc_client_source){.path = "out", .is_client_per_file = true}, "int8*", &got);
    assert_string_equal(fc_buffer_text(&got), "a=[1];0=[];1=[];2=[];3=[];4=[1];5=[];");
    fc_buffer_free(&got);
}

static void describe_guess(const fc_client_source *source, fc_buffer *out) {
    fc_parts parts = {0};
    fc_buffer guesses = {0};
    fc_error err;
    assert_ok(fc_parts_list(source, &parts, &err));
    assert_ok(fc_guess_fields(&parts, &guesses, &err));
    if (guesses.size) {
        const fc_field_guess *guess = &FC_ITEMS(fc_field_guess, &guesses)[1];
        if (guess->remark) fc_buffer_printf(out, "!%s: ", guess->remark);
        fc_buffer_append_text(out, guess->type           ? fc_type_compact(guess->type)
                                   : guess->has_no_value ? "no value"
                                                         : "no type");
    }
    fc_field_guesses_free(&guesses);
    fc_parts_free(&parts);
}

static void types_are_guessed_from_every_cell(void **state) {
    /* The options, a column's cells with bars between, and the outcome. */
    static const char *const cases[][3] = {
        {"", "1|2", "int64"},
        {"", "1|NA|", "int64?"},
        {"", "1.5|\\N", "float64?"},
        {"", "true|", "bool?"},
        {"", "x|NA|\"\"", "str"},
        {"", "007|x|", "str?"},
        {"", "|NA", "no value"},
        {"", "1|2|?", "!line 4: column \"x\" is kept as text, because int64 would not hold \"?\""},
        {"null=?", "1|2|?", "int64?"},
        {"null=?", "x|?", "str?"},
        {"", "\"3,7\"", "!--csv decimal="},
        {"decimal=,", "\"3,7\"|1.234", "float64"},
        {"decimal=,", "1.5", "str"},
        {"", "007|caf\351", "!line 3: column \"x\": \"caf\\xe9\" is not UTF-8"},
        {"", "x|\"y\" z", "!line 3: column \"x\": text follows a closing quote"},
        {"", "[1 2]|\"[3, 4]\"", "int64[2]"},
        {"", "[1]|[1. 2.]|[]|", "float64[?]?"},
        {"", "[1]|[[1]]", "str"},
        {"", "[1]|2", "str"},
        {"", "[007]", "str"},
        {"", "[deleted]", "str"},
        {"", "[9007199254740993 0.5]", "str"},
    };
    (void)state;
    fc_client_source source = by_u;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        option_list list;
        fc_buffer file = {0}, got = {0};
        fc_buffer_append_text(&file, "u,x\na,");
        for (const char *at = cases[i][1]; *at; at++)
            fc_buffer_append(&file, *at == '|' ? "\na," : at, *at == '|' ? 3 : 1);
        fc_test_write_file("c.csv", fc_buffer_text(&file));
        source.csv = split_options(cases[i][0], &list);
        describe_guess(&source, &got);
        check_outcome(cases[i][1], fc_buffer_text(&got), cases[i][2]);
        fc_buffer_free(&file);
        fc_buffer_free(&got);
    }
    fc_buffer none = {0};
    fc_test_write_file("c.csv", "u,x\n");
    describe_guess(&by_u, &none);
    assert_int_equal(none.size, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(cells_are_missing_by_their_type),
        folder_test(options_say_what_is_not_guessed),
        folder_test(printed_lists_are_tensors),
        folder_test(a_column_that_is_not_read_may_hold_anything),
        folder_test(rows_of_missing_values_keep_their_place),
        folder_test(saved_state_keeps_missing_values),
        folder_test(parts_may_be_empty),
        folder_test(types_are_guessed_from_every_cell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "text_support.h"

#include "formats/csv/row_reader.h"
#include "formats/field_guess.h"

static const fc_client_source by_user = {.path = "c.csv", .client_column = "user"};
static const char purchases[] = "<item=str,price=float64>*";

static void every_dialect_gives_the_same_clients(void **state) {
    static const char *const files[] = {
        "user,item,price\n07,\"a, \"\"b\"\"\",1.5\n7,é,2\n07,,1234.5\n",
        "\ufeffuser,item,price\r\n07,\"a, \"\"b\"\"\",1.5\r\n,,\r\n\r\n7,é,2\r\n07,,1234.5",
        "price|x|User| ITEM \r1.5||07|a, \"b\"\r 2 ||7|é\r1 234.5||07|\r",
        "Sales;;\n\nuser;item;price\n07;a, \"b\";1,5\n7;é;2\n07;;1.234,5\n",
        "sep=:\nuser:item:price\n07:a, \"b\":+1.5\n7:é:2.\n07::1,234.5\n",
        "user\titem\tprice\n07\ta, \"b\"\t15e-1\t\n7\té\t2\t\n07\t\t1234.5\t\n",
        "user, item, price\n07, \"a, \"\"b\"\"\", 1.5\n7, é, 2\n07, , 1234.5\n",
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(files); i++)
        check_clients(
            by_user, purchases, files[i],
            "07=[{\"item\":\"a, \\\"b\\\"\",\"price\":1.5},{\"item\":\"\",\"price\":1234.5}];"
            "7=[{\"item\":\"é\",\"price\":2.0}];");
}

static void faults_are_named_with_their_line(void **state) {
    static const char *const cases[][2] = {
        {"", "!the file is empty"},
        {"user,item,price\n", ""},
        {"user,item,cost\n",
         "!line 1: no column is called \"price\"; the header has \"user\", \"item\", \"cost\""},
        {"user,item,price,price\n", "!more than one column is called \"price\""},
        {"user,item,price\na,\"x\ny\",1\nb,y,\n",
         "!c.csv: line 4: column \"price\": found an empty cell: the value is missing"},
        {"user,item,price\na,x,1\nb,2\n", "!line 3: the row has 2 cells, but the header has 3"},
        {"user,item,price\na,x,1,5\n", "!line 2: the row has 4 cells"},
        {"user,item,price\na,x,1\nb,x,1,\n", "!line 3: the row has 4 cells"},
        {"user,item,price\na,\"x,1\nb,y,2\n", "!line 2: a quote is never closed"},
        {"user,item,price\na,\"x\"y,1\n", "!line 2: column \"item\": text follows a closing quote"},
        {"user,item,price\n,x,1\n", "!line 2: column \"user\": the client id is empty"},
        {"user,item,price\na,th\351,1\n", "!line 2: column \"item\": \"th\\xe9\" is not UTF-8"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_clients(by_user, purchases, cases[i][0], cases[i][1]);
    check_clients(by_user, "int32", "user\n", "!the job takes int32");
}

static void numbers_are_never_guessed(void **state) {
    /* The type, the separator, one column's cells and the outcome. */
    static const char *const cases[][4] = {
        {"float64", ",", "1.234", "[1.234]"},
        {"float64", ",", "\"1,234\"", "!is ambiguous: it may be 1234 or 1.234"},
        {"float64", ",", "\"1,234\" 2.5", "[1234.0,2.5]"},
        {"float64", ";", "1.234", "!is ambiguous"},
        {"float64", ";", "1,234", "!is ambiguous"},
        {"float64", ";", "1.234 2,5", "[1234.0,2.5]"},
        {"float64", ";", "1,234 0,125", "[1.234,0.125]"},
        {"float64", ";", "1.234 2.5", "[1.234,2.5]"},
        {"float64", ";", "1.5 2,5",
         "!line 3: column \"value\": \"2,5\" needs ',' as the decimal mark"},
        {"float64", ";", "1,23,4", "!expected float64"},
        {"float64", ";", "\u22121'000 -inf nan", "[-1000.0,\"-Infinity\",\"NaN\"]"},
        {"int32", ";", "1.234.567 1.000 3,0", "[1234567,1000,3]"},
        {"int32", ",", "1.5", "!\"1.5\" does not fit int32"},
        {"int32", ",", "nan", "!expected int32"},
        {"bool", ",", "TRUE no 1 0 Y f", "[true,false,true,false,true,false]"},
        {"bool", ",", "2", "!does not fit bool"},
        {"int8[?]", ",", "\"[1,2]\" []", "[[1,2],[]]"},
        {"int8[?]", ",", "[300]", "!line 2: column \"value\": [0]: 300 does not fit"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_buffer file = {0};
        fc_buffer_printf(&file, "user%svalue\n", cases[i][1]);
        for (const char *cell = cases[i][2]; *cell; cell += *cell == ' ') {
            const int size = (int)strcspn(cell, " ");
            fc_buffer_printf(&file, "a%s%.*s\n", cases[i][1], size, cell);
            cell += size;
        }
        char *type = fc_format("%s*", cases[i][0]), *client = fc_format("a=%s;", cases[i][3]);
        check_clients(by_user, type, fc_buffer_text(&file),
                      cases[i][3][0] == '!' ? cases[i][3] : client);
        free(type);
        free(client);
        fc_buffer_free(&file);
    }
}

static void a_column_lends_only_the_mark_that_the_separator_suggests(void **state) {
    static const char *const cases[][2] = {
        {"user,x,y\na,1.250,\"3,7\"\n", "a=[{\"x\":1.25,\"y\":3.7}];"},
        {"user\tx\ty\na\t1.250\t3,7\n", "a=[{\"x\":1.25,\"y\":3.7}];"},
        {"user|x|y\na|1,250|3,7\n", "!\"1,250\" is ambiguous"},
        {"user,x,y\na,\"1,250\",3.7\n", "a=[{\"x\":1250.0,\"y\":3.7}];"},
        {"user;x;y\na;1.250;3,7\n", "a=[{\"x\":1250.0,\"y\":3.7}];"},
        {"user;x;y\na;1.250;3.7\n", "a=[{\"x\":1.25,\"y\":3.7}];"},
        {"user;x;y\na;1,250;3.7\n", "!\"1,250\" is ambiguous"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_clients(by_user, "<x=float64,y=float64>*", cases[i][0], cases[i][1]);
}

static void only_rows_become_clients(void **state) {
    static const char both[] = "a=[{\"item\":\"x\"}];b=[{\"item\":\"y\"}];";
    static const char *const cases[][2] = {
        /* Joined parts. */
        {"user,item\na,x\nuser,item\nuser,item\nb,y\n", both},
        {"\ufeffuser,item\r\na,x\r\n\ufeffuser,item\r\nb,y\r\n", both},
        {"\ufeff\"user\",\"item\"\na,x\n\ufeff\"user\",\"item\"\nb,y\n", both},
        {",user,item\n0,a,x\n,user,item\n0,b,y\n", both},
        {"user,item\na,x\nUser , ITEM\nb,y\n", both},
        {"user,item\nuser,x\n", "user=[{\"item\":\"x\"}];"},
        {"user,item\na,x\nitem,user\ny,b\n", "!line 3: this looks like a header"},
        {"user,item\na,x\n\ufeffa,y\n", "!line 3: a byte order mark"},
        {"May,\nuser,item\na,x\nJune,\nuser,item\n", "!line 5: the header is repeated"},
        /* Quotes. */
        {"user\titem\na\t\"x\nb\ty\"\n", "!line 2: a quote here is closed only on line 3"},
        {"user|item|n\na|\"x|1\n\nb|y|2\nc|z\"|3\n",
         "!line 2: a quote here is closed only on line 5"},
        {"user\titem\tn\na\t\"x\t1\nb\ty\t2\"\n", "!line 2: a quote here"},
        {"user\titem\na\t\"x\ny\"\n", "a=[{\"item\":\"x\\ny\"}];"},
        {"\"user\"\t\"item\"\na\t\"x\nb\ty\"\n", "a=[{\"item\":\"x\\nb\\ty\"}];"},
        {"user,item\na,\"x\nb,y\"\n", "a=[{\"item\":\"x\\nb,y\"}];"},
        /* R's write.table. */
        {"\"user\",\"item\"\n\"7\",\"a\",\"x\"\n\"3\",\"b\",\"y\"\n", both},
        {"user\titem\n1\ta\tx\nuser\titem\n1\tb\ty\n", both},
        {"\"user\"\t\"item\"\t\"z\"\n\"1\"\t\"a\"\t\"x\"\t\"\"\n\"2\"\t\"b\"\t\"y\"\t\"\"\n", both},
        {"user\titem\tz\n1\ta\tx\t\n2\tb\ty\t\n", "!If they begin with R's row names"},
        {"user\titem\nMazda\ta\tx\n", "!if the rows begin with R's row names"},
        {"user,item\n1,2,5\n", "!line 2: the row has 3 cells"},
        /* A spreadsheet's sum. */
        {"user,item,n\na,x,1\nb,y,2\nTotal,,3\n,,\n", "!line 4: the last row looks like the total"},
        {"user;item;n\na;x;1\nSumme;;1\n", "!line 3: the last row looks like the total"},
        {"user,item,n\nTotal,x,1\nb,y,2\n", "Total=[{\"item\":\"x\"}];b=[{\"item\":\"y\"}];"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        check_clients(by_user, "<item=str>*", cases[i][0], cases[i][1]);
    }
}

static void a_late_decimal_comma_undoes_an_assumed_point(void **state) {
    (void)state;
    fc_buffer file = {0};
    fc_buffer_append_text(&file, "user\tvalue\n");
    for (int i = 0; i < 150000; i++)
        fc_buffer_append_text(&file, "a\t1.234\n");
    fc_buffer_append_text(&file, "a\t2,5\n");
    check_clients(by_user, "float64*", fc_buffer_text(&file), "!line 150002");
    fc_buffer_free(&file);
}

static void scattered_rows_keep_their_order_through_the_disk(void **state) {
    enum { CLIENTS = 50, ROWS = 2000 };
    (void)state;
    fc_buffer file = {0}, expected = {0};
    fc_buffer_append_text(&file, "user,n,s\r\n");
    for (int i = 0; i < CLIENTS * ROWS; i++)
        fc_buffer_printf(&file, "%d,%d,\"a\"\"\r\nb\"\r\n", i * 7 % CLIENTS, i);
    for (int client = 0; client < CLIENTS; client++) {
        fc_buffer_printf(&expected, "%d=", client * 7 % CLIENTS);
        for (int row = 0; row < ROWS; row++)
            fc_buffer_printf(&expected, "%c{\"n\":%d,\"s\":\"a\\\"\\r\\nb\"}", row ? ',' : '[',
                             row * CLIENTS + client);
        fc_buffer_append_text(&expected, "];");
    }
    check_clients(by_user, "<n=int32,s=str>*", fc_buffer_text(&file), fc_buffer_text(&expected));
    fc_buffer_append_text(&file, "ragged\r\n");
    check_clients(by_user, "<n=int32,s=str>*", fc_buffer_text(&file), "!line 200002:");
    fc_buffer_free(&file);
    fc_buffer_free(&expected);
}

static void a_table_shows_its_header_and_types(void **state) {
    static const char *const types[] = {"int64", "str", "float64", "bool", "int64?"};
    (void)state;
    fc_error err;
    fc_test_write_file("t.csv", "Stock, May;;;;\nid;zip; Unit Price ;sold;note\n"
                                "1;01234;2;true;\n\n-2;99999;2,5;FALSE;3\n");
    fc_buffer guesses = {0};
    assert_ok(fc_csv_fields_guess(&(fc_client_source){.path = "t.csv"}, &guesses, &err));
    const fc_field_guess *fields = FC_ITEMS(fc_field_guess, &guesses);
    assert_int_equal(FC_ITEM_COUNT(fc_field_guess, &guesses), FC_COUNT_OF(types));
    assert_string_equal(fields[2].name, "Unit Price");
    for (size_t i = 0; i < FC_COUNT_OF(types); i++)
        assert_string_equal(fc_type_compact(fields[i].type), types[i]);
    fc_field_guesses_free(&guesses);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_dialect_gives_the_same_clients),
        folder_test(faults_are_named_with_their_line),
        folder_test(numbers_are_never_guessed),
        folder_test(a_column_lends_only_the_mark_that_the_separator_suggests),
        folder_test(only_rows_become_clients),
        folder_test(a_late_decimal_comma_undoes_an_assumed_point),
        folder_test(scattered_rows_keep_their_order_through_the_disk),
        folder_test(a_table_shows_its_header_and_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

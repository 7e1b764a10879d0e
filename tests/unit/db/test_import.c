#include "support/support.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/random.h"
#include "db/import.h"
#include "db/inspect.h"

#include <glob.h>
#include <sqlite3.h>

#define FIXTURES FC_SOURCE_DIR "/tests/fixtures/binary/"

static int add_row(void *out, int count, char **cells, char **names) {
    (void)names;
    for (int i = 0; i < count; i++)
        fc_buffer_printf(out, "%s%c", cells[i] ? cells[i] : "(null)", i + 1 < count ? ',' : ';');
    return 0;
}

static void assert_sql(const char *sql, const char *wanted) {
    sqlite3 *db;
    fc_buffer rows = {0};
    assert_int_equal(sqlite3_open("s.db", &db), SQLITE_OK);
    if (sqlite3_exec(db, sql, add_row, &rows, NULL) != SQLITE_OK)
        fail_with("%s: %s", sql, sqlite3_errmsg(db));
    sqlite3_close(db);
    assert_string_equal(fc_buffer_text(&rows), wanted);
    fc_buffer_free(&rows);
}

static size_t count_files(const char *pattern) {
    glob_t found;
    const size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

/* Imports into the table t of s.db. `content` and `type` may be NULL. */
static fc_status try_import(fc_import import, const char *content, const char *type,
                            fc_error *err) {
    fc_type *parsed = NULL;
    if (type) assert_int_equal(fc_type_parse(type, &parsed, err), FC_OK);
    if (content) fc_test_write_file(import.source.path, content);
    import.type = parsed;
    import.db_path = "s.db";
    if (!import.table) import.table = "t";
    fc_import_report report;
    fc_status status = fc_db_import(&import, &report, err);
    fc_type_free(report.type);
    fc_type_free(parsed);
    return status;
}

static void rows_follow_the_sql_rule(void **state) {
    static const struct {
        const char *path, *content, *key_column, *type;
        const char *stored_type, *columns, *rows;
    } cases[] = {
        {"a.csv", "name,n,x\nada,1,2\n,3,0.5\n", NULL, NULL, "<name=str?,n=int64,x=float64>;",
         "key, quote(name), n, x", "0,'ada',1,2.0;1,NULL,3,0.5;"},
        {"a.csv", "\xEF\xBB\xBFID;Value\r\n9;a\r\n\r\n2147483647;b\r\n", "id", NULL, "str;",
         "id, value", "9,a;2147483647,b;"},
        {"a.csv", "k,d0,d1\n5,1,2\n", "k", "int16[2]", "int16[2];", "k, hex(value)", "5,01000200;"},
        {"a.csv", "k,price\n5,1\n", "k", "float32", "float32;", "k, value", "5,1.0;"},
        {"a.csv", "k,x,y\n5,1,2\n", "k", "<k=int32,x=bool>", "<k=int32,x=bool>;", "k_, k, x",
         "5,5,1;"},
        {"a.jsonl", "{\"k\":4,\"v\":[1,2],\"x\":1}\n\n{\"x\":-0.0,\"v\":[],\"k\":0}", "k", NULL,
         "<v=int64[?],x=float64>;", "k, typeof(v), length(v), atan2(x, -1) < 0",
         "0,blob,0,1;4,blob,16,0;"},
        {"a.jsonl", "[1,0.5]\n[2,\"NaN\"]\n", NULL, NULL, "float64[2];", "key, length(value)",
         "0,16;1,16;"},
        {"a.jsonl", "[1,2]\n{\"value\":[3,4]}\n", NULL, "uint8[2]", "uint8[2];", "hex(value)",
         "0102;0304;"},
        {"a.jsonl", "[1,\"a\"]\n", NULL, "<int32,str>", "<int32,str>;", "_0, _1", "1,a;"},
        {"a.jsonl", "{\"k\":4,\"x\":1}\n", "k", "<k=uint8>", "<k=uint8>;", "*", "4,4;"},
        {"a.csv", "k,x\n9223372036854775807,1\n-2,2\n-1,3\n-9223372036854775808,4\n", "k", NULL,
         "<x=int64>;", "k, x", "-9223372036854775808,4;-2,2;-1,3;9223372036854775807,1;"},
        {"a.csv", "k,x\n-3,1\n-2,2\n1,3\n", "k", NULL, "<x=int64>;", "k", "-3;-2;1;"},
        {"a.csv", "k,x\n", "k", "int8", "int8;", "count(*)", "0;"},
        {"a.csv", "k,x\n2.0,1\n", "k", NULL, "<x=int64>;", "quote(k)", "2;"},
        {"a.csv", "k,x\n007,1\n7,2\n", "k", "<x=int8>", "<x=int8>;", "quote(k), x",
         "'007',1;'7',2;"},
        {"a.jsonl", "{\"k\":\"a\"}", "k", "<k=str>", "<k=str>;", "*", "a,a;"},
        {"a.csv", "k,n,s,none,x\na,NA,,,1.5\nb,2,\"\",,NaN\n", "k", "<n=int8?,s=str?,x=float32?>",
         "<n=int8?,s=str?,x=float32?>;", "quote(n), quote(s), quote(x)",
         "NULL,NULL,1.5;2,'',NULL;"},
        {"a.csv", "k,n,none,x\na,NA,,1.5\nb,2,,NaN\n", "k", NULL,
         "<n=int64?,none=str?,x=float64?>;", "quote(n), quote(none), quote(x)",
         "NULL,NULL,1.5;2,NULL,NULL;"},
        {"a.jsonl", "{\"v\":[1]}\n{\"v\":null,\"y\":2}", NULL, NULL, "<v=int64[1]?,y=int64?>;",
         "typeof(v), quote(y)", "blob,NULL;null,2;"},
        {"a.jsonl", "{\"tags\":[\"a\",\"\\\"\"]}\n{\"tags\":[]}\n{\"tags\":null}", NULL, NULL,
         "<tags=str[?]?>;", "quote(tags)", "'[\"a\",\"\\\"\"]';'[]';NULL;"},
        {FIXTURES "lone.safetensors", NULL, NULL, NULL, "float32[3];", "key, hex(value)",
         "0,0000803F0000004000004040;1,000080400000A0400000C040;"},
        {FIXTURES "v3-fortran.npy", NULL, NULL, "int8[3,2]", "int8[3,2];", "key, hex(value)",
         "0,000102030405;1,060708090A0B;"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        const fc_import import = {
            .source.path = cases[i].path, .key_column = cases[i].key_column, .replace = true};
        assert_ok(try_import(import, cases[i].content, cases[i].type, &err));
        char *query = fc_format("SELECT %s FROM t", cases[i].columns);
        assert_sql(query, cases[i].rows);
        assert_sql("SELECT type FROM fedcast_tables", cases[i].stored_type);
        free(query);
    }
}

static void a_failure_names_its_line_and_leaves_nothing(void **state) {
    static const struct {
        const char *path, *content, *key_column, *type, *message;
    } cases[] = {
        {"a.csv", "k,x\n1,1\n2,1\n1,1\n", "k", NULL, "a.csv: line 4: key 1 is repeated"},
        {"a.csv", "k,x\nb,1\nB,1\nb,1\n", "k", NULL, "line 4: key \"b\" is repeated"},
        {"a.csv", "k,x\nb,1\n,1\n", "k", NULL, "line 3: the row has no key"},
        {"a.csv", "k,x\n1,1\n,1\n", "k", NULL, "line 3: the row has no key"},
        {"a.csv", "k,x\n1.5,1\n1.5,2\n", "k", NULL, "line 3"},
        {"a.csv", "k\n1\n", "k", NULL, "no column of values"},
        {"a.csv", "a,b\n1,2\n", NULL, "int32[3]", "one for each element, but there are 2"},
        {"a.jsonl", "{\"k\":1,\"x\":1}\n\n{\"k\":1,\"x\":2}", "k", NULL,
         "a.jsonl: line 3: key 1 is repeated"},
        {"a.jsonl", "{\"x\":\"NaN\"}", NULL, "<x=float32>", "column \"x\": SQLite cannot hold NaN"},
        {"a.jsonl", "9223372036854775808", NULL, "uint64", "cannot hold 9223372036854775808"},
        {"a.jsonl", "{\"x\":[\"a\\u0000\"]}", NULL, NULL, "a NUL inside a tensor"},
        {"a.jsonl", "{\"x\":{\"y\":1}}", NULL, NULL, "a cell holds a real number"},
        {"a.jsonl", "[[1]]", NULL, "int32[?,?]", "would not tell the shape"},
        {"a.jsonl", "", NULL, NULL, "pass --type"},
        {FIXTURES "model.safetensors", NULL, NULL, NULL, "name the tensor to read"},
        {FIXTURES "scalar.npy", NULL, NULL, NULL, "holds no rows"},
        {FIXTURES "v1.npy", NULL, NULL, "float32[6]", "[3,2]"},
        {FIXTURES "v1.npy", NULL, "k", NULL, "its keys are row numbers"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        const fc_import import = {.source.path = cases[i].path, .key_column = cases[i].key_column};
        assert_fails(try_import(import, cases[i].content, cases[i].type, &err), FC_ERR_INPUT,
                     cases[i].message);
        assert_int_equal(count_files("s.db*"), 0);
    }
}

/* Imports with row numbers as keys. `expected` is the table's rows, or "!" and words of a refusal.
 */
static void check_import(const char *path, const char *content, const char *type,
                         const char *expected) {
    fc_error err;
    const fc_status status =
        try_import((fc_import){.source.path = path, .replace = true}, content, type, &err);
    if (expected[0] == '!')
        assert_fails(status, FC_ERR_INPUT, expected + 1);
    else if (status != FC_OK)
        fail_with("%.200s: %s", content, err.message);
    else
        assert_sql("SELECT * FROM t", expected);
}

static void no_row_is_lost_where_position_is_the_key(void **state) {
    static const char *const cases[][4] = {
        {"a.csv", "5.0e-01,1.5e+00\n2.5e+00,3.5e+00\n", "float32[2]", "!no header"},
        {"a.csv", "5.0e-01 1.5e+00\n2.5e+00 3.5e+00\n", NULL, "!no header"},
        {"a.csv", "0,1\n2,3\n", "int8[2]", "!no header"},
        {"a.csv", "7\n8\n", "int8", "!no header"},
        {"a.csv", "the,5\nof,3\n", NULL, "!no header"},
        {"a.csv", "the\nword\nof\n", "<word=str>", "!line 2: this may be the header"},
        {"a.csv", "0,1\n0.5,1.5\n", NULL, "0,0.5,1.5;"},
        {"a.csv", ",0\n0,7\n,0\n0,8\n", NULL, "0,7;1,8;"},
        {"a.csv", "land,2019,2020\nx,1,2\n", NULL, "0,x,1,2;"},
        {"a.csv", "c\n \n\t\n\"\"\na;b\n\n\n", NULL, "0, ;1,\t;2,;3,a;b;"},
        {"a.tsv", "c\n,\na,b\n", NULL, "0,,;1,a,b;"},
        {"a.csv", "c\r\r\nx\r\r\ny\r\r\n", NULL, "0,x;1,y;"},
        {"a.csv", "c\nx\n,\ny\n", NULL, "!line 3: the row has 2 cells"},
        {"a.csv", "c\nx\n\ny\n", NULL, "!line 3: the row is empty"},
        {"a.csv", "c\n!\n\"\n#\n$\n##\"\n", NULL, "!line 3: a quote here"},
        {"a.csv", "word\nx\nword\n", NULL, "!line 3: this may be a row"},
        {"a.csv", "Word\nx\nword\n", NULL, "0,x;1,word;"},
        {"a.csv", "a,b\nx,y\n,\n\nz,w\n", NULL, "0,x,y;1,,;2,z,w;"},
        {"a.csv", "a,b\nx,y\n,\n", NULL, "!line 3: the last row is empty"},
        {"a.csv", "a,b\nx,1\n,\nz,2\n", NULL, "!line 3: the row is empty"},
        {"a.csv", "a,b\nx,1\n,\n", NULL, "0,x,1;"},
        {"a.csv", "a,b,\nx,y\nz,w\nu,v\n", NULL, "0,x,y;1,z,w;2,u,v;"},
        {"a.csv", "Sales,May\na,b\nx,1\ny,2\n", NULL, "!line 1 may be a title"},
        {"a.tsv", "\"a\"\n\"1\"\t\"x\"\n\"2\"\t\"y\"\n", NULL, "0,x;1,y;"},
        {"a.csv", ",n\ncat,1\ndog,2\n", NULL, "0,cat,1;1,dog,2;"},
        {"a.jsonl", "1\n\n2\n", NULL, "!line 2: the line is empty"},
        {"a.jsonl", "1\nnull\n2\n", NULL, "0,1;1,(null);2,2;"},
        {"a.jsonl", "1\nnull\n2\n", "int8", "!line 2"},
        {"a.csv", "n\n1\nNA\n \n2\n", NULL, "0,1;1,(null);2,(null);3,2;"},
        {"a.jsonl", "\ufeff1\n\ufeff2\n\n", NULL, "0,1;1,2;"},
        {"a.jsonl", "{\"x\":1}\n{\"x\":2,\"y\":NaN}\n", NULL, "0,1,(null);1,2,(null);"},
        {"a.jsonl", "0.5\n9007199254740993\n", NULL, "!line 2: \"value\" has an integer"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_import(cases[i][0], cases[i][1], cases[i][2], cases[i][3]);
}

static void a_guess_is_the_type_that_changes_no_cell(void **state) {
    static const char *const cases[][2] = {
        {"1\n-20", "int64;"},
        {"+3\n-2", "int64;"},
        {"1.250\n3", "float64;"},
        {"1e-05\ninf", "float64;"},
        {"1.000000000000000056e-01\n0.30000000000000004", "float64;"},
        {"\"1,234.5\"\n\"1,000\"", "float64;"},
        {"TRUE\nfalse", "bool;"},
        {"NO\nNO", "str;"},
        {"Nan\nInf", "str;"},
        {"+49 170 123\n1.5", "str;"},
        {"+49170123", "str;"},
        {"170 123 456", "str;"},
        {"1\n-007", "str;"},
        {"12E3", "str;"},
        {"\"3,7\"\n4", "str;"},
        {"192.168.100.200", "str;"},
        {"9223372036854775808", "str;"},
        {"9007199254740993\n0.5", "str;"},
        {"0.12345678901234567890123", "str;"},
        {"1e-400", "str;"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        char *content = fc_format("value\n%s\n", cases[i][0]);
        assert_ok(
            try_import((fc_import){.source.path = "a.csv", .replace = true}, content, NULL, &err));
        assert_sql("SELECT type FROM fedcast_tables", cases[i][1]);
        free(content);
    }
}

/* Each cell is spelled as SQLite prints it, so the table must give back the file's own text. */
static void every_cell_comes_back_under_its_row_number(void **state) {
    static const char *const cells[] = {
        "0",          "17",          "-3",          "9007199254740993",
        "007",        "+49 170 123", "+4930123456", "NO",
        "on",         "1-2",         " x",          "x\t",
        "2024-01-31", "12E3",        "3,7",         "1 234",
        "a;b",        "\"",          "x\ny",        "18446744073709551616"};
    enum { PLAIN_CELLS = 4, ROWS_PAST_A_MIB = 200000 };
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        fc_random random = {seed};
        const bool has_two_columns = seed % 2;
        const char *odd = cells[fc_random_below(&random, FC_COUNT_OF(cells))];
        const size_t plain_rows = seed < 2 ? ROWS_PAST_A_MIB : fc_random_below(&random, 4);
        const size_t rows = plain_rows + 1 + fc_random_below(&random, 6);
        fc_buffer file = {0}, expected = {0};
        fc_buffer_append_text(&file, has_two_columns ? "c,n\n" : "c\n");
        for (size_t row = 0; row < rows; row++) {
            const bool is_odd = row >= plain_rows && fc_random_below(&random, 2);
            const char *cell = is_odd ? odd : cells[fc_random_below(&random, PLAIN_CELLS)];
            const char *quote = strpbrk(cell, ",\"\n") ? "\"" : "";
            fc_buffer_printf(&file, "%s%s%s%s%s\n", quote, cell, *cell == '"' ? "\"" : "", quote,
                             has_two_columns ? ",5" : "");
            fc_buffer_printf(&expected, "%zu,%s%s;", row, cell, has_two_columns ? ",5" : "");
        }
        check_import("a.csv", fc_buffer_text(&file), NULL, fc_buffer_text(&expected));
        fc_buffer_free(&file);
        fc_buffer_free(&expected);
    }
}

static void a_matrix_is_read_in_batches(void **state) {
    (void)state;
    fc_error err;
    fc_buffer file = {0};
    static const char header[] =
        "{\"m\":{\"dtype\":\"U8\",\"shape\":[250,10000],\"data_offsets\":[0,2500000]}}";
    *FC_PUSH(uint64_t, &file) = strlen(header);
    fc_buffer_append_text(&file, header);
    for (int row = 0; row < 250; row++)
        memset(fc_buffer_extend(&file, 10000), row, 10000);
    fc_test_write_bytes("m.safetensors", fc_buffer_bytes(&file));
    fc_buffer_free(&file);
    assert_ok(try_import((fc_import){.source.path = "m.safetensors"}, NULL, NULL, &err));
    assert_sql("SELECT count(*) FROM t WHERE hex(substr(value, 10000)) = printf('%02X', key)",
               "250;");
}

static void an_existing_database_loses_nothing(void **state) {
    (void)state;
    fc_error err;
    assert_sql("PRAGMA journal_mode = WAL; CREATE TABLE mine (x); INSERT INTO mine VALUES (5)",
               "wal;");
    assert_ok(
        try_import((fc_import){.source.path = "a.jsonl", .table = "it's \"x\""}, "1", NULL, &err));
    assert_sql(
        "PRAGMA journal_mode; PRAGMA integrity_check; SELECT * FROM mine, \"it's \"\"x\"\"\"",
        "delete;ok;5,0,1;");

    uint64_t before, after;
    assert_ok(fc_digest_file("s.db", &before, &err));
    assert_fails(
        try_import((fc_import){.source.path = "a.jsonl", .table = "MINE"}, "1", NULL, &err),
        FC_ERR_INPUT, "already has a table \"MINE\"");
    assert_fails(try_import((fc_import){.source.path = "a.jsonl", .table = "mine", .replace = true},
                            "1\nx", NULL, &err),
                 FC_ERR_INPUT, "line 2");
    assert_ok(fc_digest_file("s.db", &after, &err));
    assert_int_equal(before, after);

    fc_test_write_file("s.db", "notes that matter, and are no database");
    assert_fails(try_import((fc_import){.source.path = "a.jsonl"}, "1", NULL, &err), FC_ERR_INPUT,
                 "not a database");
    assert_int_equal(count_files("s.db*"), 1);
}

static bool write_meanwhile(void *context) {
    (void)context;
    if (count_files("s.db.*") > 0) assert_sql("CREATE TABLE IF NOT EXISTS theirs (x)", "");
    return true;
}

static void another_writer_is_not_overwritten(void **state) {
    (void)state;
    fc_error err;
    assert_fails(
        try_import((fc_import){.source.path = "a.jsonl", .source.pulse = {write_meanwhile, NULL}},
                   "1", NULL, &err),
        FC_ERR_INPUT, "was changed during the import");
    assert_sql("SELECT name FROM sqlite_schema", "theirs;");

    sqlite3 *other;
    assert_int_equal(sqlite3_open("s.db", &other), SQLITE_OK);
    sqlite3_exec(other, "PRAGMA journal_mode = WAL; INSERT INTO theirs VALUES (1)", NULL, NULL,
                 NULL);
    assert_fails(try_import((fc_import){.source.path = "a.jsonl"}, "1", NULL, &err), FC_ERR_INPUT,
                 "is in use");
    sqlite3_close(other);
}

static void tables_made_by_hand_are_described(void **state) {
    (void)state;
    fc_error err;
    fc_db_tables tables;
    assert_sql("CREATE TABLE a (x NUMERIC, id INTEGER PRIMARY KEY, s TEXT, b BLOB);"
               "INSERT INTO a VALUES (1, 4, NULL, x'00'), (1.5, 9, 's', NULL);"
               "CREATE TABLE b (i INTEGER, j INTEGER, PRIMARY KEY (i, j))",
               "");
    assert_ok(fc_db_inspect("s.db", true, &tables, &err));
    assert_int_equal(tables.count, 2);
    const fc_db_table *a = &tables.items[0], *b = &tables.items[1];
    assert_string_equal(fc_type_compact(a->type), "<x=float64,s=str?,b=uint8[?]?>");
    assert_string_equal(a->key_column, "id");
    assert_true(a->guessed && a->rows == 2 && a->min_key == 4 && a->max_key == 9);
    assert_true(!b->key_column && !b->type && b->rows == 0);
    fc_db_tables_free(&tables);

    assert_ok(try_import((fc_import){.source.path = "a.jsonl"}, "1", NULL, &err));
    assert_sql("UPDATE fedcast_tables SET format = 3", "");
    assert_fails(fc_db_inspect("s.db", true, &tables, &err), FC_ERR_INPUT, "has format 3");
    fc_db_tables_free(&tables);
}

static void a_guessed_type_rounds_no_integer(void **state) {
    (void)state;
    fc_error err;
    fc_db_tables tables;
    assert_sql("CREATE TABLE a (id INTEGER PRIMARY KEY, value);"
               "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 2000) "
               "INSERT INTO a SELECT n, 0.5 FROM c;"
               "CREATE TABLE b (id INTEGER PRIMARY KEY, value); INSERT INTO b SELECT * FROM a;"
               "INSERT INTO a VALUES (3000, 9007199254740992);"
               "INSERT INTO b VALUES (3000, 9007199254740993)",
               "");
    assert_ok(fc_db_inspect("s.db", false, &tables, &err));
    assert_string_equal(fc_type_compact(tables.items[0].type), "float64");
    assert_null(tables.items[1].type);
    fc_db_tables_free(&tables);
}

static void a_descriptor_is_no_database(void **state) {
    (void)state;
    fc_error err;
    fc_test_write_file("a.jsonl", "1");
    FILE *file = fopen("s.db", "w+e");
    char *path = fc_format("/dev/fd/%d", fileno(file));
    const fc_import import = {.source.path = "a.jsonl", .db_path = path, .table = "t"};
    fc_import_report report;
    assert_fails(fc_db_import(&import, &report, &err), FC_ERR_INPUT, "must be a regular file");
    fc_type_free(report.type);
    free(path);
    fclose(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(rows_follow_the_sql_rule),
        folder_test(a_guessed_type_rounds_no_integer),
        folder_test(a_descriptor_is_no_database),
        folder_test(a_failure_names_its_line_and_leaves_nothing),
        folder_test(no_row_is_lost_where_position_is_the_key),
        folder_test(a_guess_is_the_type_that_changes_no_cell),
        folder_test(every_cell_comes_back_under_its_row_number),
        folder_test(a_matrix_is_read_in_batches),
        folder_test(an_existing_database_loses_nothing),
        folder_test(another_writer_is_not_overwritten),
        folder_test(tables_made_by_hand_are_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/support.h"

#include "base/digest.h"
#include "base/file.h"
#include "db/import.h"
#include "db/inspect.h"

#include <glob.h>
#include <sqlite3.h>

#define FIXTURES FC_SOURCE_DIR "/tests/fixtures/binary/"

static int add_row(void *out, int count, char **cells, char **names) {
    (void)names;
    for (int i = 0; i < count; i++)
        fc_buffer_printf(out, "%s%c", cells[i], i + 1 < count ? ',' : ';');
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
    if (content) fc_test_write_file(import.path, content);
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
        {"a.csv", "name,n,x\nada,1,2\n,3,0.5\n", NULL, NULL, "<name=str,n=int64,x=float64>;",
         "key, quote(name), n, x", "0,'ada',1,2.0;1,'',3,0.5;"},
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
        {FIXTURES "lone.safetensors", NULL, NULL, NULL, "float32[3];", "key, hex(value)",
         "0,0000803F0000004000004040;1,000080400000A0400000C040;"},
        {FIXTURES "v3-fortran.npy", NULL, NULL, "int8[3,2]", "int8[3,2];", "key, hex(value)",
         "0,000102030405;1,060708090A0B;"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        const fc_import import = {
            .path = cases[i].path, .key_column = cases[i].key_column, .replace = true};
        assert_ok(try_import(import, cases[i].content, cases[i].type, &err));
        char *query = fc_format("SELECT %s FROM t", cases[i].columns);
        assert_sql(query, cases[i].rows);
        assert_sql("SELECT type FROM fedcast_tables WHERE format = 1", cases[i].stored_type);
        free(query);
    }
}

static void a_failure_names_its_line_and_leaves_nothing(void **state) {
    static const struct {
        const char *path, *content, *key_column, *type, *message;
    } cases[] = {
        {"a.csv", "k,x\n1,1\n2,1\n1,1\n", "k", NULL, "a.csv: line 4: key 1 is repeated"},
        {"a.csv", "k,x\n-1,1\n", "k", NULL, "line 2: key -1 is not in [0, 2147483647]"},
        {"a.csv", "k,x\n2147483648,1\n", "k", NULL, "key 2147483648 is not in"},
        {"a.csv", "k,x\nseven,1\n", "k", NULL, "line 2"},
        {"a.csv", "k\n1\n", "k", NULL, "no column of values"},
        {"a.csv", "a,b\n1,2\n", NULL, "int32[3]", "one for each element, but there are 2"},
        {"a.jsonl", "{\"k\":1,\"x\":1}\n\n{\"k\":1,\"x\":2}", "k", NULL,
         "a.jsonl: line 3: key 1 is repeated"},
        {"a.jsonl", "{\"x\":\"NaN\"}", NULL, "<x=float32>", "column \"x\": SQLite cannot hold NaN"},
        {"a.jsonl", "9223372036854775808", NULL, "uint64", "cannot hold 9223372036854775808"},
        {"a.jsonl", "{\"x\":{\"y\":1}}", NULL, NULL, "\"x\" holds an object"},
        {"a.jsonl", "{\"k\":\"a\"}", "k", "<k=str>", "must be an integer, not str"},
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
        const fc_import import = {.path = cases[i].path, .key_column = cases[i].key_column};
        assert_fails(try_import(import, cases[i].content, cases[i].type, &err), FC_ERR_INPUT,
                     cases[i].message);
        assert_int_equal(count_files("s.db*"), 0);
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
    assert_ok(try_import((fc_import){.path = "m.safetensors"}, NULL, NULL, &err));
    assert_sql("SELECT count(*) FROM t WHERE hex(substr(value, 10000)) = printf('%02X', key)",
               "250;");
}

static void an_existing_database_loses_nothing(void **state) {
    (void)state;
    fc_error err;
    assert_sql("PRAGMA journal_mode = WAL; CREATE TABLE mine (x); INSERT INTO mine VALUES (5)",
               "wal;");
    assert_ok(try_import((fc_import){.path = "a.jsonl", .table = "it's \"x\""}, "1", NULL, &err));
    assert_sql(
        "PRAGMA journal_mode; PRAGMA integrity_check; SELECT * FROM mine, \"it's \"\"x\"\"\"",
        "delete;ok;5,0,1;");

    uint64_t before, after;
    assert_ok(fc_digest_file("s.db", &before, &err));
    assert_fails(try_import((fc_import){.path = "a.jsonl", .table = "MINE"}, "1", NULL, &err),
                 FC_ERR_INPUT, "already has a table \"MINE\"");
    assert_fails(try_import((fc_import){.path = "a.jsonl", .table = "mine", .replace = true},
                            "1\nx", NULL, &err),
                 FC_ERR_INPUT, "line 2");
    assert_ok(fc_digest_file("s.db", &after, &err));
    assert_int_equal(before, after);

    fc_test_write_file("s.db", "notes that matter, and are no database");
    assert_fails(try_import((fc_import){.path = "a.jsonl"}, "1", NULL, &err), FC_ERR_INPUT,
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
    assert_fails(try_import((fc_import){.path = "a.jsonl", .pulse = {write_meanwhile, NULL}}, "1",
                            NULL, &err),
                 FC_ERR_INPUT, "was changed during the import");
    assert_sql("SELECT name FROM sqlite_schema", "theirs;");

    sqlite3 *other;
    assert_int_equal(sqlite3_open("s.db", &other), SQLITE_OK);
    sqlite3_exec(other, "PRAGMA journal_mode = WAL; INSERT INTO theirs VALUES (1)", NULL, NULL,
                 NULL);
    assert_fails(try_import((fc_import){.path = "a.jsonl"}, "1", NULL, &err), FC_ERR_INPUT,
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
    assert_string_equal(fc_type_compact(a->type), "<x=float64,s=str,b=uint8[?]>");
    assert_string_equal(a->key_column, "id");
    assert_true(a->guessed && a->rows == 2 && a->min_key == 4 && a->max_key == 9);
    assert_true(!b->key_column && !b->type && b->rows == 0);
    fc_db_tables_free(&tables);

    assert_ok(try_import((fc_import){.path = "a.jsonl"}, "1", NULL, &err));
    assert_sql("UPDATE fedcast_tables SET format = 2", "");
    assert_fails(fc_db_inspect("s.db", true, &tables, &err), FC_ERR_INPUT, "has format 2");
    fc_db_tables_free(&tables);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(rows_follow_the_sql_rule),
        folder_test(a_failure_names_its_line_and_leaves_nothing),
        folder_test(a_matrix_is_read_in_batches),
        folder_test(an_existing_database_loses_nothing),
        folder_test(another_writer_is_not_overwritten),
        folder_test(tables_made_by_hand_are_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

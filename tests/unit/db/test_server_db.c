#include "support/support.h"

#include "base/file.h"
#include "db/server_db.h"
#include "formats/json/value.h"
#include "values/key.h"

#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAMES "CREATE TABLE t(id INTEGER PRIMARY KEY, name); INSERT INTO t VALUES (0,'a'), (2,'c');"

static sqlite3 *start_writing(const char *path, const char *sql) {
    sqlite3 *writer;
    assert_int_equal(sqlite3_open(path, &writer), SQLITE_OK);
    if (sqlite3_exec(writer, sql, NULL, NULL, NULL) != SQLITE_OK)
        fail_with("%s: %s", sql, sqlite3_errmsg(writer));
    return writer;
}

static void write_db(const char *path, const char *sql) {
    sqlite3_close(start_writing(path, sql));
}

typedef struct fixture {
    fc_server_db *db;
    fc_select_spec spec;
    fc_lookup *lookup;
    fc_column *values;
    fc_buffer text;
} fixture;

/* `source` is a query if it has a space, and otherwise a table. */
static fc_status set_up(fixture *f, const char *path, const char *type_text, const char *source,
                        fc_error *error) {
    fc_error err;
    fc_type *type;
    *f = (fixture){0};
    assert_ok(fc_server_db_open(path, &f->db, &err));
    assert_ok(fc_type_parse(type_text, &type, &err));
    f->values = fc_column_new(type);
    const bool is_query = strchr(source, ' ');
    fc_type_free(type);
    f->spec = (fc_select_spec){.key_dtype = FC_INT32, .slice_type = f->values->type};
    *(is_query ? &f->spec.lookup_query : &f->spec.lookup_table) = fc_strdup(source);
    return fc_lookup_open(f->db, &f->spec, &f->lookup, error);
}

static void tear_down(fixture *f) {
    fc_lookup_close(f->lookup);
    free(f->spec.lookup_query);
    free(f->spec.lookup_table);
    fc_server_db_close(f->db);
    fc_column_free(f->values);
    fc_buffer_free(&f->text);
}

/* Describes the answers for the keys 0, 1 and 2 in f->text. */
static fc_status fetch(fixture *f, fc_pulse pulse, fc_error *err) {
    fc_column *keys = fc_key_column_new(FC_INT32);
    for (int32_t key = 0; key < 3; key++)
        fc_key_add(keys, (fc_bytes){(const uint8_t *)&key, sizeof key});
    fc_failures failures = {0};
    fc_column_truncate(f->values, 0);
    const fc_status status = fc_lookup_fetch(f->lookup, keys, pulse, f->values, &failures, err);
    fc_column_free(keys);
    assert_int_equal(f->values->rows + failures.count, status == FC_OK ? 3 : 0);
    f->text.size = 0;
    for (size_t i = 0, failure = 0; status == FC_OK && i < 3; i++) {
        if (failure < failures.count && fc_failures_position(&failures, failure) == i)
            fc_buffer_append_text(&f->text, fc_failures_cause(&failures, failure++));
        else
            fc_json_write_value(f->values, i - failure, &f->text);
        fc_buffer_append_text(&f->text, ";");
    }
    fc_failures_free(&failures);
    return status;
}

static void each_key_gets_its_row_or_a_cause(void **state) {
    static const struct {
        const char *type, *source, *answers;
    } cases[] = {
        {"str", "t", "\"a\";key 1: found no row, expected exactly one;\"c\";"},
        {"str", "SELECT name FROM t WHERE id >= :key",
         "key 0: found more than one row, expected exactly one;\"c\";\"c\";"},
        {"str[?]?", "SELECT iif(:key, json_group_array(name), NULL) FROM t WHERE id <= :key",
         "null;[\"a\"];[\"a\",\"c\"];"},
        {"int8[2]", "w\"x",
         "[1,2];key 1: column \"Value\": a BLOB of 1 bytes does not fit int8[2];"
         "key 2: column \"Value\": the text \"ab\" does not fit int8[2];"},
        {"<n=int8,value=int8[?]>", "w\"x",
         "{\"n\":5,\"value\":[1,2]};key 1: column \"n\": NULL does not fit int8; "
         "declare it as int8? to allow that;"
         "key 2: column \"Value\": the text \"ab\" does not fit int8[?];"},
    };
    (void)state;
    write_db("odd %41?#.db",
             NAMES "CREATE TABLE 'w\"x'(Value, k BIGINT PRIMARY KEY, n) WITHOUT ROWID;"
                   "INSERT INTO 'w\"x' VALUES (x'0102',0,5), (x'01',1,NULL), ('ab',2,7)");
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fixture f;
        fc_error err;
        assert_ok(set_up(&f, "odd %41?#.db", cases[i].type, cases[i].source, &err));
        assert_ok(fetch(&f, (fc_pulse){0}, &err));
        assert_string_equal(fc_buffer_text(&f.text), cases[i].answers);
        tear_down(&f);
    }
}

static void a_lookup_that_cannot_work_is_refused(void **state) {
    static const char *const cases[][3] = {
        {"str", "nowhere", "table \"nowhere\": there is no such table"},
        {"str", "keyless", "no integer primary key"},
        {"str", "worded", "no integer primary key"},
        {"str", "paired", "no integer primary key"},
        {"str", "wide", "needs a column named \"value\""},
        {"<age=int32>", "t", "no such column: age"},
        {"str*", "t", "cannot be str*"},
        {"str", "SELECT name FROM t", "must use :key"},
        {"str", "SELECT name FROM t WHERE id = ?", "must use :key"},
        {"str", "DELETE FROM t WHERE id = :key RETURNING name", "read-only SELECT"},
        {"str", "SELECT sql FROM sqlite_master WHERE rowid = :key", "may not read"},
        {"int64", "SELECT n + :key FROM dice", "\"random\" is not allowed"},
    };
    (void)state;
    write_db("a.db", NAMES "CREATE TABLE keyless(id INTEGER, v);"
                           "CREATE TABLE worded(id TEXT PRIMARY KEY, v);"
                           "CREATE TABLE paired(a INT, b INT, v, PRIMARY KEY(a, b));"
                           "CREATE TABLE wide(id INTEGER PRIMARY KEY, a, b);"
                           "CREATE VIEW dice AS SELECT random() AS n");
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fixture f;
        fc_error err;
        assert_fails(set_up(&f, "a.db", cases[i][0], cases[i][1], &err), FC_ERR_INPUT, cases[i][2]);
        tear_down(&f);
    }
}

static void max_key_is_the_largest_stored_key(void **state) {
    static const struct {
        const char *change;
        int32_t max_key;
    } cases[] = {
        {NAMES, 2}, {"INSERT INTO t VALUES (1 << 40, 'z')", INT32_MAX}, {"DELETE FROM t", -1}};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fixture f;
        fc_error err;
        int32_t max_key;
        write_db("a.db", cases[i].change);
        assert_ok(set_up(&f, "a.db", "str", "t", &err));
        assert_ok(fc_lookup_max_key(f.lookup, &max_key, &err));
        assert_int_equal(max_key, cases[i].max_key);
        tear_down(&f);
    }
}

static void a_file_that_cannot_be_read_says_why(void **state) {
    (void)state;
    fc_error err;
    fc_server_db *db;
    assert_fails(fc_server_db_open("none.db", &db, &err), FC_ERR_INPUT, "No such file");
    assert_fails(fc_server_db_open(".", &db, &err), FC_ERR_INPUT, "not a regular file");
    fc_test_write_file("text.db", "id,name\n0,a\n");
    assert_fails(fc_server_db_open("text.db", &db, &err), FC_ERR_INPUT, "is not a database");

    sqlite3 *writer = start_writing("a.db", NAMES "BEGIN EXCLUSIVE");
    assert_fails(fc_server_db_open("a.db", &db, &err), FC_ERR_INPUT, "a.db: database is locked");
    sqlite3_close(writer);

    fixture f;
    assert_int_equal(truncate("a.db", 4096), 0);
    assert_fails(fc_server_db_open("a.db", &db, &err), FC_ERR_INPUT, "malformed");
    assert_int_equal(truncate("a.db", 8192), 0); /* The table's page is now zeros. */
    assert_ok(set_up(&f, "a.db", "str", "t", &err));
    assert_fails(fetch(&f, (fc_pulse){0}, &err), FC_ERR_UNEQUIPPED, "malformed");
    tear_down(&f);
}

static uint64_t digest_of(const char *path) {
    fc_error err;
    fc_server_db *db;
    assert_ok(fc_server_db_open(path, &db, &err));
    const uint64_t digest = fc_server_db_digest(db);
    fc_server_db_close(db);
    return digest;
}

static void a_change_is_noticed_in_every_journal_mode(void **state) {
    static const char *const modes[] = {NAMES, "PRAGMA journal_mode = WAL;" NAMES};
    (void)state;
    for (int i = 0; i < 4; i++) {
        const char path[] = {(char)('a' + i), '\0'};
        fixture f;
        fc_error err;
        sqlite3 *writer = start_writing(path, modes[i % 2]);
        if (i < 2) { /* Otherwise a log holds the rows. */
            sqlite3_close(writer);
            writer = NULL;
        }
        assert_ok(set_up(&f, path, "str", "t", &err));
        assert_ok(fetch(&f, (fc_pulse){0}, &err));
        assert_int_equal(f.values->rows, 2);
        assert_int_equal(digest_of(path), fc_server_db_digest(f.db));
        assert_false(fc_server_db_has_changed(f.db));

        write_db(path, "UPDATE t SET name = 'b'");
        assert_fails(fetch(&f, (fc_pulse){0}, &err), FC_ERR_UNEQUIPPED, "has changed");
        assert_int_not_equal(digest_of(path), fc_server_db_digest(f.db));
        tear_down(&f);
        sqlite3_close(writer);
    }
}

static void a_wal_file_needs_nothing_written_beside_it(void **state) {
    (void)state;
    fixture f;
    fc_error err;
    write_db("a.db", "PRAGMA journal_mode = WAL;" NAMES);
    assert_int_equal(chmod(".", 0500), 0);
    assert_ok(set_up(&f, "a.db", "str", "t", &err));
    assert_ok(fetch(&f, (fc_pulse){0}, &err));
    assert_int_equal(chmod(".", 0700), 0);
    assert_true(access("a.db-wal", F_OK) != 0 && access("a.db-shm", F_OK) != 0);
    tear_down(&f);
}

static bool replace_file(void *context) {
    (void)context;
    rename("b.db", "a.db");
    return true;
}

static bool stop(void *context) {
    (void)context;
    return false;
}

static void a_batch_that_is_stopped_or_overtaken_gives_nothing(void **state) {
    (void)state;
    fixture f;
    fc_error err;
    write_db("a.db", NAMES);
    write_db("b.db", NAMES);
    assert_int_equal(digest_of("a.db"), digest_of("b.db"));
    assert_ok(set_up(&f, "a.db", "int32",
                     "WITH RECURSIVE c(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM c LIMIT 500) "
                     "SELECT max(n) + :key FROM c",
                     &err));
    assert_int_equal(fetch(&f, (fc_pulse){stop, NULL}, &err), FC_ERR_STOPPED);
    assert_ok(fetch(&f, (fc_pulse){0}, &err));
    assert_string_equal(fc_buffer_text(&f.text), "499;500;501;");
    assert_fails(fetch(&f, (fc_pulse){replace_file, NULL}, &err), FC_ERR_UNEQUIPPED, "has changed");
    tear_down(&f);
}

static void an_imported_tensor_is_read_only_as_its_dtype(void **state) {
    static const struct {
        const char *type, *table, *cause;
    } cases[] = {
        {"int32[?]", "lone", NULL},
        {"float32[1]", "LONE", "\"value\" was imported as int32[1], but the job reads float32[1]"},
        {"<raw=float32[1],n=float32>", "fields", NULL},
        {"<raw=int8[4],W=uint32[1]>", "fields",
         "imported as int32[1], but the job reads uint32[1]"},
        {"float32[1]", "by_hand", NULL},
        {"int32[1]", "SELECT value FROM lone WHERE key = :key", NULL},
        {"float32[1]", "SELECT v FROM (SELECT key, value AS v FROM lone) WHERE key = :key",
         "table \"lone\": column \"value\" was imported as int32[1], but the job reads float32[1]"},
        {"<a=float32[1],b=int32[1]>", "SELECT w AS b, raw AS a FROM fields WHERE key = :key", NULL},
        {"<a=int32[1],b=float32[1]>",
         "SELECT w AS b, value AS a FROM fields JOIN lone USING (key) WHERE key = :key",
         "table \"fields\": column \"w\" was imported as int32[1]"},
        {"float32[1]", "SELECT value FROM by_hand WHERE key = :key", NULL},
        {"float32[1]", "SELECT substr(value, 1) FROM lone WHERE key = :key", NULL},
    };
    (void)state;
    write_db("typed.db", "CREATE TABLE lone(key INTEGER PRIMARY KEY, value);"
                         "CREATE TABLE by_hand(key INTEGER PRIMARY KEY, value);"
                         "CREATE TABLE fields(key INTEGER PRIMARY KEY, n, w, raw);"
                         "CREATE TABLE fedcast_tables(name TEXT COLLATE NOCASE, format, type);"
                         "INSERT INTO fedcast_tables VALUES ('lone', 1, 'int32[1]'),"
                         "('fields', 1, '<n=int64,w=int32[1],raw=uint8[?]>');");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fixture f;
        fc_error err;
        if (cases[i].cause)
            assert_fails(set_up(&f, "typed.db", cases[i].type, cases[i].table, &err), FC_ERR_INPUT,
                         cases[i].cause);
        else
            assert_ok(set_up(&f, "typed.db", cases[i].type, cases[i].table, &err));
        tear_down(&f);
    }
}

/* Stored runs name their databases by this rule. */
static void a_digest_chains_those_of_the_blocks_at_any_size(void **state) {
    static const char *const inserts[] = {"INSERT INTO t VALUES (5, randomblob(100000))",
                                          "INSERT INTO t VALUES (6, randomblob(26000000))"};
    (void)state;
    write_db("a.db", NAMES);
    for (size_t i = 0; i < FC_COUNT_OF(inserts); i++) {
        write_db("a.db", inserts[i]);
        fc_error err;
        fc_buffer file = {0};
        assert_ok(fc_file_read("a.db", FC_GIB, &file, &err));
        uint64_t digest = 0;
        for (size_t at = 0; at < file.size; at += 65536)
            digest = fc_random_derive(
                digest, fc_digest((fc_bytes){file.data + at, FC_MIN(65536, file.size - at)}));
        assert_int_equal(digest_of("a.db"), digest);
        fc_buffer_free(&file);
    }
}

static void a_known_digest_stands_only_for_the_unchanged_file(void **state) {
    (void)state;
    fc_error err;
    fc_server_db *db;
    write_db("a.db", NAMES);
    assert_ok(fc_server_db_open("a.db", &db, &err));
    fc_db_identity known = fc_server_db_identity(db);
    fc_server_db_close(db);
    known.digest = 7;
    assert_ok(fc_server_db_reopen("a.db", &known, &db, &err));
    assert_int_equal(fc_server_db_digest(db), 7);
    fc_server_db_close(db);

    write_db("a.db", "UPDATE t SET name = 'x'");
    assert_ok(fc_server_db_reopen("a.db", &known, &db, &err));
    assert_int_equal(fc_server_db_digest(db), digest_of("a.db"));
    fc_server_db_close(db);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(each_key_gets_its_row_or_a_cause),
        folder_test(a_lookup_that_cannot_work_is_refused),
        folder_test(an_imported_tensor_is_read_only_as_its_dtype),
        folder_test(a_digest_chains_those_of_the_blocks_at_any_size),
        folder_test(a_known_digest_stands_only_for_the_unchanged_file),
        folder_test(max_key_is_the_largest_stored_key),
        folder_test(a_file_that_cannot_be_read_says_why),
        folder_test(a_change_is_noticed_in_every_journal_mode),
        folder_test(a_wal_file_needs_nothing_written_beside_it),
        folder_test(a_batch_that_is_stopped_or_overtaken_gives_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

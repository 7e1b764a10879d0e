/* A `table` lookup, which may take the short cut, is held against a query, which SQLite answers. */
#include "support/support.h"

#include "base/file.h"
#include "db/blob_reader.h"
#include "db/server_db.h"
#include "values/column_codec.h"
#include "values/key.h"

#include <unistd.h>

enum { ROWS = 3000, BLOB_BYTES = 40 };

#define NUMBERS "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 2999) "
#define BLOB "CAST(printf('%040d', i * 7919) AS BLOB)"
#define PLAIN "CREATE TABLE t(id INTEGER PRIMARY KEY, value);"
#define FILL(key) NUMBERS "INSERT INTO t(id, value) SELECT " key ", " BLOB " FROM n;"

static sqlite3 *write_db(int page_bytes, const char *sql) {
    sqlite3 *db;
    unlink("t.db");
    assert_int_equal(sqlite3_open("t.db", &db), SQLITE_OK);
    char *all = fc_format("PRAGMA page_size = %d; PRAGMA synchronous = OFF; %s", page_bytes, sql);
    if (sqlite3_exec(db, all, NULL, NULL, NULL) != SQLITE_OK)
        fail_with("%s: %s", sql, sqlite3_errmsg(db));
    free(all);
    return db;
}

/* Appends the rows and failures of the keys around `first` to `first + ROWS`. */
static void look_up(fc_select_spec spec, int64_t first, fc_buffer *out) {
    fc_error err;
    fc_server_db *db;
    fc_lookup *lookup;
    spec.key_dtype = FC_INT64;
    fc_type *type;
    assert_ok(fc_type_parse("float32[10]", &type, &err));
    spec.slice_type = type;
    assert_ok(fc_server_db_open("t.db", &db, &err));
    assert_ok(fc_lookup_open(db, &spec, &lookup, &err));
    fc_column *keys = fc_key_column_new(FC_INT64), *values = fc_column_new(type);
    fc_failures failures = {0};
    for (int64_t start = first - 20; start < first + ROWS; start += 40) {
        fc_column_truncate(keys, 0);
        fc_failures_clear(&failures);
        for (int64_t key = start; key < start + 40; key++)
            fc_key_add(keys, (fc_bytes){(const uint8_t *)&key, sizeof key});
        assert_ok(fc_lookup_fetch(lookup, keys, (fc_pulse){0}, values, &failures, &err));
        for (size_t i = 0; i < failures.count; i++)
            fc_buffer_append_text(out, fc_failures_cause(&failures, i));
    }
    assert_true(values->rows > 0);
    fc_column_encode(values, 0, values->rows, out);
    fc_failures_free(&failures);
    fc_column_free(keys);
    fc_column_free(values);
    fc_lookup_close(lookup);
    fc_server_db_close(db);
    fc_type_free(type);
}

static void a_table_gives_what_sqlite_gives(void **state) {
    static const struct {
        const char *sql;
        int64_t first;
    } cases[] = {
        {PLAIN FILL("i"), 0},
        {PLAIN FILL("i - 1500"), -1500},
        {PLAIN FILL("i + (1 << 56) - 1500"), (INT64_C(1) << 56) - 1500},
        {PLAIN FILL("i + i / 100"), 0},
        {PLAIN FILL("i * 1237 % 3000"), 0},
        {"PRAGMA auto_vacuum = FULL; PRAGMA secure_delete = OFF;" PLAIN FILL(
             "i") "DELETE FROM t WHERE id % 97 = 0 OR id BETWEEN 500 AND 900",
         0},
        {PLAIN FILL("i") "UPDATE t SET value = CAST(value AS TEXT) WHERE id % 50 = 1;"
                         "UPDATE t SET value = NULL WHERE id % 301 = 2;"
                         "UPDATE t SET value = substr(value, 2) WHERE id % 302 = 3; VACUUM",
         0},
        {"CREATE TABLE t(a DEFAULT 1.5, b DEFAULT 70000, id INTEGER PRIMARY KEY,"
         " c DEFAULT (zeroblob(40)), value, d DEFAULT 'last');" FILL("i"),
         0},
        {"CREATE TABLE t(id INTEGER PRIMARY KEY, value, long DEFAULT (zeroblob(5000)));" FILL("i"),
         0},
        {"CREATE TABLE t(id INTEGER PRIMARY KEY, old);" NUMBERS "INSERT INTO t SELECT i, " BLOB
         " FROM n; ALTER TABLE t ADD value DEFAULT x'00010203040506070809000102030405060708090001"
         "020304050607080900010203040506070809'",
         0},
        {"CREATE TABLE t(id INTEGER PRIMARY KEY, twice AS (2 * id), value,"
         " other DEFAULT (zeroblob(40)));" FILL("i"),
         0},
        {"CREATE TABLE t(id INT PRIMARY KEY, value);" FILL("i + 5"), 0},
        {"CREATE TABLE t(id INTEGER PRIMARY KEY DESC, value);" FILL("i + 5"), 0},
        {"CREATE TABLE t(id INTEGER PRIMARY KEY, value) WITHOUT ROWID;" FILL("i"), 0},
        {PLAIN FILL("i") "PRAGMA journal_mode = WAL; UPDATE t SET value = zeroblob(40)", 0},
    };
    static const int page_sizes[] = {512, 4096, 65536};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        for (size_t j = 0; j < FC_COUNT_OF(page_sizes); j++) {
            sqlite3 *writer = write_db(page_sizes[j], cases[i].sql); /* It keeps any log. */
            fc_buffer ours = {0}, sqlites = {0};
            look_up((fc_select_spec){.lookup_table = "t"}, cases[i].first, &ours);
            look_up((fc_select_spec){.lookup_query = "SELECT value FROM t WHERE id = :key"},
                    cases[i].first, &sqlites);
            if (!fc_bytes_equal(fc_buffer_bytes(&ours), fc_buffer_bytes(&sqlites)))
                fail_with("pages of %d bytes: %s", page_sizes[j], cases[i].sql);
            fc_buffer_free(&ours);
            fc_buffer_free(&sqlites);
            sqlite3_close(writer);
        }
    }
}

/* Gives how many rows it reads, and how many of those are not as they were written. */
static int read_all(sqlite3 *db, const fc_blob_column *column, int *wrong) {
    fc_blob_reader *reader = fc_blob_reader_new(db);
    int found = 0;
    for (int key = 0; key < ROWS; key++) {
        char expected[BLOB_BYTES + 1];
        snprintf(expected, sizeof expected, "%040d", key * 7919);
        const uint8_t *blob = fc_blob_reader_read(reader, column, key);
        found += blob != NULL;
        *wrong += blob && memcmp(blob, expected, BLOB_BYTES) != 0;
    }
    fc_blob_reader_free(reader);
    return found;
}

static fc_blob_column find_column(sqlite3 *db) {
    fc_blob_reader *reader = fc_blob_reader_new(db);
    fc_blob_column column;
    assert_true(fc_blob_reader_find_column(reader, "T", "VALUE", BLOB_BYTES, &column));
    fc_blob_reader_free(reader);
    return column;
}

/* The leaf in which the keys grow by a byte has uneven cells. */
static void it_reads_all_but_one_leaf_of_a_dense_table(void **state) {
    (void)state;
    for (int page_bytes = 512; page_bytes <= 65536; page_bytes *= 2) {
        sqlite3 *db = write_db(page_bytes, PLAIN FILL("i"));
        const fc_blob_column column = find_column(db);
        int wrong = 0;
        assert_in_range(read_all(db, &column, &wrong), ROWS - page_bytes / BLOB_BYTES - 20, ROWS);
        assert_int_equal(wrong, 0);
        sqlite3_close(db);
    }
}

/* A changed byte may be in a BLOB, and so spoil that one. The sanitizers watch the rest. */
static void damage_costs_no_more_than_the_rows_that_it_hits(void **state) {
    enum { CHANGED_BYTES = 300 };
    (void)state;
    sqlite3 *db = write_db(512, PLAIN FILL("i"));
    const fc_blob_column column = find_column(db);
    fc_error err;
    fc_buffer whole = {0}, damaged = {0};
    assert_ok(fc_file_read("t.db", FC_GIB, &whole, &err));
    fc_random random = {1};
    for (int trial = 0; trial < 100; trial++) {
        const size_t size = whole.size - (trial % 4 ? 0 : whole.size / 3);
        damaged.size = 0;
        memcpy(fc_buffer_extend(&damaged, size), whole.data, size);
        for (int i = 0; i < CHANGED_BYTES; i++) {
            const size_t page = fc_random_below(&random, damaged.size / 512);
            const size_t at = fc_random_below(&random, i % 2 ? 512 : 24);
            damaged.data[page * 512 + at] = (uint8_t)fc_random_next(&random);
        }
        fc_test_write_bytes("t.db", fc_buffer_bytes(&damaged));
        int wrong = 0;
        read_all(db, &column, &wrong);
        assert_in_range(wrong, 0, CHANGED_BYTES);
    }
    fc_buffer_free(&whole);
    fc_buffer_free(&damaged);
    sqlite3_close(db);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_table_gives_what_sqlite_gives),
        folder_test(it_reads_all_but_one_leaf_of_a_dense_table),
        folder_test(damage_costs_no_more_than_the_rows_that_it_hits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

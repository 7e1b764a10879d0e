/* Searches of virtual tables, against SQLite's plain scans of ordinary ones. */
#include "support/support.h"

#include "base/random.h"
#include "engine/sql/sql.h"

#include <math.h>
#include <sqlite3.h>

#define ROWS "<i=int64?,f=float64,s=str?,t=uint8[?]?>*"
#define PICK(random, array) (array)[fc_random_below(random, FC_COUNT_OF(array))]

typedef struct fixture {
    fc_computation_spec spec;
    fc_sql_query query;
    fc_computation *computation;
    fc_column *a, *b, *results;
    fc_failures failures;
} fixture;

static void set_up(fixture *f, const char *query) {
    fc_error err;
    *f = (fixture){.spec = {.queries = &f->query, .query_count = 1}, .query.text = (char *)query};
    assert_ok(fc_type_parse("(<a=" ROWS ",b=" ROWS "> -> int64[?])", &f->spec.type, &err));
    if (fc_sql_open(&f->spec, &f->computation, &err) != FC_OK)
        fail_with("%s: %s", query, err.message);
    f->a = fc_column_new(fc_type_child(fc_type_parameter(f->spec.type), 0));
    f->b = fc_column_new(f->a->type);
    f->results = fc_column_new(fc_type_result(f->spec.type));
}

static void tear_down(fixture *f) {
    f->computation->close(f->computation);
    fc_column_free(f->a);
    fc_column_free(f->b);
    fc_column_free(f->results);
    fc_failures_free(&f->failures);
    fc_type_free(f->spec.type);
}

/* Makes a call for each row of `a`. */
static void map(fixture *f, bool b_is_shared, uint64_t digest) {
    const fc_calls calls = {
        .arguments = {{.column = f->a}, {.column = f->b, .shared = b_is_shared, .digest = digest}},
        .argument_count = 2,
        .count = f->a->rows};
    fc_error err;
    size_t done;
    fc_column_truncate(f->results, 0);
    assert_ok(f->computation->map(f->computation, &calls, f->results, &f->failures, &done, &err));
    if (f->failures.count) fail_with("%s: %s", f->query.text, fc_failures_cause(&f->failures, 0));
}

static void add_row(fc_column *sequence, int64_t integer, double real, const char *text) {
    fc_column *fields = sequence->children[0].children;
    const int64_t size = (int64_t)strlen(text);
    *(int64_t *)fc_column_add_elements(&fields[0], 1) = integer;
    *(double *)fc_column_add_elements(&fields[1], 1) = real;
    fc_column_add_text(&fields[2], fc_bytes_of(text));
    memcpy(fc_column_add_elements(&fields[3], (size_t)size), text, (size_t)size);
    for (size_t i = 0; i < 3; i++)
        fc_column_end_row(&fields[i]);
    fc_column_end_tensor(&fields[3], &size, 1);
    fc_column_end_row(&sequence->children[0]);
}

static void add_missing_row(fc_column *sequence, double real) {
    fc_column *fields = sequence->children[0].children;
    fc_column_add_missing(&fields[0]);
    *(double *)fc_column_add_elements(&fields[1], 1) = real;
    fc_column_end_row(&fields[1]);
    fc_column_add_missing(&fields[2]);
    fc_column_add_missing(&fields[3]);
    fc_column_end_row(&sequence->children[0]);
}

static void add_random_value(fc_column *sequence, fc_random *random) {
    static const int64_t integers[] = {
        0, 1, 2, 3, -1, (INT64_C(1) << 53) + 1, INT64_C(1) << 53, INT64_MAX, INT64_MIN};
    static const double reals[] = {0, -0.0, 1, 2, 2.5, 0x1p53, 0x1p63, -0x1p63, INFINITY};
    static const char *const texts[] = {"", "1", "1.0", " 2", "2.5", "1e0", "x", "X", "x ", "3x"};
    for (uint64_t rows = fc_random_below(random, 12); rows > 0; rows--) {
        const int64_t integer = PICK(random, integers);
        const double real = PICK(random, reals);
        if (fc_random_below(random, 6) == 0)
            add_missing_row(sequence, real);
        else
            add_row(sequence, integer, real, PICK(random, texts));
    }
    fc_column_end_row(sequence);
}

static void copy_to_table(sqlite3 *db, const char *name, const fc_column *sequence, size_t row) {
    char *clear = fc_format("DELETE FROM %s", name);
    char *insert = fc_format("INSERT INTO %s VALUES (?1, ?2, ?3, CAST(?3 AS BLOB))", name);
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_exec(db, clear, NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(db, insert, -1, &statement, NULL), SQLITE_OK);
    const fc_column *fields = sequence->children[0].children;
    const fc_span span = fc_column_span(sequence, row);
    for (size_t i = span.first; i < span.first + span.count; i++) {
        const fc_bytes text = fc_column_text(&fields[2], i);
        sqlite3_bind_int64(statement, 1, *(const int64_t *)fc_column_elements(&fields[0], i));
        sqlite3_bind_double(statement, 2, *(const double *)fc_column_elements(&fields[1], i));
        sqlite3_bind_text(statement, 3, text.size ? (const char *)text.data : "", (int)text.size,
                          SQLITE_STATIC);
        if (fc_column_is_missing(&fields[0], i)) {
            sqlite3_bind_null(statement, 1);
            sqlite3_bind_null(statement, 3);
        }
        assert_int_equal(sqlite3_step(statement), SQLITE_DONE);
        sqlite3_reset(statement);
    }
    sqlite3_finalize(statement);
    free(clear);
    free(insert);
}

static void append_condition(fc_buffer *sql, fc_random *random) {
    static const char *const columns[] = {"b.i", "b.f", "b.s", "b.t", "b.rowid"};
    static const char *const operators[] = {"=", "=", "=", "=", "IS", "<", "<=", ">", ">=", "IN"};
    static const char *const others[] = {"a.i",
                                         "a.f",
                                         "a.s",
                                         "a.t",
                                         "a.rowid",
                                         "+a.i",
                                         "+a.s",
                                         "a.f + 0",
                                         "CAST(a.s AS REAL)",
                                         "NULL",
                                         "'2'",
                                         "1.5",
                                         "'x'",
                                         "-1e300",
                                         "x'31'",
                                         "a.s COLLATE NOCASE",
                                         "a.s COLLATE RTRIM"};
    const char *column = PICK(random, columns);
    const char *comparison = PICK(random, operators);
    const char *other = PICK(random, others);
    if (strcmp(comparison, "IN") != 0)
        fc_buffer_printf(sql, "%s %s %s", column, comparison, other);
    else if (fc_random_below(random, 2))
        fc_buffer_printf(sql, "%s IN (SELECT %s FROM a)", column, other);
    else
        fc_buffer_printf(sql, "%s IN (%s, 1, '1', 'X')", column, other);
}

static void append_query(fc_buffer *sql, fc_random *random) {
    static const char *const joins[] = {"JOIN", "CROSS JOIN", "LEFT JOIN"};
    static const char *const orders[] = {"1", "a.rowid, b.rowid", "a.rowid DESC, b.rowid DESC",
                                         "b.rowid, a.rowid", "b.rowid DESC, a.rowid"};
    fc_buffer_printf(sql, "SELECT a.rowid * 100 + ifnull(b.rowid, 0) FROM a %s b ON ",
                     PICK(random, joins));
    append_condition(sql, random);
    while (fc_random_below(random, 3) == 0) {
        fc_buffer_append_text(sql, fc_random_below(random, 3) ? " AND " : " OR ");
        append_condition(sql, random);
    }
    fc_buffer_printf(sql, " ORDER BY %s", PICK(random, orders));
}

static bool plain_sqlite_agrees(sqlite3 *db, const fixture *f, size_t call) {
    sqlite3_stmt *statement;
    fc_buffer wanted = {0};
    fc_buffer_reserve(&wanted, sizeof(int64_t));
    assert_int_equal(sqlite3_prepare_v2(db, f->query.text, -1, &statement, NULL), SQLITE_OK);
    while (sqlite3_step(statement) == SQLITE_ROW)
        *FC_PUSH(int64_t, &wanted) = sqlite3_column_int64(statement, 0);
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    const fc_bytes got = {fc_column_elements(f->results, call),
                          fc_column_span(f->results, call).count * sizeof(int64_t)};
    const bool agrees = fc_bytes_equal(got, fc_buffer_bytes(&wanted));
    fc_buffer_free(&wanted);
    return agrees;
}

static void joins_equal_those_of_plain_tables(void **state) {
    (void)state;
    sqlite3 *db;
    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db,
                                  "PRAGMA automatic_index = OFF; BEGIN;"
                                  "CREATE TABLE a(i INTEGER, f REAL, s TEXT, t BLOB);"
                                  "CREATE TABLE b(i INTEGER, f REAL, s TEXT, t BLOB)",
                                  NULL, NULL, NULL),
                     SQLITE_OK);
    for (unsigned seed = 0; seed < 1500; seed++) {
        fc_random random = {seed};
        fc_buffer sql = {0};
        fixture f;
        append_query(&sql, &random);
        set_up(&f, fc_buffer_text(&sql));
        for (uint64_t batch = 1; batch <= 3; batch++) {
            const bool shared = fc_random_below(&random, 3) > 0;
            fc_column_truncate(f.a, 0);
            fc_column_truncate(f.b, 0);
            for (int call = 0; call < 2; call++) {
                add_random_value(f.a, &random);
                add_random_value(f.b, &random);
            }
            map(&f, shared, fc_random_below(&random, 2) * batch);
            for (size_t call = 0; call < f.a->rows; call++) {
                copy_to_table(db, "a", f.a, call);
                copy_to_table(db, "b", f.b, shared ? 0 : call);
                if (!plain_sqlite_agrees(db, &f, call))
                    fail_with("seed %u: %s", seed, f.query.text);
            }
        }
        tear_down(&f);
        fc_buffer_free(&sql);
    }
    sqlite3_close(db);
}

/* Each query tests `f` first, so a visit to the row with a NaN would fail the call. */
static void a_join_visits_only_the_matching_rows_of_a_shared_table(void **state) {
    static const char *const queries[] = {
        "SELECT b.rowid FROM b JOIN a ON b.f > 0 AND b.i = a.i",
        "SELECT b.rowid FROM b, a WHERE b.f > 0 AND b.s = 'x' AND a.i = b.i ORDER BY b.rowid",
        "SELECT b.rowid FROM b JOIN a ON b.f > 0 AND b.i = a.i GROUP BY b.i",
        "SELECT b.rowid FROM a LEFT JOIN b ON b.f > 0 AND b.rowid = a.i",
        "SELECT rowid FROM b WHERE f > 0 AND i IN (SELECT i FROM a)",
        "SELECT rowid FROM b WHERE f > 0 AND rowid >= 2",
        "SELECT i FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.f > 0 AND b.i = a.i)",
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(queries); i++) {
        fixture f;
        set_up(&f, queries[i]);
        add_row(f.a, 2, 0, "x");
        add_row(f.b, 1, NAN, "x");
        add_row(f.b, 2, 1, "x");
        fc_column_end_row(f.a);
        fc_column_end_row(f.b);
        map(&f, true, 1);
        assert_int_equal(fc_column_span(f.results, 0).count, 1);
        assert_int_equal(*(const int64_t *)fc_column_elements(f.results, 0), 2);
        tear_down(&f);
    }
}

static void a_missing_key_visits_no_row(void **state) {
    (void)state;
    fixture f;
    set_up(&f, "SELECT b.rowid FROM b JOIN a ON b.f > 0 AND b.i = a.i");
    add_missing_row(f.a, 0);
    add_missing_row(f.b, NAN);
    fc_column_end_row(f.a);
    fc_column_end_row(f.b);
    map(&f, true, 1);
    assert_int_equal(fc_column_span(f.results, 0).count, 0);
    tear_down(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(joins_equal_those_of_plain_tables),
        cmocka_unit_test(a_join_visits_only_the_matching_rows_of_a_shared_table),
        cmocka_unit_test(a_missing_key_visits_no_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

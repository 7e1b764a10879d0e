/* Direct evaluation against SQLite's own. Two arguments give another first seed and number of
 * queries; with LD_LIBRARY_PATH, that is how a new SQLite is compared. */
#include "support/support.h"

#include "engine/sql/sql.h"
#include "formats/json/value.h"
#include "random_query.h"
#include "values/scalar.h"

#include <inttypes.h>
#include <math.h>

typedef struct side {
    fc_computation *computation;
    fc_column *results;
    fc_failures failures;
} side;

typedef struct fixture {
    fc_computation_spec spec;
    fc_sql_query query;
    side direct, plain;
    fc_column *clients;
    fc_calls calls;
} fixture;

typedef struct seeds {
    uint64_t first, count;
} seeds;

/* False if SQLite refuses the query. */
static bool set_up(fixture *f, const char *sql, const char *result) {
    fc_error err;
    *f = (fixture){.spec = {.queries = &f->query, .query_count = 1}, .query.text = (char *)sql};
    char *type = fc_format("(" RANDOM_QUERY_PARAMETER " -> %s)", result);
    assert_ok(fc_type_parse(type, &f->spec.type, &err));
    free(type);
    f->clients = fc_column_new(fc_type_parameter(f->spec.type));
    f->calls = (fc_calls){.arguments = {{.column = f->clients}}, .argument_count = 1};
    f->direct.results = fc_column_new(fc_type_result(f->spec.type));
    f->plain.results = fc_column_new(fc_type_result(f->spec.type));
    const fc_status status = fc_sql_open_plain(&f->spec, &f->plain.computation, &err);
    assert_int_equal(fc_sql_open(&f->spec, &f->direct.computation, &err), status);
    return status == FC_OK;
}

static void free_side(side *s) {
    fc_computation_close(s->computation);
    fc_column_free(s->results);
    fc_failures_free(&s->failures);
}

static void tear_down(fixture *f) {
    free_side(&f->direct);
    free_side(&f->plain);
    fc_column_free(f->clients);
    fc_type_free(f->spec.type);
}

static void add_element(fc_column *tensor, fc_random *random, bool is_extreme) {
    static const int64_t integers[] = {
        INT64_MAX, INT64_MIN, (INT64_C(1) << 53) + 1, -1, INT64_C(1) << 53, INT64_C(1) << 51, 1800};
    static const double reals[] = {0, 1, 2, 2.5, -0.5, 0.1, 1.0 / 3, 10, 1e16, -1e16, 3e-7};
    static const double extremes[] = {-0.0,   NAN,     INFINITY, -INFINITY, 0x1p53,
                                      0x1p63, -0x1p63, 1e308,    5e-324};
    static const char *const texts[] = {"",     "a", "A",        "b",         "1",
                                        "it's", "é", "abcdefgh", "abcdefgh2", "abcdefgh1"};
    if (tensor->dtype == FC_STR) {
        fc_bytes text = fc_bytes_of(PICK(random, texts));
        text.size += is_extreme; /* With its NUL. */
        fc_column_add_text(tensor, text);
        return;
    }
    void *element = memset(fc_column_add_elements(tensor, 1), 0, tensor->element_size);
    if (fc_dtype_class_of(tensor->dtype) == FC_CLASS_FLOAT) {
        fc_scalar_from_double(tensor->dtype,
                              is_extreme ? PICK(random, extremes) : PICK(random, reals), element);
    } else if (is_extreme && tensor->element_size == sizeof(int64_t)) {
        memcpy(element, &PICK(random, integers), sizeof(int64_t));
    } else {
        fc_scalar_from_int64(tensor->dtype, (int64_t)fc_random_below(random, 6) - 2, element);
    }
}

/* One in `extreme` elements is. */
static void add_value(fc_column *column, fc_random *random, int64_t rows, uint64_t extreme) {
    if (column->kind != FC_TYPE_TENSOR) {
        for (size_t i = 0;
             i < (column->kind == FC_TYPE_STRUCT ? column->child_count : (size_t)rows); i++)
            add_value(&column->children[column->kind == FC_TYPE_STRUCT ? i : 0], random, rows,
                      extreme);
        fc_column_end_row(column);
    } else if (column->optional && fc_random_below(random, 6) == 0) {
        fc_column_add_missing(column);
    } else {
        for (int64_t i = 0; i < (column->ragged ? rows : 1); i++)
            add_element(column, random, fc_random_below(random, extreme) == 0);
        fc_column_end_tensor(column, &rows, column->ragged);
    }
}

#define NEVER UINT32_MAX

static void map(fixture *f, side *s) {
    fc_error err;
    size_t done;
    fc_column_truncate(s->results, 0);
    fc_failures_clear(&s->failures);
    f->calls.count = f->clients->rows;
    assert_ok(fc_computation_map(s->computation, &f->calls, s->results, &s->failures, &done, &err));
}

static void describe(const side *s, size_t client, size_t *failure, fc_buffer *out) {
    out->size = 0;
    if (*failure < s->failures.count && fc_failures_position(&s->failures, *failure) == client)
        fc_buffer_printf(out, "failed: %s", fc_failures_cause(&s->failures, (*failure)++));
    else
        fc_json_write_value(s->results, client - *failure, out);
}

/* Gives how many clients were computed directly. */
static size_t compare(fixture *f, uint64_t seed) {
    const size_t before = fc_sql_direct_count(f->direct.computation);
    map(f, &f->direct);
    map(f, &f->plain);
    fc_buffer got = {0}, wanted = {0};
    for (size_t i = 0, got_failures = 0, failures = 0; i < f->clients->rows; i++) {
        const size_t row = i - failures;
        describe(&f->direct, i, &got_failures, &got);
        describe(&f->plain, i, &failures, &wanted);
        if (fc_bytes_equal(fc_buffer_bytes(&got), fc_buffer_bytes(&wanted)) &&
            (row != i - failures ||
             fc_column_rows_equal(f->direct.results, row, f->plain.results, row)))
            continue;
        fc_buffer client = {0};
        fc_json_write_value(f->clients, i, &client);
        fail_with("seed %" PRIu64 ": %s\n got %.300s\n not %.300s\n for %.1500s", seed,
                  f->query.text, fc_buffer_text(&got), fc_buffer_text(&wanted),
                  fc_buffer_text(&client));
    }
    fc_buffer_free(&got);
    fc_buffer_free(&wanted);
    return fc_sql_direct_count(f->direct.computation) - before;
}

static void random_queries_give_what_sqlite_gives(void **state) {
    static const int64_t sizes[] = {0, 1, 2, 3, 4, 5, 7, 9, 12, 20, 33, 90};
    const seeds *range = *state;
    size_t calls = 0, direct = 0;
    for (uint64_t seed = range->first; seed < range->first + range->count; seed++) {
        fc_random random = {seed};
        fc_buffer sql = {0}, type = {0};
        random_query(&random, &sql, &type);
        fixture f;
        if (set_up(&f, fc_buffer_text(&sql), fc_buffer_text(&type))) {
            for (size_t i = 0; i < FC_COUNT_OF(sizes); i++)
                add_value(f.clients, &random, sizes[i], fc_random_below(&random, 3) ? NEVER : 5);
            direct += compare(&f, seed);
        }
        calls += FC_COUNT_OF(sizes);
        tear_down(&f);
        fc_buffer_free(&sql);
        fc_buffer_free(&type);
    }
    print_message("%zu of %zu calls were direct\n", direct, calls);
    assert_true(direct > calls / 4);
}

typedef struct example {
    const char *sql, *result;
} example;

static const example usual_queries[] = {
    {"SELECT count(*) AS count, sum(f) AS total FROM data", "<count=int64,total=float64?>"},
    {"SELECT DISTINCT i, 1 AS users FROM data;", "<i=int64?,users=int64>*"},
    {"SELECT count(*) AS events, sum(gap IS NULL OR gap > 1) AS sessions "
     "FROM (SELECT k - lag(k) OVER (ORDER BY k) AS gap FROM data)",
     "<events=int64,sessions=int64?>"},
    {"WITH next AS (SELECT s, lead(g) OVER (ORDER BY f DESC) AS g FROM data) -- Comment\n"
     "SELECT DISTINCT s, CASE WHEN g > 1 THEN g / 2 ELSE 0.5 END half FROM next",
     "<s=str?,half=float32?>*"},
    {"SELECT avg(k) + max(g) FROM data", "float64?"},
};

static void usual_queries_are_direct_up_to_a_size(void **state) {
    (void)state;
    for (const example *e = usual_queries; e < usual_queries + FC_COUNT_OF(usual_queries); e++) {
        fixture f;
        fc_random random = {1};
        assert_true(set_up(&f, e->sql, e->result));
        for (int64_t rows = 0; rows < 5000; rows = 8 * rows + 1)
            add_value(f.clients, &random, rows, NEVER);
        if (compare(&f, 1) != f.clients->rows) fail_with("%s is not direct", e->sql);
        fc_column_truncate(f.clients, 0);
        add_value(f.clients, &random, 120000, NEVER);
        assert_int_equal(compare(&f, 1), 0);
        tear_down(&f);
    }
}

static void queries_that_are_easily_misread_give_what_sqlite_gives(void **state) {
    static const char *const queries[] = {
        "SELECT rowid FROM data",
        "SELECT k FROM data WHERE k = 1 OR i = 0",
        "SELECT count(*) AND 0 FROM data",
        "SELECT k IS NULL + 1 FROM data",
        "SELECT k ISNULL FROM data",
        "SELECT k /* + 1 FROM data */ FROM data",
        "SELECT k << 1 FROM data",
        "SELECT 1e+1 + 0x10 FROM data",
        "SELECT k FROM (SELECT (i), i AS k, k FROM data)",
        "SELECT true FROM (SELECT 2 AS true FROM data)",
        "SELECT max(k, i) FROM data",
        "SELECT i FROM (SELECT i, max(k) AS most FROM data)",
        "SELECT one FROM (SELECT one, count(*) AS n FROM (SELECT 1 AS one FROM data))",
        "SELECT n FROM (SELECT count(*) AS n, sum(i) AS unread FROM data)",
        "SELECT lag(k) OVER (ORDER BY i) - lag(k) OVER (ORDER BY f) FROM data",
        "WITH xs AS (SELECT k FROM data) SELECT k FROM xs",
        "WITH unread AS (SELECT k FROM data) SELECT value FROM xs",
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(queries); i++) {
        fixture f;
        fc_random random = {4};
        if (!set_up(&f, queries[i], "float64?*")) fail_with("%s is refused", queries[i]);
        for (int64_t rows = 0; rows < 40; rows++)
            add_value(f.clients, &random, rows, rows % 2 ? 5 : NEVER);
        compare(&f, 4);
        tear_down(&f);
    }
}

static void add_long_texts(fc_column *clients, fc_random *random, int64_t rows, size_t bytes) {
    add_value(clients, random, rows, NEVER);
    fc_column *keys = &clients->children[0].children[0].children[5];
    fc_column_truncate(keys, keys->rows - (size_t)rows);
    for (int64_t i = 0; i < rows; i++) {
        memset(fc_buffer_extend(&keys->data, bytes), 'a' + (int)fc_random_below(random, 3), bytes);
        fc_column_add_text(keys, (fc_bytes){0});
        fc_column_end_row(keys);
    }
}

static void the_same_clients_pass_their_bounds(void **state) {
    (void)state;
    fixture f;
    fc_random random = {2};
    assert_true(set_up(&f,
                       "SELECT count(earlier) FROM (SELECT DISTINCT lag(key) OVER (ORDER BY k) AS "
                       "earlier FROM data)",
                       "int64"));
    for (size_t bytes = 1; bytes < 100000; bytes *= 4)
        add_long_texts(f.clients, &random, 50, bytes);
    size_t direct = 0, failures = 0;
    for (size_t bound = FC_MIB / 16; bound <= 256 * FC_MIB; bound *= 4) {
        for (int is_disk = 0; is_disk < 2; is_disk++) {
            f.calls.memory_bytes = is_disk ? 0 : bound;
            f.calls.disk_bytes = is_disk ? bound : 0;
            direct += compare(&f, 2);
            failures += f.plain.failures.count;
        }
    }
    assert_true(direct > 0 && failures > 0);
    tear_down(&f);
}

static bool refuse_to_go_on(void *beats) {
    ++*(int *)beats;
    return false;
}

static void direct_calls_can_be_stopped(void **state) {
    (void)state;
    fixture f;
    fc_random random = {3};
    assert_true(set_up(&f, usual_queries->sql, usual_queries->result));
    while (f.clients->rows < 1000)
        add_value(f.clients, &random, 10, NEVER);
    int beats = 0;
    f.calls.count = f.clients->rows;
    f.calls.pulse = (fc_pulse){refuse_to_go_on, &beats};
    fc_error err;
    size_t done;
    assert_fails(fc_computation_map(f.direct.computation, &f.calls, f.direct.results,
                                    &f.direct.failures, &done, &err),
                 FC_ERR_STOPPED, "stopped");
    assert_int_equal(beats, 1);
    assert_in_range(fc_sql_direct_count(f.direct.computation), 1, 500);
    tear_down(&f);
}

int main(int argc, char **argv) {
    seeds range = {1, 2000};
    if (argc == 3) range = (seeds){strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(random_queries_give_what_sqlite_gives, &range),
        cmocka_unit_test(usual_queries_are_direct_up_to_a_size),
        cmocka_unit_test(queries_that_are_easily_misread_give_what_sqlite_gives),
        cmocka_unit_test(the_same_clients_pass_their_bounds),
        cmocka_unit_test(direct_calls_can_be_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/support.h"

#include "engine/sql/reader.h"
#include "engine/sql/sql.h"
#include "formats/json/value.h"

#define ENDLESS "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "

/* `queries` is one query, or pairs of a table and its query. `outcome` is the result as JSON, or
 * "refused: " or "failed: " and a part of the message. */
typedef struct example {
    const char *type;
    const char *queries[6];
    const char *arguments[FC_MAX_ARGUMENTS];
    const char *outcome;
} example;

typedef struct fixture {
    fc_computation_spec spec;
    fc_sql_query queries[3];
    fc_computation *computation;
    fc_column *arguments[FC_MAX_ARGUMENTS], *results;
    fc_calls calls;
    fc_failures failures;
    fc_buffer text;
} fixture;

/* Each argument is a row of JSON on each line; one of a single line is shared. */
static fc_status set_up(fixture *f, const example *e, fc_error *error) {
    fc_error err;
    *f = (fixture){.spec.queries = f->queries, .calls.count = 1};
    assert_ok(fc_type_parse(e->type, &f->spec.type, &err));
    if (!e->queries[1]) f->queries[f->spec.query_count++].text = (char *)e->queries[0];
    for (size_t i = 0; i + 1 < FC_COUNT_OF(e->queries) && e->queries[i + 1]; i += 2)
        f->queries[f->spec.query_count++] =
            (fc_sql_query){.table = (char *)e->queries[i], .text = (char *)e->queries[i + 1]};

    const fc_type *parameter = fc_type_parameter(f->spec.type);
    for (size_t i = 0; i < FC_MAX_ARGUMENTS && e->arguments[i]; i++) {
        fc_column *column =
            fc_column_new(e->arguments[1] ? fc_type_child(parameter, i) : parameter);
        for (const char *line = e->arguments[i]; *line; line += *line == '\n') {
            const fc_bytes json = {(const uint8_t *)line, strcspn(line, "\n")};
            assert_ok(fc_json_read_value(json, column, &err));
            line += json.size;
        }
        f->arguments[f->calls.argument_count++] = column;
        f->calls.arguments[i] = (fc_argument){.column = column, .shared = column->rows == 1};
        f->calls.count = FC_MAX(f->calls.count, column->rows);
    }
    f->results = fc_column_new(fc_type_result(f->spec.type));
    return fc_sql_open(&f->spec, &f->computation, error);
}

static void tear_down(fixture *f) {
    if (f->computation) f->computation->close(f->computation);
    for (size_t i = 0; i < FC_MAX_ARGUMENTS; i++)
        fc_column_free(f->arguments[i]);
    fc_column_free(f->results);
    fc_failures_free(&f->failures);
    fc_buffer_free(&f->text);
    fc_type_free(f->spec.type);
}

static fc_status map(fixture *f, size_t *done, fc_error *err) {
    fc_column_truncate(f->results, 0);
    fc_failures_clear(&f->failures);
    return f->computation->map(f->computation, &f->calls, f->results, &f->failures, done, err);
}

/* The outcomes of the calls that were made, parted by spaces. */
static const char *run(fixture *f) {
    fc_error err;
    size_t done = 0, failure = 0;
    assert_ok(map(f, &done, &err));
    assert_int_equal(f->results->rows + f->failures.count, done);
    f->text.size = 0;
    for (size_t i = 0; i < done; i++) {
        if (i) fc_buffer_append_text(&f->text, " ");
        if (failure < f->failures.count && fc_failures_position(&f->failures, failure) == i)
            fc_buffer_printf(&f->text, "failed: %s", fc_failures_cause(&f->failures, failure++));
        else
            fc_json_write_value(f->results, i - failure, &f->text);
    }
    return fc_buffer_text(&f->text);
}

static bool matches(const char *got, const char *wanted) {
    if (strncmp(wanted, "refused: ", 9) != 0 && strncmp(wanted, "failed: ", 8) != 0)
        return strcmp(got, wanted) == 0;
    return strncmp(got, wanted, 8) == 0 && strstr(got, strchr(wanted, ' ') + 1);
}

static void check_examples(const example *examples, size_t count) {
    for (const example *e = examples; e < examples + count; e++) {
        fixture f;
        fc_error err;
        const fc_status status = set_up(&f, e, &err);
        if (status != FC_OK) {
            assert_int_equal(status, FC_ERR_INPUT);
            fc_buffer_printf(&f.text, "refused: %s", err.message);
        }
        const char *got = status == FC_OK ? run(&f) : fc_buffer_text(&f.text);
        if (!matches(got, e->outcome))
            fail_with("%s, %s:\n got %s\n not %s", e->type, e->queries[0], got, e->outcome);
        tear_down(&f);
    }
}

// clang-format off
static void values_are_tables(void **state) {
    static const example examples[] = {
        {"( -> <low=int32,high=int32>)", {"SELECT 2 AS HIGH, 0 AS spare, 1 AS low"}, {0},
         "{\"low\":1,\"high\":2}"},
        {"(int32 -> int32)", {"SELECT value * 2 FROM input"}, {"1\n2\n3"}, "2 4 6"},
        {"(str[?] -> str*)", {"SELECT rowid || value FROM input ORDER BY rowid DESC"},
         {"[\"a\",\"\"]\n[]\n[\"é\"]"}, "[\"2\",\"1a\"] [] [\"1é\"]"},
        {"(str -> str)", {"SELECT value FROM input"}, {"\"\""}, "\"\""},
        {"(str -> str)", {"SELECT value FROM input"}, {"\"a\\u0000b\""}, "\"a\\u0000b\""},
        {"(<state=int32,span=int8> -> <state=int32,output=int64>)",
         {"SELECT state, span AS output FROM input"}, {"7", "-1\n2"},
         "{\"state\":7,\"output\":-1} {\"state\":7,\"output\":2}"},
        {"(<context=<>,data=<x=bool>*> -> bool[?])", {"SELECT NOT x FROM data"},
         {"{}", "[{\"x\":true}]\n[{\"x\":false},{\"x\":true}]"}, "[false] [true,false]"},
        {"(<context=<>,data=int32> -> int32)", {"SELECT value FROM input"}, {"{}", "4"}, "4"},
        {"(<a=<b=int32[2],c=<d=int32>>,e=int32> -> int32)",
         {"SELECT sum(a_b.value) * d + e.value FROM a_b, a_c, e"},
         {"{\"a\":{\"b\":[1,2],\"c\":{\"d\":10}},\"e\":5}"}, "35"},
        {"(<int32[?],<int32,int32>> -> <int32,int32>)",
         {"SELECT sum(value) AS _1, _1._1 AS _0 FROM _0, _1"}, {"[1,2]", "[8,9]"}, "[9,3]"},
        {"(<select=int32,order=int32> -> int32)", {"SELECT \"select\" - \"order\" FROM input"},
         {"5", "3"}, "2"},
        {"( -> <a=<x=int32[?],y=<z=str>>,e=<>,b=int32>)",
         {"b", "SELECT 3", "a_y", "SELECT 'z'", "a_x", "VALUES (1), (2)"}, {0},
         "{\"a\":{\"x\":[1,2],\"y\":{\"z\":\"z\"}},\"e\":[],\"b\":3}"},
        {"( -> <a=int32,b=int32>)", {"a", "SELECT 1", "b", "SELECT 2"}, {0}, "{\"a\":1,\"b\":2}"},
        {"( -> <a=int32[1]>)", {"SELECT 1"}, {0}, "{\"a\":[1]}"},
        {"(int16[2,2] -> str)", {"SELECT hex(value) FROM input"}, {"[[1,2],[3,-1]]"},
         "\"010002000300FFFF\""},
        {"(int8[?]* -> str*)", {"SELECT quote(value) FROM input"}, {"[[1,2],[]]\n[[3]]"},
         "[\"X'0102'\",\"X''\"] [\"X'03'\"]"},
        {"( -> int8[?,2])", {"SELECT x'01020304'"}, {0}, "[[1,2],[3,4]]"},
        {"( -> <k=int32,v=uint16[2]>*)", {"SELECT 1 AS k, x'01000001' AS v"}, {0},
         "[{\"k\":1,\"v\":[1,256]}]"},
        {"(uint64 -> uint64)", {"SELECT value FROM input"}, {"9223372036854775807"},
         "9223372036854775807"},
        {"(float16 -> float64)", {"SELECT value FROM input"}, {"0.5\n\"-Infinity\""},
         "0.5 \"-Infinity\""},
    };
    (void)state;
    check_examples(examples, FC_COUNT_OF(examples));
}

static void a_missing_value_is_null(void **state) {
    static const example examples[] = {
        {"(int32? -> int32?)", {"SELECT value + 1 FROM input"}, {"0\nnull\n2"}, "1 null 3"},
        {"(<c=str?,d=float64?> -> <s=str?,x=float32?,b=bool?>)",
         {"SELECT c AS s, d AS x, d > 0 AS b FROM input"}, {"null", "null\n0.5"},
         "{\"s\":null,\"x\":null,\"b\":null} {\"s\":null,\"x\":0.5,\"b\":true}"},
        {"(str?* -> str*)", {"SELECT quote(value) FROM input"}, {"[\"\",null]\n[null,\"a\"]"},
         "[\"''\",\"NULL\"] [\"NULL\",\"'a'\"]"},
        {"(int8[?]?* -> int8[?]?*)", {"SELECT value FROM input"}, {"[[],null,[0]]"}, "[[],null,[0]]"},
        {"(int8[1,2]? -> int8[1,2]?)", {"SELECT value FROM input"}, {"null\n[[0,0]]"}, "null [[0,0]]"},
        {"(str[?]?* -> str[?]?*)", {"SELECT value FROM input"}, {"[null,[],[\"\"]]"}, "[null,[],[\"\"]]"},
        {"(int32[?]? -> int32[?]?)", {"SELECT value FROM input"}, {"[1,2]\nnull\n[]\n[0]"},
         "[1,2] null [] [0]"},
        {"(str[2]? -> str[2]?)", {"SELECT value FROM input"}, {"null\n[\"a\",\"b\"]"}, "null [\"a\",\"b\"]"},
        {"(int32[2]? -> int32)", {"SELECT count(*) FROM input WHERE value IS NULL"}, {"[0,0]\nnull"}, "0 1"},
        {"( -> int32[?]?)", {"VALUES (NULL), (1)"}, {0}, "failed: NULL does not fit int32 inside a tensor"},
        {"( -> int32[?]?)", {"VALUES (1), (NULL)"}, {0}, "failed: the sequence int32?* may have missing"},
        {"( -> int32[2])", {"SELECT NULL"}, {0}, "failed: a lone NULL is a missing int32[2]?"},
        {"( -> int8[2]*)", {"SELECT NULL"}, {0}, "failed: declare it as int8[2]? to allow that"},
        {"( -> int32?)", {"SELECT 1 WHERE 0"}, {0}, "failed: found no row"},
        {"(float32? -> float32?)", {"SELECT value FROM input"}, {"\"NaN\""}, "null"},
    };
    (void)state;
    check_examples(examples, FC_COUNT_OF(examples));
}

/* The shape of LEAF's Reddit. */
#define COMMENTS "<x=str[?,2],y=<subreddit=str,score=int32,target_tokens=str[?,2],count_tokens=int8[?]>>*"
#define COMMENT "{\"x\":[[\"<BOS>\",\"a\"],[\"b\",\"a\"]],\"y\":{\"subreddit\":\"r\",\"score\":3," \
                "\"target_tokens\":[[\"a\",\"b\"],[\"a\",\"<EOS>\"]],\"count_tokens\":[2,2]}}"

static void a_row_may_hold_structs_and_tensors_of_texts(void **state) {
    static const example examples[] = {
        {"(" COMMENTS " -> " COMMENTS ")", {"SELECT * FROM input"}, {"[" COMMENT "," COMMENT "]\n[]"},
         "[" COMMENT "," COMMENT "] []"},
        {"(" COMMENTS " -> str*)",
         {"SELECT y_subreddit || atom || sum(y_score) FROM input, json_tree(x) WHERE type = 'text' GROUP BY atom"},
         {"[" COMMENT "]"}, "[\"r<BOS>3\",\"ra6\",\"rb3\"]"},
        {"(<<int32,<a=int32?>>,int32>* -> int32*)", {"SELECT _0__0 * 100 + ifnull(_0__1_a, 9) * 10 + _1 FROM input"},
         {"[[[1,{\"a\":2}],3],[[4,{\"a\":null}],5]]"}, "[123,495]"},
        {"(str[2]* -> str*)", {"SELECT value ->> 1 FROM input"},
         {"[[\"a\",\"q\\\"\\\\\\n\\u0001é\"],[\"\",\"\\udcff\"]]"}, "[\"q\\\"\\\\\\n\\u0001é\",\"\\udcff\"]"},
        {"(str[?]* -> str[?]*)", {"SELECT value FROM input ORDER BY value"},
         {"[[\"b\\t\"],[\"a\",\"\"],[]]"}, "[[\"a\",\"\"],[\"b\\t\"],[]]"},
        {"(str[?]* -> int32)", {"SELECT count(*) FROM input a JOIN input b USING (value)"},
         {"[[\"a\"],[\"b\"],[\"a\"]]"}, "5"},
        {"(str[?] -> <tags=str[?]>*)", {"SELECT json_group_array(value) FROM input"}, {"[\"a\",\"b\"]"},
         "[{\"tags\":[\"a\",\"b\"]}]"},
        {"( -> str[?,?])", {"SELECT '[[\"a\"], [\"b\"]]'"}, {0}, "[[\"a\"],[\"b\"]]"},
        {"( -> str[2]*)", {"SELECT json_array('a')"}, {0}, "failed: is not str[2] as JSON arrays"},
        {"( -> str[?]*)", {"SELECT 'a'"}, {0}, "failed: the text \"a\" is not str[?] as JSON arrays"},
        {"( -> str[?]*)", {"SELECT 1"}, {0}, "failed: the number 1 does not fit str[?]"},
        {"(str[1]* -> str*)", {"SELECT value ->> 0 FROM input"}, {"[[\"a\\u0000b\"]]"},
         "failed: SQLite cannot hold the str with a NUL inside a tensor"},
    };
    (void)state;
    check_examples(examples, FC_COUNT_OF(examples));
}

/* tests/crosscheck/test_statistics.py has the ordinary cases. */
static void statistics_hold_at_the_edges(void **state) {
    static const example examples[] = {
        {"(float64[?] -> float64?)", {"SELECT median(value) FROM input"},
         {"[]\n[1.5e308,1.7e308]\n[-1.7e308,1.7e308]\n[1,\"Infinity\"]\n[\"-Infinity\",\"Infinity\"]"},
         "null 1.6e+308 0.0 \"Infinity\" null"},
        {"(float64[?] -> float64)", {"SELECT percentile(value, 75) FROM input"},
         {"[-8.98846567431158e+307,8.98846567431158e+307]"}, "4.49423283715579e+307"},
        {"(float64[?] -> float64?)", {"SELECT stddev(value) FROM input"},
         {"[]\n[1]\n[-1e308,0,1e308]\n[0,5e-324,1e-323]"}, "null null 1e+308 5e-324"},
        {"(float64[?] -> float64)", {"SELECT variance(value) FROM input"}, {"[0,1e200]"}, "\"Infinity\""},
        {"(int32[?] -> float64)", {"SELECT MEDIAN(DISTINCT value) FILTER (WHERE value < 9) FROM input"},
         {"[1,1,1,2,9]"}, "1.5"},
        {"(str[?] -> float64)", {"SELECT variance(value) FROM input"}, {"[\"1\",\"2.5\",\"4\"]\n[\"1\",\"x\"]"},
         "2.25 failed: variance() takes numbers, but got the text \"x\""},
        {"( -> float64)", {"SELECT median(x'00')"}, {0}, "failed: median() takes numbers, but got a BLOB"},
        {"( -> float64)", {"SELECT stddev(1e999)"}, {0}, "failed: stddev() takes finite numbers"},
        {"(float64 -> float64)", {"SELECT percentile(7, value) FROM input"}, {"100.5"}, "failed: from 0 to 100"},
        {"(float64 -> float64)", {"SELECT percentile(7, value) FROM input"}, {"-0.5"}, "failed: from 0 to 100"},
        {"( -> float64)", {"SELECT percentile(7, NULL)"}, {0}, "failed: from 0 to 100"},
        {"(int32[?] -> float64)", {"SELECT percentile(1, value) FROM input"}, {"[1,2]"},
         "failed: the same second argument in every row"},
    };
    (void)state;
    check_examples(examples, FC_COUNT_OF(examples));
}

static void what_does_not_fit_is_a_failure_of_that_call(void **state) {
    static const example examples[] = {
        {"(int32 -> int8)", {"SELECT value AS n FROM input"}, {"127\n128\n-128"},
         "127 failed: column \"n\": the number 128 does not fit int8 -128"},
        {"(int32[?] -> <a=int32[?],b=int32>)",
         {"a", "SELECT value FROM input", "b", "SELECT sum(value) AS s FROM input WHERE value"},
         {"[1]\n[0]\n[2]"},
         "{\"a\":[1],\"b\":1} failed: query \"b\": column \"s\": NULL does not fit int32; "
         "declare it as int32? to allow that "
         "{\"a\":[2],\"b\":2}"},
        {"( -> int32)", {"SELECT 2.0"}, {0}, "2"},
        {"( -> int32)", {"SELECT 2.5"}, {0}, "failed: the number 2.5 does not fit int32"},
        {"( -> int32)", {"SELECT '2'"}, {0}, "failed: the text \"2\" does not fit int32"},
        {"( -> str)", {"SELECT 2"}, {0}, "failed: the number 2 does not fit str"},
        {"( -> bool)", {"SELECT 2"}, {0}, "failed: does not fit bool"},
        {"( -> float32)", {"SELECT 1e39"}, {0}, "failed: does not fit float32"},
        {"( -> int32)", {"SELECT 1 WHERE 0"}, {0}, "failed: found no row"},
        {"( -> int32)", {ENDLESS "SELECT n FROM c"}, {0}, "failed: more than one row"},
        {"( -> int32[3])", {"VALUES (1), (2)"}, {0}, "failed: found 2 rows, expected 3"},
        {"( -> int32[3])", {ENDLESS "SELECT n FROM c"}, {0}, "failed: more than 3 rows"},
        {"( -> int16[2]*)", {"SELECT x'010203'"}, {0}, "failed: 3 bytes does not fit int16[2]"},
        {"( -> int8[?,2])", {"SELECT x'010203'"}, {0}, "failed: 3 bytes does not fit int8[?,2]"},
        {"( -> bool[2]*)", {"SELECT x'0102'"}, {0}, "failed: does not fit bool[2]"},
        {"( -> int64)", {"SELECT length(zeroblob(300000000))"}, {0}, "failed: too big"},
        {"(int64[?] -> int64)", {"SELECT sum(value) FROM input"}, {"[9223372036854775807,1]"},
         "failed: integer overflow"},
        {"(float32[?] -> float32)", {"SELECT sum(value) FROM input"}, {"[1,\"NaN\"]"},
         "failed: table \"input\", row 2, column \"value\": SQLite cannot hold the float32 NaN"},
        {"(float64[?] -> int32)", {"SELECT count(*) FROM input WHERE value = 1"}, {"[1,\"NaN\"]"},
         "failed: cannot hold the float64 NaN"},
        {"(float64[?] -> int32)", {"SELECT count(*) FROM input"}, {"[1,\"NaN\"]"}, "2"},
        {"(uint64 -> uint64)", {"SELECT value FROM input"}, {"9223372036854775808"},
         "failed: cannot hold the uint64 9223372036854775808"},
    };
    (void)state;
    check_examples(examples, FC_COUNT_OF(examples));
}

static void types_and_queries_that_cannot_work_are_refused(void **state) {
    static const example examples[] = {
        {"(<d=<x=<y=int32,z=<>>>*> -> int32)", {"SELECT 1"}, {0},
         "refused: table \"d\": column \"x_z\" cannot be <>"},
        {"( -> <a_b=int32,a=<b=int32>>*)", {"SELECT 1 AS a_b"}, {0},
         "refused: two fields give the column \"a_b\""},
        {"( -> <z=complex64>)", {"SELECT 1"}, {0}, "refused: column \"z\" cannot be complex64"},
        {"( -> <w=int8[?,?]>*)", {"SELECT x'' AS w"}, {0}, "refused: \"w\": the size of a BLOB"},
        {"(<a_b=int32[1],a=<B=int32[1]>> -> int32)", {"SELECT 1"}, {0}, "refused: two fields"},
        {"(<x=int32,X=int32> -> int32)", {"SELECT 1"}, {0}, "refused: duplicate column name: X"},
        {"(<sqlite_x=int32[1]> -> int32)", {"SELECT 1"}, {0}, "refused: reserves this name"},
        {"( -> <a=int32,b=int32>)", {"SELECT 1 AS a, 2 AS c"}, {0}, "refused: no column named \"b\""},
        {"( -> <a=int32>)", {"SELECT 1 AS a, 2 AS a"}, {0}, "refused: more than one column"},
        {"( -> <a=int32[1],b=int32>)", {"SELECT 1"}, {0}, "refused: a query for each field"},
        {"( -> <a=int32[1],b=int32>)", {"a", "SELECT 1"}, {0}, "refused: no query for the result's table \"b\""},
        {"( -> <a=int32[1]>)", {"a", "SELECT 1", "c", "SELECT 1"}, {0}, "refused: query \"c\""},
        {"(<xs=int32[?],k=int32> -> int32)", {"SELECT 1 FROM data"}, {0},
         "refused: no such table: data; the parameter's tables are: xs(value), k(value)"},
        {"(int32 -> str)", {"SELECT \"valeu\" FROM input"}, {0}, "refused: no such column: valeu"},
        {"( -> int32)", {"SELECT :x"}, {0}, "refused: no variables"},
    };
    (void)state;
    check_examples(examples, FC_COUNT_OF(examples));
}

static void deterministic_sql_works_without_clock_or_time_zone(void **state) {
    static const example examples[] = {
        {"( -> int32)", {"SELECT 1; -- done"}, {0}, "1"},
        {"(int32[?] -> int32[?])", {"SELECT sum(value) OVER (ORDER BY rowid) FROM input"},
         {"[1,2,3]"}, "[1,3,6]"},
        {"(str -> int32)", {"SELECT sum(j.value ->> 'a') FROM input, json_each(input.value) AS j"},
         {"\"[{\\\"a\\\":1},{\\\"a\\\":2}]\""}, "3"},
        {"( -> int32)", {"SELECT sqrt(16) + ('Ab' LIKE 'a%')"}, {0}, "5"},
        {"(str -> str)", {"SELECT date(value, '+1 day') FROM input"},
         {"\"2024-02-28\"\n\"NoW\"\n\"2023-02-28\""},
         "\"2024-02-29\" failed: date() may not read the clock: pass the time in as data \"2023-03-01\""},
        {"( -> str)", {"SELECT strftime('now %Y', 0, 'unixepoch')"}, {0}, "\"now 1970\""},
        {"(str?* -> str?*)", {"SELECT strftime('%Y-%m-%d %H:%M:%f', value) FROM input"},
         {"[\"2024-02-29T23:59:58.123456789Z\",\"2024-02-29T23:30:00-01:00\",\"12:30:00.250\",null]"},
         "[\"2024-02-29 23:59:58.123\",\"2024-03-01 00:30:00.000\",\"2000-01-01 12:30:00.250\",null]"},
        /* As Postgres, BigQuery, Polars, Snowflake, Go and spreadsheets write them. */
        {"(str* -> str*)", {"SELECT DISTINCT datetime(value) FROM input"},
         {"[\"2024-01-02 03:04:05+00\",\"2024-01-01 22:04:05.5-05\",\"2024-01-02 03:04:05.123456 UTC\","
          "\"2024-01-02T08:34:05.000000+0530\",\"2024-01-01 19:04:05.000 -0800\","
          "\"2024-01-02 03:04:05 +0000 UTC\",\"2024/1/2 3:04:05\",\"2024-01-02 04:04:05+01:00\"]"},
         "[\"2024-01-02 03:04:05\"]"},
        {"(str* -> str?*)", {"SELECT date(value) FROM input"}, {"[\"\",\"NA\",\"2024.1.2\"]"},
         "[null,null,\"2024-01-02\"]"},
        {"( -> str)", {"SELECT date('01/02/2024')"}, {0}, "failed: the order of day and month"},
        {"( -> str)", {"SELECT strftime('%Y', '2024-01-02 03:04:05 PST')"}, {0}, "failed: cannot read"},
        {"( -> str)", {"SELECT time('2024-01-02 03:04:05 PM')"}, {0}, "failed: cannot read"},
        {"( -> str)", {"SELECT date('240102')"}, {0}, "failed: dashes"},
        {"( -> str)", {"SELECT date(1704164645)"}, {0}, "failed: 'unixepoch'"},
        {"( -> str)", {"SELECT date('86400', 'unixepoch')"}, {0}, "\"1970-01-02\""},
        {"( -> str?)", {"SELECT date('2024-01-02', NULL)"}, {0}, "null"},
        {"(str* -> str*)", {"SELECT date(value, '+0 days') FROM input"},
         {"[\"2024-12-31 23:59:59.999999\",\"9999-12-31 23:59:59.999999999Z\",\"2024-12-31T22:59:59.9995-01:00\"]"},
         "[\"2024-12-31\",\"9999-12-31\",\"2024-12-31\"]"},
        {"( -> str)", {"SELECT strftime('0:00.9999 %s', '1970-01-01 00:00:01.9999')"}, {0}, "\"0:00.9999 1\""},
        {"( -> str)", {"SELECT datetime()"}, {0}, "failed: the clock"},
        {"( -> str)", {"SELECT strftime('%s')"}, {0}, "failed: the clock"},
        {"( -> int64)", {"SELECT unixepoch(x'6e6f7700ff')"}, {0}, "failed: the clock"},
        {"( -> str)", {"SELECT time(0, 'unixepoch', 'LocalTime')"}, {0}, "failed: the time zone"},
        {"( -> float64)", {"SELECT julianday('2020-01-01', 'utc')"}, {0}, "failed: the time zone"},
    };
    (void)state;
    check_examples(examples, FC_COUNT_OF(examples));
}

static void all_but_one_plain_select_is_refused(void **state) {
    static const char *const queries[] = {
        "", "-- nothing", "SELECT 1; SELECT 2", "SELECT 1;;SELECT 2", "SELECT 1; nonsense",
        "EXPLAIN SELECT 1", "ATTACH 'other.db' AS other", "VACUUM", "VACUUM INTO 'copy.db'",
        "PRAGMA page_size", "COMMIT", "REINDEX", "CREATE TEMP TABLE t(x)", "DELETE FROM input",
        "SELECT count(*) FROM sqlite_master", "SELECT name FROM sqlite_temp_schema",
        "SELECT count(*) FROM pragma_function_list", "SELECT count(*) FROM dbstat",
        "SELECT count(*) FROM sqlite_stmt", "SELECT random()", "SELECT randomblob(1)",
        "SELECT current_timestamp", "SELECT changes()", "SELECT sqlite_version()",
        "SELECT load_extension('x')", "SELECT fts3_tokenizer('simple')", "SELECT printf('%d', 1)",
        "SELECT format('%d', 1)", "SELECT instr('a', 'a')",
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(queries); i++)
        check_examples(&(example){"(int32 -> int32)", {queries[i]}, {0}, "refused: "}, 1);
}
// clang-format on

static const example counting = {
    "(int64 -> int64)",
    {"WITH RECURSIVE c(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM c, input WHERE n != value) "
     "SELECT max(n) FROM c"},
    {"1\n-1\n3"},
    NULL};

static void a_timeout_fails_only_its_call(void **state) {
    (void)state;
    fixture f;
    fc_error err;
    assert_ok(set_up(&f, &counting, &err));
    f.calls.timeout_ms = 200;
    assert_string_equal(run(&f), "1 failed: timed out after 200 ms (--client-timeout) 3");
    f.calls.stop_at_failure = true;
    assert_string_equal(run(&f), "1 failed: timed out after 200 ms (--client-timeout)");
    f.calls.byte_budget = 1;
    assert_string_equal(run(&f), "1");
    tear_down(&f);
}

static bool beat_twice(void *context) {
    return ++*(int *)context <= 2;
}

static void the_pulse_stops_a_batch_and_blames_nobody(void **state) {
    (void)state;
    fixture f;
    fc_error err;
    size_t done;
    int beats = 0;
    assert_ok(set_up(&f, &counting, &err));
    f.calls.pulse = (fc_pulse){beat_twice, &beats};
    assert_int_equal(map(&f, &done, &err), FC_ERR_STOPPED);
    assert_int_equal(beats, 3);
    assert_int_equal(f.failures.count, 0);

    f.calls.pulse = (fc_pulse){0};
    f.calls.arguments[0].first = 2;
    f.calls.count = 1;
    assert_string_equal(run(&f), "3");
    tear_down(&f);
}

static void the_pulse_beats_across_short_calls(void **state) {
    (void)state;
    fixture f;
    fc_error err;
    size_t done;
    int beats = 2;
    assert_ok(set_up(&f, &(example){"( -> int32)", {"SELECT 1"}, {0}, NULL}, &err));
    f.calls.count = 1000;
    f.calls.pulse = (fc_pulse){beat_twice, &beats};
    assert_int_equal(map(&f, &done, &err), FC_ERR_STOPPED);
    tear_down(&f);
}

static void endless_rows_end_when_the_room_is_used_up(void **state) {
    (void)state;
    fc_error err;
    sqlite3 *db;
    sqlite3_stmt *statement;
    fc_sql_guard guard = {0};
    fc_type *type;
    fc_sql_form form;
    fc_sql_reader *reader;
    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    assert_ok(fc_sql_guard_install(&guard, db, &err));
    assert_ok(fc_sql_guard_prepare(&guard, ENDLESS "SELECT n FROM c", &statement, &err));
    assert_ok(fc_type_parse("int64*", &type, &err));
    assert_ok(fc_sql_table_form(type, &form, &err));
    assert_ok(fc_sql_reader_new(&form, statement, &reader, &err));

    fc_column *out = fc_column_new(type);
    guard.budget = fc_budget_of(&(fc_calls){0});
    guard.budget.result = FC_MAX_VALUE_BYTES - 800;
    guard.budget.next_check = 800;
    assert_fails(fc_sql_reader_read(reader, &guard, statement, out, &err), FC_ERR_COMPUTE,
                 "larger than the limit");
    assert_int_equal(out->children[0].rows, 100);

    fc_column_free(out);
    fc_sql_reader_free(reader);
    fc_type_free(type);
    sqlite3_finalize(statement);
    sqlite3_close(db);
}

#define UP_TO_INPUT                                                                                \
    "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < (SELECT value FROM " \
    "input)) "
#define SORT                                                                                       \
    UP_TO_INPUT "SELECT count(*) FROM (SELECT n, zeroblob(100000) || n AS b FROM c ORDER BY b "    \
                "LIMIT -1 OFFSET 0)"
#define OVER_MEMORY "failed: needs more than 8 MiB of memory (--client-memory-mb)"

/* Each unit of the input takes 100 KB, so 60 fit 8 MiB again and again, and 100 never. */
static void each_call_has_bounds_of_its_own(void **state) {
    static const example cases[] = {
        {"(int64 -> int64)",
         {"SELECT length(CAST(zeroblob(value * 100000) AS TEXT)) + value FROM input"},
         {"60\n100\n60\n60"},
         "60 " OVER_MEMORY " 60 60"},
        {"(int64 -> str*)",
         {UP_TO_INPUT "SELECT CAST(zeroblob(iif(n > 1, 100000, 0)) AS TEXT) FROM c"},
         {"1\n100\n1"},
         "[\"\"] " OVER_MEMORY " [\"\"]"},
        {"(int64 -> float64)",
         {UP_TO_INPUT "SELECT median(a.n) FROM c a, c b"},
         {"499\n999\n499"},
         "250.0 " OVER_MEMORY " 250.0"},
        {"(int64 -> int8[100000]?*)",
         {UP_TO_INPUT "SELECT NULL FROM c"},
         {"1\n100\n1"},
         "[null] " OVER_MEMORY " [null]"},
        {"(int64 -> int64)",
         {SORT},
         {"60\n100\n60\n60"},
         "60 failed: needs more than 8 MiB of temporary files (--client-disk-mb) 60 60"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fixture f;
        fc_error err;
        assert_ok(set_up(&f, &cases[i], &err));
        f.calls.memory_bytes = f.calls.disk_bytes = 8 * FC_MIB;
        assert_string_equal(run(&f), cases[i].outcome);
        if (f.results->child_count) assert_true(f.results->children[0].data.capacity < FC_MIB);
        tear_down(&f);
    }
}

static void what_multiplies_when_compiled_is_refused(void **state) {
    static const char *const steps[] = {"SELECT v + v AS v FROM t",
                                        "SELECT v FROM t UNION ALL SELECT v FROM t"};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(steps); i++) {
        for (int depth = 5; depth <= 30; depth += 25) {
            fc_buffer sql = {0};
            fc_buffer_append_text(&sql, "WITH t0 AS (SELECT value AS v FROM input)");
            for (int n = 1; n <= depth; n++) {
                fc_buffer_printf(&sql, ", t%d AS (", n);
                for (const char *c = steps[i]; *c; c++)
                    fc_buffer_printf(&sql, *c == 't' ? "%c%d" : "%c", *c, n - 1);
                fc_buffer_append_text(&sql, ")");
            }
            fc_buffer_printf(&sql, " SELECT sum(v) FROM t%d", depth);
            check_examples(&(example){"(int64 -> int64)",
                                      {fc_buffer_text(&sql)},
                                      {"1"},
                                      depth == 5 ? "32" : "refused: more than 56 MiB to compile"},
                           1);
            fc_buffer_free(&sql);
        }
    }
}

static void quotes_in_a_name_are_doubled(void **state) {
    (void)state;
    fc_buffer sql = {0};
    fc_sql_append_name(&sql, "a\"); --");
    assert_string_equal(fc_buffer_text(&sql), "\"a\"\"); --\"");
    fc_buffer_free(&sql);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_tables),
        cmocka_unit_test(a_missing_value_is_null),
        cmocka_unit_test(a_row_may_hold_structs_and_tensors_of_texts),
        cmocka_unit_test(statistics_hold_at_the_edges),
        cmocka_unit_test(what_does_not_fit_is_a_failure_of_that_call),
        cmocka_unit_test(types_and_queries_that_cannot_work_are_refused),
        cmocka_unit_test(deterministic_sql_works_without_clock_or_time_zone),
        cmocka_unit_test(all_but_one_plain_select_is_refused),
        cmocka_unit_test(a_timeout_fails_only_its_call),
        cmocka_unit_test(the_pulse_stops_a_batch_and_blames_nobody),
        cmocka_unit_test(the_pulse_beats_across_short_calls),
        cmocka_unit_test(endless_rows_end_when_the_room_is_used_up),
        cmocka_unit_test(each_call_has_bounds_of_its_own),
        cmocka_unit_test(what_multiplies_when_compiled_is_refused),
        cmocka_unit_test(quotes_in_a_name_are_doubled),
    };
    fc_sql_configure_process();
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "random_query.h"

#include "base/memory.h"

#include <stdio.h>

typedef enum kind { INTEGER, REAL, TEXT } kind;

typedef struct named {
    char text[200];
    kind kind;
} named;

typedef struct names {
    named items[24];
    size_t count;
} names;

typedef struct writer {
    fc_random *random;
    fc_buffer *sql;
    const names *columns; /* What an expression may read. */
    const names *grouped; /* If set, what an aggregate in it may read. */
    const char *window;   /* If set, it may call window functions with these keys. */
    bool *names_window;
} writer;

static bool one_in(const writer *w, uint64_t n) {
    return fc_random_below(w->random, n) == 0;
}

static void put(const writer *w, const char *text) {
    fc_buffer_append_text(w->sql, text);
}

static void add_name(names *list, const char *text, kind of) {
    named *added = &list->items[list->count++];
    snprintf(added->text, sizeof added->text, "%.199s", text);
    added->kind = of;
}

static kind any_kind(const writer *w) {
    static const kind kinds[] = {INTEGER, INTEGER, INTEGER, REAL, REAL, TEXT};
    return PICK(w->random, kinds);
}

static void put_literal(const writer *w, kind of) {
    static const char *const usual[][6] = {{"0", "1", "2", "3", "-1", "10"},
                                           {"0.0", "1.0", "2.5", "-.5", "1e1", "0.1"},
                                           {"''", "'a'", "'b'", "'it''s'", "'1'", "'abcdefgh2'"}};
    static const char *const rare[][4] = {
        {"NULL", "9223372036854775807", "-9223372036854775808", "9007199254740993"},
        {"-0.0", "1e999", "9007199254740992.0", "2.2250738585072011e-308"},
        {"NULL", "'é'", "x'61'", "'a' COLLATE NOCASE"}};
    put(w, one_in(w, 20) ? PICK(w->random, rare[of]) : PICK(w->random, usual[of]));
}

static void put_leaf(const writer *w, kind of) {
    for (int tries = 0; tries < 8 && w->columns->count; tries++) {
        const named *column = &w->columns->items[fc_random_below(w->random, w->columns->count)];
        if (column->kind != of) continue;
        put(w, column->text);
        return;
    }
    put_literal(w, of);
}

static void put_expression(const writer *w, kind of, int depth);

/* In a pattern, I, R and T stand for expressions of each kind, N for a number, S for one of the
 * kind `same`, and L for a literal of it. */
static void put_pattern(const writer *w, const char *pattern, kind same, int depth) {
    for (; *pattern; pattern++) {
        switch (*pattern) {
        case 'I': put_expression(w, INTEGER, depth); break;
        case 'R': put_expression(w, REAL, depth); break;
        case 'T': put_expression(w, TEXT, depth); break;
        case 'N': put_expression(w, one_in(w, 2) ? INTEGER : REAL, depth); break;
        case 'S': put_expression(w, same, depth); break;
        case 'L': put_literal(w, same); break;
        default: fc_buffer_append(w->sql, pattern, 1);
        }
    }
}

static void put_aggregate(const writer *w, kind of) {
    static const char *const patterns[][8] = {
        {"count(*)", "count(*)", "count(S)", "count(distinct S)", "sum(I)", "sum(distinct I)",
         "min(I)", "max(I)"},
        {"sum(R)", "total(N)", "avg(N)", "avg(distinct N)", "min(R)", "max(R)", "sum(R)",
         "sum(iif(I, R, I))"},
        {"min(T)", "max(T)", "min(T)", "max(T)", "min(T)", "max(T)", "min(T)", "max(distinct T)"}};
    const writer inner = {w->random, w->sql, w->grouped ? w->grouped : w->columns,
                          NULL,      NULL,   NULL};
    const char *pattern;
    do {
        pattern = PICK(w->random, patterns[of]);
    } while (w->window && strstr(pattern, "distinct"));
    put_pattern(&inner, pattern, any_kind(w), 1);
    if (one_in(w, 6)) put_pattern(&inner, " filter (where I)", of, 1);
}

static void put_window_function(const writer *w, kind of) {
    static const char *const shifts[] = {"lag(S)",     "lead(S)",      "lag(S, 2)",
                                         "lead(S, 0)", "lag(S, 1, S)", "lead(S, 3, L)"};
    static const char *const ranks[] = {"row_number()", "rank()", "dense_rank()"};
    static const char *const frames[] = {" rows unbounded preceding",
                                         " rows between unbounded preceding and current row",
                                         " rows unbounded preceding", " rows 1 preceding"};
    writer inner = *w;
    inner.window = NULL;
    if (of == INTEGER && one_in(w, 4))
        put(w, PICK(w->random, ranks));
    else if (one_in(w, 2))
        put_pattern(&inner, PICK(w->random, shifts), of, 1);
    else
        put_aggregate(w, of);
    if (one_in(w, 5)) {
        put(w, " over w");
        *w->names_window = true;
        return;
    }
    fc_buffer_printf(w->sql, " over (%s%s)", one_in(w, 30) ? "" : w->window,
                     one_in(w, 4) ? PICK(w->random, frames) : "");
}

static void put_expression(const writer *w, kind of, int depth) {
    // clang-format off
    static const char *const integers[] = {
        "I + I", "I - I", "I * I", "I / I", "I % I", "- I", "abs(I)", "cast(N as integer)",
        "(N < N)", "N <= N", "(N > N)", "N >= N", "(S = S)", "(S = L)", "(S == S)", "(S != S)",
        "(S <> S)", "(T < T)", "(S is S)", "(S is not S)", "(S is null)", "N is not null",
        "(N and N)", "I and I", "(N or N)", "I or I", "(not N)", "not I", "(S in (L, L, L))",
        "(S not in (L))", "(N in (1, 2.0))", "(S between S and S)", "N not between N and N",
        "(S = L or S = L)", "(S = L and N > N)"};
    static const char *const reals[] = {
        "R + N", "N - R", "R * N", "N / R", "R / N", "- R", "abs(R)", "cast(N as real)",
        "coalesce(R, 0)", "iif(I, R, I)"};
    static const char *const any[] = {
        "(S)", "coalesce(S, S, L)", "ifnull(S, S)", "nullif(S, S)", "iif(N, S, S)",
        "case when N then S end", "case when I then S when I then S else S end",
        "case I when I then S else S end", "case T when T then S end"};
    // clang-format on
    if (one_in(w, 150)) of = any_kind(w);
    if (w->grouped && !one_in(w, 3)) {
        if (depth == 0 || !one_in(w, 4)) {
            put_aggregate(w, of);
            return;
        }
    } else if (w->window && one_in(w, 2)) {
        put_window_function(w, of);
        return;
    }
    if (depth == 0 || one_in(w, 3))
        one_in(w, 8) ? put_literal(w, of) : put_leaf(w, of);
    else if (of == TEXT || one_in(w, 5))
        put_pattern(w, PICK(w->random, any), of, depth - 1);
    else if (of == INTEGER)
        put_pattern(w, PICK(w->random, integers), any_kind(w), depth - 1);
    else
        put_pattern(w, PICK(w->random, reals), of, depth - 1);
}

/* Often with an equality, from which SQLite's planner draws conclusions about the rest. */
static void put_condition(const writer *w, const char *clause) {
    put(w, clause);
    if (w->columns->count == 0 || one_in(w, 2)) {
        put_expression(w, INTEGER, 2);
        return;
    }
    static const char *const numbers[] = {"C = N and I",
                                          "C = 1 and C / 2 = 0",
                                          "C = 1.0 and C / 2 > 0",
                                          "C / 2 = 0",
                                          "C in (1, 2.0, 9007199254740993)",
                                          "C = 9007199254740993",
                                          "C is N and N = C",
                                          "C > N and C <= N"};
    const named *column = &w->columns->items[fc_random_below(w->random, w->columns->count)];
    for (const char *at = column->kind == TEXT ? "C = T and I" : PICK(w->random, numbers); *at;
         at++) {
        if (*at == 'C')
            put(w, column->text);
        else
            put_pattern(w, (char[]){*at, '\0'}, INTEGER, 0);
    }
}

static void put_select(fc_random *random, fc_buffer *sql, fc_buffer *with, int depth, names *out);

static void put_subquery(const writer *w, fc_buffer *with, int depth, names *columns) {
    fc_buffer inner = {0};
    put_select(w->random, &inner, with, depth + 1, columns);
    if (one_in(w, 3)) {
        fc_buffer_printf(with, "%s t%d as (%s)", with->size ? "," : "WITH", depth,
                         fc_buffer_text(&inner));
        fc_buffer_printf(w->sql, "t%d", depth);
    } else {
        fc_buffer_printf(w->sql, "(%s)%s", fc_buffer_text(&inner), one_in(w, 3) ? " sub" : "");
    }
    fc_buffer_free(&inner);
}

static void put_sources(const writer *w, fc_buffer *with, int depth, names *columns) {
    static const named data[] = {
        {"i", INTEGER}, {"k", INTEGER}, {"data.k", INTEGER},    {"u", INTEGER},
        {"b", INTEGER}, {"f", REAL},    {"\"F\"", REAL},        {"g", REAL},
        {"s", TEXT},    {"key", TEXT},  {"data.rowid", INTEGER}};
    const bool has_context = one_in(w, 6), context_leads = has_context && one_in(w, 2);
    put(w, context_leads ? " FROM context, " : " FROM ");
    if (depth < 2 && one_in(w, 2 + (uint64_t)depth)) {
        put_subquery(w, with, depth, columns);
    } else if (one_in(w, 12)) {
        put(w, "xs AS v");
        add_name(columns, "v.value", INTEGER);
        add_name(columns, has_context ? "value" : "rowid", INTEGER);
    } else {
        put(w, "data");
        for (size_t i = 0; i < FC_COUNT_OF(data); i++)
            add_name(columns, data[i].text, data[i].kind);
    }
    if (!has_context) return;
    if (!context_leads) put(w, ", context");
    add_name(columns, "n", INTEGER);
    add_name(columns, "context.x", REAL);
    add_name(columns, "t", TEXT);
}

/* Writes up to `most` keys, and lists them. */
static void put_keys(const writer *w, const char *clause, uint64_t most, names *keys) {
    for (uint64_t i = fc_random_below(w->random, most + 1); i > 0; i--, clause = ", ") {
        fc_buffer key = {0};
        writer inner = *w;
        inner.sql = &key;
        const kind of = any_kind(w);
        put(&inner, "(");
        put_expression(&inner, of, one_in(w, 3));
        put(&inner, ")");
        fc_buffer_printf(w->sql, "%s%s", clause, fc_buffer_text(&key));
        if (keys) add_name(keys, fc_buffer_text(&key), of);
        if (!keys && one_in(w, 2)) put(w, " DESC");
        fc_buffer_free(&key);
    }
}

/* An alias may hide a column. */
static void put_results(const writer *w, names *out) {
    static const char *const aliases[][3] = {
        {"c0", "c0", "k"}, {"c1", "c1", "f"}, {"c2", "c2", "s"}, {"c3", "c3", "i"}};
    for (uint64_t i = 0, last = fc_random_below(w->random, FC_COUNT_OF(aliases)); i <= last; i++) {
        const kind of = any_kind(w);
        put(w, i ? ", " : " ");
        put_expression(w, of, (int)fc_random_below(w->random, 3));
        add_name(out, PICK(w->random, aliases[i]), of);
        fc_buffer_printf(w->sql, " %s%s", one_in(w, 4) ? "" : "AS ", out->items[i].text);
    }
}

static void put_order(const writer *w, const names *results) {
    const char *clause = " ORDER BY ";
    for (uint64_t i = 1 + fc_random_below(w->random, 2); i > 0; i--, clause = ", ") {
        const size_t result = fc_random_below(w->random, results->count);
        put(w, clause);
        if (one_in(w, 3))
            put_expression(w, any_kind(w), 1);
        else if (one_in(w, 3))
            fc_buffer_printf(w->sql, "%zu", result + 1);
        else
            fc_buffer_printf(w->sql, one_in(w, 5) ? "(%s)" : "%s", results->items[result].text);
        put(w, one_in(w, 2) ? " DESC" : one_in(w, 4) ? " ASC" : "");
    }
}

static void add_aliases(names *to, const names *results) {
    for (size_t i = 0; i < results->count; i++)
        if (results->items[i].text[0] == 'c')
            add_name(to, results->items[i].text, results->items[i].kind);
}

static void put_select(fc_random *random, fc_buffer *sql, fc_buffer *with, int depth, names *out) {
    fc_buffer from = {0}, group = {0}, window = {0};
    names columns = {0}, keys = {0};
    bool names_window = false;
    writer w = {random, &from, &columns, NULL, NULL, &names_window};
    put_sources(&w, with, depth, &columns);
    const bool has_groups = one_in(&w, 3), has_windows = !has_groups && one_in(&w, 3);
    w.sql = &group;
    if (has_groups) put_keys(&w, " GROUP BY ", 2, &keys);
    w.sql = &window;
    if (has_windows && one_in(&w, 2)) put_keys(&w, "PARTITION BY ", 2, &keys);
    if (has_windows) put_keys(&w, " ORDER BY ", 2, NULL);

    w.sql = sql;
    writer results = w;
    if (has_groups && !one_in(&w, 20)) results.columns = &keys;
    if (has_windows && keys.count && one_in(&w, 2)) results.columns = &keys;
    if (has_groups) results.grouped = &columns;
    if (has_windows) results.window = fc_buffer_text(&window);
    put(&w, one_in(&w, 4) ? "SELECT DISTINCT" : "select /* ( */ -- from\n");
    put_results(&results, out);
    results.window = NULL;
    put(&w, fc_buffer_text(&from));
    if (!has_groups && !has_windows && one_in(&w, 3)) add_aliases(&columns, out);
    if (one_in(&w, columns.count < 8 ? 2 : 3)) put_condition(&w, " WHERE ");
    put(&w, fc_buffer_text(&group));
    if (has_groups) add_aliases(&keys, out);
    if (has_groups && one_in(&w, 4)) put_condition(&results, " HAVING ");
    if (names_window) fc_buffer_printf(sql, " WINDOW w AS (%s)", fc_buffer_text(&window));
    if (one_in(&w, depth ? 30 : 2)) put_order(&results, out);
    if (one_in(&w, depth ? 30 : 6))
        fc_buffer_printf(sql, " LIMIT %d", (int)fc_random_below(random, 5));
    fc_buffer_free(&from);
    fc_buffer_free(&group);
    fc_buffer_free(&window);
}

static const char *pick_dtype(const writer *w, kind of) {
    static const char *const fitting[] = {"int64?", "float64?", "str?"};
    static const char *const others[] = {"int64",    "int8?",    "uint32?", "bool?",
                                         "float32?", "float16?", "float64", "str"};
    return one_in(w, 12) ? PICK(w->random, others) : fitting[of];
}

void random_query(fc_random *random, fc_buffer *sql, fc_buffer *type) {
    fc_buffer with = {0}, select = {0};
    names results = {0};
    put_select(random, &select, &with, 0, &results);
    fc_buffer_printf(sql, "%s %s", fc_buffer_text(&with), fc_buffer_text(&select));
    fc_buffer_free(&with);
    fc_buffer_free(&select);

    const writer w = {.random = random, .sql = type};
    if (results.count == 1 && one_in(&w, 3)) {
        static const char *const shapes[] = {"[?]", "[?]?", "[2]", "?", "?*"};
        const char *dtype = pick_dtype(&w, results.items[0].kind);
        fc_buffer_printf(type, "%.*s%s", (int)strcspn(dtype, "?"), dtype, PICK(random, shapes));
        return;
    }
    for (size_t i = results.count; i-- > 0;) {
        fc_buffer_printf(type, "%s%s=%s", i + 1 == results.count ? "<" : ",", results.items[i].text,
                         pick_dtype(&w, results.items[i].kind));
    }
    put(&w, one_in(&w, 10) ? ">" : ">*");
}

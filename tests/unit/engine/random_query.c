#include "random_query.h"

#include "base/memory.h"

typedef enum kind { INTEGER, REAL, TEXT } kind;

typedef struct names {
    size_t count;
    const char *texts[8];
    kind kinds[8];
} names;

typedef enum form { PLAIN, AGGREGATED, WINDOWED } form;

typedef struct writer {
    fc_random *random;
    fc_buffer *sql;
    const names *columns;
    form form;
    const char *order;
} writer;

static bool one_in(const writer *w, uint64_t n) {
    return fc_random_below(w->random, n) == 0;
}

static kind any_kind(const writer *w) {
    static const kind kinds[] = {INTEGER, INTEGER, INTEGER, REAL, REAL, TEXT};
    return PICK(w->random, kinds);
}

static const char *pick_leaf(const writer *w, kind of) {
    static const char *const literals[][6] = {
        {"0", "1", "2", "3", "9007199254740993", "9223372036854775807"},
        {"0.0", "1.0", "2.5", "0.1", "1e308", "9223372036854775808"},
        {"''", "'a'", "'1'", "NULL", "NULL", "NULL"}};
    for (int tries = one_in(w, 6) && of != TEXT ? 0 : 20; tries > 0 && w->form != AGGREGATED;
         tries--) {
        const size_t column = fc_random_below(w->random, w->columns->count);
        if (w->columns->kinds[column] == of) return w->columns->texts[column];
    }
    return PICK(w->random, literals[of]);
}

static void put_expression(const writer *w, kind of, int depth);

/* In a pattern, I and R stand for an integer and a real, N for either, A for anything, S for one of
 * the kind `same`, and W for the window. */
static void put_pattern(const writer *w, const char *pattern, kind same, int depth) {
    for (; *pattern; pattern++) {
        switch (*pattern) {
        case 'I': put_expression(w, INTEGER, depth); break;
        case 'R': put_expression(w, REAL, depth); break;
        case 'N': put_expression(w, one_in(w, 2) ? INTEGER : REAL, depth); break;
        case 'A': put_expression(w, any_kind(w), depth); break;
        case 'S': put_expression(w, same, depth); break;
        case 'W': fc_buffer_printf(w->sql, "over (order by %s)", w->order); break;
        default: fc_buffer_append(w->sql, pattern, 1);
        }
    }
}

static void put_expression(const writer *w, kind of, int depth) {
    // clang-format off
    static const char *const integers[] = {
        "I + I", "I - I", "I * I", "I / I", "(N < N)", "N <= N", "(N > N)", "N>=N", "(N = N)",
        "N != N", "(N <> N)", "(A is null)", "N is not null", "(N and N)", "I and I", "(N or N)",
        "I or I"};
    static const char *const reals[] = {"R + N", "N - R", "R * N", "N / R", "R / N"};
    static const char *const any[] = {"(S)", "case when N then S else S end"};
    static const char *const beyond[] = {"- N", "I % I", "not N", "A = A", "coalesce(S, A)"};
    static const char *const aggregates[][5] = {
        {"count(*)", "count(A)", "sum(I)", "min(I)", "max(I)"},
        {"sum(R)", "total(N)", "avg(N)", "min(R)", "max(R)"}};
    static const char *const windows[] = {"lag(S) W", "lead(S) W"};
    // clang-format on
    writer inner = *w;
    inner.form = PLAIN;
    if (one_in(w, 200)) of = any_kind(w);
    if (one_in(w, 100))
        put_pattern(one_in(w, 2) ? w : &inner, PICK(w->random, beyond), of, 0);
    else if (w->form == AGGREGATED && of != TEXT && !one_in(w, depth ? 2 : 6))
        put_pattern(&inner, PICK(w->random, aggregates[of]), of, 1);
    else if (w->form == WINDOWED && one_in(w, 3))
        put_pattern(&inner, PICK(w->random, windows), of, 1);
    else if (depth == 0 || one_in(w, 3))
        fc_buffer_append_text(w->sql, pick_leaf(w, of));
    else if (of == TEXT || one_in(w, 6))
        put_pattern(w, PICK(w->random, any), of, depth - 1);
    else
        put_pattern(w, of == REAL ? PICK(w->random, reals) : PICK(w->random, integers), of,
                    depth - 1);
}

static names put_select(fc_random *random, fc_buffer *sql, int depth) {
    static const char *const aliases[][2] = {{"c0", "k"}, {"c1", "f"}, {"c2", "s"}};
    static const char *const directions[] = {"", " ASC", " DESC"};
    static const form forms[] = {PLAIN, AGGREGATED, WINDOWED};
    names columns = {8,
                     {"i", "k", "u", "b", "F", "g", "s", "key"},
                     {INTEGER, INTEGER, INTEGER, INTEGER, REAL, REAL, TEXT, TEXT}};
    writer w = {random, sql, &columns, PICK(random, forms), NULL};
    fc_buffer inner = {0};
    if (depth < 2 && one_in(&w, 2)) columns = put_select(random, &inner, depth + 1);
    const char *key = columns.texts[fc_random_below(random, FC_MIN(columns.count, 6))];
    char *order = fc_format("%s%s", key, PICK(random, directions));
    w.order = order;

    const bool has_with = inner.size && depth == 0 && one_in(&w, 2);
    if (has_with) fc_buffer_printf(sql, "WITH t AS (%s) ", fc_buffer_text(&inner));
    fc_buffer_append_text(sql, one_in(&w, 3) ? "SELECT DISTINCT " : "select -- from\n");
    names results = {.count = 1 + fc_random_below(random, FC_COUNT_OF(aliases))};
    for (size_t i = 0; i < results.count; i++) {
        do {
            results.kinds[i] = any_kind(&w);
        } while (results.kinds[i] == TEXT && w.form == AGGREGATED);
        results.texts[i] = PICK(random, aliases[i]);
        put_expression(&w, results.kinds[i], (int)fc_random_below(random, 3));
        fc_buffer_printf(sql, " %s%s%s", one_in(&w, 4) ? "" : "AS ", results.texts[i],
                         i + 1 < results.count ? ", " : " FROM ");
    }
    if (inner.size && !has_with)
        fc_buffer_printf(sql, "(%s)", fc_buffer_text(&inner));
    else
        fc_buffer_append_text(sql, has_with ? "t" : "data");
    if (one_in(&w, 50)) fc_buffer_append_text(sql, " LIMIT 2");
    fc_buffer_free(&inner);
    free(order);
    return results;
}

void random_query(fc_random *random, fc_buffer *sql, fc_buffer *type) {
    static const char *const fitting[] = {"int64?", "float64?", "str?"};
    static const char *const others[] = {"int64",    "int8?",    "uint32?", "bool?",
                                         "float32?", "float16?", "float64", "str"};
    const names results = put_select(random, sql, 0);
    const writer w = {.random = random};
    const bool is_lone = results.count == 1 && one_in(&w, 3);
    for (size_t i = results.count; i-- > 0;) {
        if (!is_lone)
            fc_buffer_printf(type, "%s%s=", i + 1 == results.count ? "<" : ",", results.texts[i]);
        fc_buffer_append_text(type,
                              one_in(&w, 12) ? PICK(random, others) : fitting[results.kinds[i]]);
    }
    fc_buffer_printf(type, "%s%s", is_lone ? "" : ">", one_in(&w, 10) ? "" : "*");
}

/* SQLite has compiled the text, so this reports no mistakes: whatever it does not know refuses the
 * query. From then on nothing is accepted and every step is the first, so callers need not check.
 */
#include "engine/sql/direct/plan.h"

#define DIGITS "0123456789"
#define WORD DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MAX_QUERY_BYTES = 4096, MAX_DEPTH = 32 };

/* What one SELECT reads, and what has been found in its results. */
typedef struct scope {
    bool reads_table; /* Otherwise a subquery. */
    fc_direct_results source;
    bool has_column, has_aggregate; /* The first means outside any aggregate. */
    int order;                      /* The sort of its windows, or 0. */
} scope;

typedef struct parser {
    fc_bytes token; /* Empty at the end. */
    bool is_refused;
    int depth;
    const fc_sql_parameter *parameter;
    sqlite3 *db;
    fc_direct_plan *plan;
    bool varies[FC_DIRECT_MAX_STEPS]; /* Whether a step depends on the table. */
    fc_bytes with_name;
    fc_direct_results with;
} parser;

static int refuse(parser *p) {
    p->is_refused = true;
    return 0;
}

static bool are_same(fc_bytes a, fc_bytes b) {
    return a.size == b.size && a.size > 0 &&
           sqlite3_strnicmp((const char *)a.data, (const char *)b.data, (int)a.size) == 0;
}

/* A word with its dots, or signs of comparison, or one other byte. */
static fc_bytes advance(parser *p) {
    const fc_bytes passed = p->token;
    const char *at = (const char *)passed.data + passed.size;
    for (at += strspn(at, " \t\r\n"); strncmp(at, "--", 2) == 0; at += strspn(at, " \t\r\n"))
        at += strcspn(at, "\n");
    const size_t size = FC_MAX(strspn(at, WORD "."), strspn(at, "<>=!"));
    p->token = (fc_bytes){(const uint8_t *)at, size ? size : *at != '\0'};
    return passed;
}

static bool accept(parser *p, const char *word) {
    if (p->is_refused || !are_same(p->token, fc_bytes_of(word))) return false;
    advance(p);
    return true;
}

static void expect(parser *p, const char *word) {
    if (!accept(p, word)) refuse(p);
}

/* KEY is a keyword only in other statements. A subquery renames a column TRUE or FALSE. */
static bool is_name(fc_bytes word) {
    const char *text = (const char *)word.data;
    if (word.size == 0 || strspn(text, WORD) != word.size || strchr(DIGITS, *text)) return false;
    if (are_same(word, fc_bytes_of("true")) || are_same(word, fc_bytes_of("false"))) return false;
    return are_same(word, fc_bytes_of("key")) || !sqlite3_keyword_check(text, (int)word.size);
}

static fc_bytes expect_name(parser *p) {
    if (!is_name(p->token)) refuse(p);
    return advance(p);
}

static int add_step(parser *p, fc_direct_step step) {
    fc_direct_plan *plan = p->plan;
    if (p->is_refused || plan->step_count == FC_DIRECT_MAX_STEPS) return refuse(p);
    for (int i = 0; i < plan->step_count; i++)
        if (memcmp(&plan->steps[i], &step, sizeof step) == 0) return i;
    bool *varies = &p->varies[plan->step_count];
    *varies = step.op == FC_OP_SCAN || step.op == FC_OP_COLUMN;
    for (int i = 0; i < step.input_count; i++)
        *varies |= p->varies[step.inputs[i]];
    plan->steps[plan->step_count] = step;
    return plan->step_count++;
}

static int add_pair(parser *p, fc_direct_op op, int type, int a, int b) {
    return add_step(p, (fc_direct_step){op, type, .input_count = 2, .inputs = {a, b}});
}

static int type_of(const parser *p, int step) {
    return p->plan->steps[step].type;
}

static int as_number(parser *p, int step) {
    return type_of(p, step) == SQLITE_TEXT ? refuse(p) : step;
}

static int as_real(parser *p, int step) {
    if (type_of(p, as_number(p, step)) == SQLITE_FLOAT) return step;
    return add_pair(p, FC_OP_TO_REAL, SQLITE_FLOAT, step, step);
}

static int add_integer(parser *p, int64_t value) {
    return add_step(p, (fc_direct_step){FC_OP_CONSTANT, SQLITE_INTEGER, .number = value});
}

/* SQLite is asked, since it does not always round digits to the nearest double. */
static int parse_number(parser *p) {
    const fc_bytes digits = advance(p);
    char *sql = fc_format("SELECT %.*s", (int)digits.size, (const char *)digits.data);
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(p->db, sql, -1, &statement, NULL) != SQLITE_OK ||
        sqlite3_step(statement) != SQLITE_ROW)
        refuse(p);
    const int type = sqlite3_column_type(statement, 0);
    fc_direct_cell value = {.integer = sqlite3_column_int64(statement, 0)};
    if (type == SQLITE_FLOAT) value.real = sqlite3_column_double(statement, 0);
    sqlite3_finalize(statement);
    free(sql);
    return add_step(p, (fc_direct_step){FC_OP_CONSTANT, type, .number = value.integer});
}

static int find_column(parser *p, scope *in, fc_bytes name) {
    in->has_column = true;
    for (int i = 0; i < in->source.count; i++)
        if (are_same(in->source.names[i], name)) return in->source.steps[i];
    for (size_t i = 0; in->reads_table && i < p->plan->table->form.column_count; i++) {
        const fc_sql_table_column *column = &p->plan->table->columns[i];
        if (are_same(fc_bytes_of(column->name), name) && column->storage != SQLITE_BLOB &&
            !column->is_json)
            return add_step(p,
                            (fc_direct_step){FC_OP_COLUMN, column->storage, .number = (int64_t)i});
    }
    return refuse(p);
}

static int parse_expression(parser *p, scope *in, int least_precedence);

static int parse_until(parser *p, scope *in, const char *end) {
    const int step = parse_expression(p, in, 0);
    expect(p, end);
    return step;
}

static int parse_aggregate(parser *p, scope *in, fc_direct_op op) {
    const bool had_column = in->has_column;
    const int terms = accept(p, "*") ? add_integer(p, 1) : parse_expression(p, in, 0);
    expect(p, ")");
    in->has_column = had_column;
    in->has_aggregate = true;
    if (op == FC_OP_COUNT) return add_pair(p, op, SQLITE_INTEGER, terms, in->source.rows);
    const bool is_real = op == FC_OP_TOTAL || op == FC_OP_AVG;
    return add_pair(p, op, is_real ? SQLITE_FLOAT : type_of(p, terms), as_number(p, terms),
                    in->source.rows);
}

static int parse_window(parser *p, scope *in, fc_direct_op op) {
    const int shifted = parse_until(p, in, ")");
    expect(p, "OVER");
    expect(p, "(");
    expect(p, "ORDER");
    expect(p, "BY");
    const int key = as_number(p, find_column(p, in, expect_name(p)));
    const bool descends = !accept(p, "ASC") && accept(p, "DESC");
    expect(p, ")");
    const int order = add_step(
        p, (fc_direct_step){FC_OP_SORT, SQLITE_INTEGER, descends, 2, {key, in->source.rows}});
    if (in->order && in->order != order) refuse(p);
    in->order = order;
    return add_pair(p, op, type_of(p, shifted), shifted, order);
}

static int parse_case(parser *p, scope *in) {
    expect(p, "WHEN");
    const int condition = as_number(p, parse_until(p, in, "THEN"));
    const int chosen = parse_until(p, in, "ELSE"), other = parse_until(p, in, "END");
    if (type_of(p, chosen) != type_of(p, other)) refuse(p);
    return add_step(
        p, (fc_direct_step){FC_OP_CASE, type_of(p, chosen), 0, 3, {condition, chosen, other}});
}

static int parse_operand(parser *p, scope *in) {
    static const char *const functions[] = {
        [FC_OP_COUNT] = "count", [FC_OP_SUM] = "sum",  [FC_OP_TOTAL] = "total",
        [FC_OP_AVG] = "avg",     [FC_OP_MIN] = "min",  [FC_OP_MAX] = "max",
        [FC_OP_LAG] = "lag",     [FC_OP_LEAD] = "lead"};
    if (p->is_refused) return 0;
    if (accept(p, "(")) return parse_until(p, in, ")");
    if (accept(p, "CASE")) return parse_case(p, in);
    if (p->token.size && strchr(DIGITS, *p->token.data)) return parse_number(p);
    const fc_bytes name = expect_name(p);
    if (!accept(p, "(")) return find_column(p, in, name);
    for (fc_direct_op op = FC_OP_COUNT; op <= FC_OP_LEAD; op++) {
        if (!functions[op] || !are_same(name, fc_bytes_of(functions[op]))) continue;
        return op <= FC_OP_MAX ? parse_aggregate(p, in, op) : parse_window(p, in, op);
    }
    return refuse(p);
}

static int add_operator(parser *p, fc_direct_op op, int a, int b) {
    const bool is_real =
        type_of(p, as_number(p, a)) == SQLITE_FLOAT || type_of(p, b) == SQLITE_FLOAT;
    if (op == FC_OP_AND || op == FC_OP_OR || !is_real)
        return add_pair(p, op, SQLITE_INTEGER, a, as_number(p, b));
    a = as_real(p, a);
    return add_pair(p, op, op >= FC_OP_ADD ? SQLITE_FLOAT : SQLITE_INTEGER, a, as_real(p, b));
}

static const struct infix {
    const char *word;
    int precedence;
    fc_direct_op op;
} infixes[] = {
    {"OR", 0, FC_OP_OR},       {"AND", 1, FC_OP_AND},    {"IS", 2, FC_OP_IS_NULL},
    {"=", 2, FC_OP_EQUAL},     {"!=", 2, FC_OP_UNEQUAL}, {"<>", 2, FC_OP_UNEQUAL},
    {"<", 3, FC_OP_LESS},      {"<=", 3, FC_OP_AT_MOST}, {">", 3, FC_OP_GREATER},
    {">=", 3, FC_OP_AT_LEAST}, {"+", 4, FC_OP_ADD},      {"-", 4, FC_OP_SUBTRACT},
    {"*", 5, FC_OP_MULTIPLY},  {"/", 5, FC_OP_DIVIDE},
};

static const struct infix *accept_infix(parser *p, int least_precedence) {
    for (const struct infix *at = infixes; at < infixes + FC_COUNT_OF(infixes); at++)
        if (at->precedence >= least_precedence && accept(p, at->word)) return at;
    return NULL;
}

static int parse_expression(parser *p, scope *in, int least_precedence) {
    if (++p->depth > MAX_DEPTH) refuse(p);
    int left = parse_operand(p, in);
    for (const struct infix *found; (found = accept_infix(p, least_precedence));) {
        if (found->op == FC_OP_IS_NULL) {
            const fc_direct_op op = accept(p, "NOT") ? FC_OP_IS_NOT_NULL : FC_OP_IS_NULL;
            expect(p, "NULL");
            if (accept_infix(p, found->precedence + 1)) refuse(p); /* It would apply to NULL. */
            left = add_pair(p, op, SQLITE_INTEGER, left, left);
            continue;
        }
        const int right = parse_expression(p, in, found->precedence + 1);
        /* SQLite's parser drops the other side of `AND 0`, with any aggregate or window in it. */
        if (found->op >= FC_OP_AND && (!p->varies[left] || !p->varies[right])) refuse(p);
        left = add_operator(p, found->op, left, right);
    }
    p->depth--;
    return left;
}

static fc_direct_results parse_select(parser *p);

static fc_direct_results parse_subquery(parser *p) {
    const fc_direct_results results = parse_select(p);
    expect(p, ")");
    for (int i = 0; i < results.count; i++)
        if (results.names[i].size == 0) refuse(p); /* SQLite would make one up. */
    return results;
}

static scope parse_source(parser *p) {
    if (accept(p, "(")) return (scope){.source = parse_subquery(p)};
    const fc_bytes name = expect_name(p);
    if (are_same(name, p->with_name)) return (scope){.source = p->with};
    const fc_sql_table *table = fc_sql_parameter_find_table(p->parameter, name);
    if (p->plan->table || !table || table->form.rows != FC_SQL_SEQUENCE_ROWS) refuse(p);
    p->plan->table = table;
    return (scope){.reads_table = !p->is_refused};
}

static void parse_result(parser *p, scope *in, fc_direct_results *out) {
    if (out->count == FC_DIRECT_MAX_RESULTS) refuse(p);
    if (p->is_refused) return;
    parser ahead = *p;
    const fc_bytes first = advance(&ahead);
    out->steps[out->count] = parse_expression(p, in, 0);
    if (is_name(first) && ahead.token.data == p->token.data) out->names[out->count] = first;
    if (accept(p, "AS") || is_name(p->token)) out->names[out->count] = expect_name(p);
    out->count++;
}

static void reorder(parser *p, int order, fc_direct_results *results) {
    results->rows = order;
    for (int *step = results->steps; step < results->steps + results->count; step++)
        if (p->plan->steps[*step].op != FC_OP_CONSTANT)
            *step = add_pair(p, FC_OP_GATHER, type_of(p, *step), *step, order);
}

static int add_distinct(parser *p, const fc_direct_results *results) {
    fc_direct_step step = {FC_OP_DISTINCT, SQLITE_INTEGER, 0, 1, {results->rows}};
    for (int i = 0; i < results->count; i++)
        if (p->plan->steps[results->steps[i]].op != FC_OP_CONSTANT)
            step.inputs[step.input_count++] = results->steps[i];
    return add_step(p, step);
}

static fc_direct_results parse_select(parser *p) {
    if (++p->depth > MAX_DEPTH) refuse(p);
    expect(p, "SELECT");
    const bool is_distinct = accept(p, "DISTINCT");
    /* The results name the source, which follows them. */
    const fc_bytes first = p->token;
    while (!p->is_refused && !accept(p, "FROM"))
        if (advance(p).size == 0) refuse(p);
    const fc_bytes source = p->token;
    scope in = parse_source(p);
    const fc_bytes end = p->token;

    p->token = first;
    fc_direct_results results = {.rows = in.source.rows};
    do {
        parse_result(p, &in, &results);
    } while (accept(p, ","));
    expect(p, "FROM");
    if (p->token.data != source.data || (in.has_aggregate && (in.has_column || in.order)))
        refuse(p);
    p->token = end;

    if (in.has_aggregate) /* Any aggregate has one row. */
        results.rows = add_pair(p, FC_OP_COUNT, SQLITE_INTEGER, add_integer(p, 1), in.source.rows);
    if (in.order) reorder(p, in.order, &results);
    if (is_distinct) reorder(p, add_distinct(p, &results), &results);
    p->depth--;
    return results;
}

bool fc_direct_parse(const char *sql, const fc_sql_parameter *parameter, sqlite3 *db,
                     fc_direct_plan *plan) {
    if (strlen(sql) > MAX_QUERY_BYTES) return false;
    parser p = {.token.data = (const uint8_t *)sql, .parameter = parameter, .db = db, .plan = plan};
    advance(&p);
    add_step(&p, (fc_direct_step){.op = FC_OP_SCAN});
    if (accept(&p, "WITH")) {
        const fc_bytes name = expect_name(&p);
        expect(&p, "AS");
        expect(&p, "(");
        p.with = parse_subquery(&p);
        p.with_name = name;
    }
    plan->results = parse_select(&p);
    accept(&p, ";");
    return !p.is_refused && p.token.size == 0;
}

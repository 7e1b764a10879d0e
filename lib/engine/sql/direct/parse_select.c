/* A SELECT's clauses, and the stages that they make. */
#include "engine/sql/direct/parser.h"

enum { MAX_DEPTH = 6 };

typedef struct clauses {
    fc_direct_results results;
    fc_direct_terms where, group, having, order;
    bool is_distinct;
    int64_t limit; /* Or -1. */
} clauses;

static void parse_select(fc_direct_parser *parser, fc_direct_results *out);

static fc_bytes accept_alias(fc_direct_parser *parser, fc_bytes otherwise) {
    const bool has_alias = fc_direct_accept(parser, "AS") || parser->next->kind == FC_DIRECT_NAME;
    return has_alias ? fc_direct_expect_name(parser) : otherwise;
}

static void parse_subquery(fc_direct_parser *parser) {
    fc_direct_results *results = &parser->scope->subquery;
    fc_direct_expect(parser, "(");
    if (results->terms.count > 0) fc_direct_refuse(parser);
    parse_select(parser, results);
    fc_direct_expect(parser, ")");
    for (int i = 0; i < results->terms.count; i++)
        if (results->names[i].size == 0) fc_direct_refuse(parser);
}

static fc_direct_source parse_source(fc_direct_parser *parser) {
    if (fc_direct_token_is(parser->next, "(")) {
        parse_subquery(parser);
        return (fc_direct_source){0};
    }
    fc_direct_source source = {.name = fc_direct_expect_name(parser)};
    const fc_direct_token *definition = fc_direct_find_definition(parser->with, source.name);
    if (definition) {
        fc_direct_parser inner = *parser;
        inner.next = definition;
        parse_subquery(&inner);
        return source;
    }
    source.table = fc_sql_parameter_find_table(parser->parameter, source.name);
    if (!source.table) fc_direct_refuse(parser);
    return source;
}

/* Any but one of the sources must be a table of one row. */
static void parse_sources(fc_direct_parser *parser) {
    fc_direct_scope *scope = parser->scope;
    int with_rows = 0;
    fc_direct_expect(parser, "FROM");
    do {
        fc_direct_source source = parse_source(parser);
        source.name = accept_alias(parser, source.name);
        if (!source.table || source.table->form.rows != FC_SQL_ONE_ROW) {
            with_rows++;
            if (source.table) parser->query->table = source.table;
        }
        if (with_rows > 1 || scope->source_count == FC_DIRECT_MAX_SOURCES) fc_direct_refuse(parser);
        if (!parser->query->is_refused) scope->sources[scope->source_count++] = source;
    } while (fc_direct_accept(parser, ","));
    scope->stage = parser->query->stage_count - 1;
}

static void add_result(fc_direct_parser *parser, fc_direct_results *results, int expression,
                       fc_bytes name) {
    if (fc_direct_find_result(results, name) >= 0) fc_direct_refuse(parser);
    fc_direct_add_term(parser->query, &results->terms, expression, false);
    if (!parser->query->is_refused) results->names[results->terms.count - 1] = name;
}

static void add_every_column(fc_direct_parser *parser, fc_direct_results *results) {
    const fc_direct_scope *scope = parser->scope;
    for (int i = 0; i < scope->source_count; i++) {
        for (int j = 0; j < fc_direct_source_width(scope, &scope->sources[i]); j++) {
            fc_bytes name;
            const int column = fc_direct_source_column(parser, &scope->sources[i], j, &name);
            add_result(parser, results, column, name);
        }
    }
}

static void parse_results(fc_direct_parser *parser, fc_direct_results *results) {
    do {
        if (fc_direct_accept(parser, "*")) {
            add_every_column(parser, results);
            continue;
        }
        const fc_direct_token *first = parser->next;
        const int expression = fc_direct_parse_expression(parser);
        const ptrdiff_t length = parser->next - first;
        const bool is_column = (length == 1 && first->kind == FC_DIRECT_NAME) ||
                               (length == 3 && fc_direct_token_is(first + 1, "."));
        const fc_bytes name = is_column ? first[length - 1].text : (fc_bytes){0};
        add_result(parser, results, expression, accept_alias(parser, name));
    } while (fc_direct_accept(parser, ","));
}

/* The one token from `first` to `end` that is not a bracket around it, or NULL. */
static const fc_direct_token *lone_token(const fc_direct_token *first, const fc_direct_token *end) {
    for (; end - first > 1 && fc_direct_token_is(first, "("); end--)
        first++;
    return end - first == 1 ? first : NULL;
}

/* A number stands for a result, and so in ORDER BY does its name, even if a column has that too. */
static int parse_key(fc_direct_parser *parser, const fc_direct_results *results, bool is_order) {
    const fc_direct_token *first = parser->next;
    int key = fc_direct_parse_expression(parser);
    const fc_direct_token *lone = lone_token(first, parser->next);
    const fc_direct_expression *all = parser->query->expressions;
    int64_t place = -1;
    if (lone && lone->kind == FC_DIRECT_NAME && is_order)
        place = fc_direct_find_result(results, lone->text);
    if (lone && lone->kind == FC_DIRECT_LITERAL && all[key].constant.type == FC_DIRECT_INTEGER)
        place = all[key].constant.integer - 1;
    if (place >= 0 && place < results->terms.count) key = results->terms.expressions[place];
    return all[key].is_constant ? fc_direct_refuse(parser) : key;
}

static void parse_keys(fc_direct_parser *parser, clauses *select, fc_direct_terms *keys) {
    fc_direct_expect(parser, "BY");
    do {
        const int key = parse_key(parser, &select->results, keys == &select->order);
        fc_direct_add_term(parser->query, keys, key, fc_direct_parse_direction(parser));
    } while (fc_direct_accept(parser, ","));
}

static void parse_condition(fc_direct_parser *parser, fc_direct_terms *keys) {
    fc_direct_add_term(parser->query, keys, fc_direct_parse_expression(parser), false);
}

static void parse_clauses(fc_direct_parser *parser, clauses *select) {
    fc_direct_expect(parser, "SELECT");
    select->is_distinct = fc_direct_accept(parser, "DISTINCT");

    /* The results name the sources and windows, which follow them. */
    fc_direct_parser ahead = *parser;
    const fc_direct_token *from = ahead.next = fc_direct_find_keyword(parser->next, "FROM");
    parse_sources(&ahead);
    const fc_direct_token *windows = fc_direct_find_keyword(ahead.next, "WINDOW");
    if (fc_direct_token_is(windows, "WINDOW")) parser->scope->windows = windows + 1;
    parse_results(parser, &select->results);
    if (parser->next != from) fc_direct_refuse(parser);

    parser->next = ahead.next;
    parser->scope->aliases = &select->results;
    if (fc_direct_accept(parser, "WHERE")) parse_condition(parser, &select->where);
    if (fc_direct_accept(parser, "GROUP")) parse_keys(parser, select, &select->group);
    if (fc_direct_accept(parser, "HAVING")) parse_condition(parser, &select->having);
    if (fc_direct_accept(parser, "WINDOW")) fc_direct_skip_definitions(parser);
    /* SQLite keeps or drops the order of a subquery as it sees fit. */
    if (parser->depth > 1) return;
    if (fc_direct_accept(parser, "ORDER")) parse_keys(parser, select, &select->order);
    if (fc_direct_accept(parser, "LIMIT")) select->limit = fc_direct_parse_count(parser);
}

static void add_groups(fc_direct_query *query, clauses *select) {
    fc_direct_terms *keys = &select->group;
    /* SQLite does this in the hope of saving a sort, and it shows in the order of ties. */
    if (keys->count == select->order.count)
        memcpy(keys->descending, select->order.descending, sizeof keys->descending);
    if (keys->count > 0) fc_direct_add_stage(query, FC_DIRECT_PARTITION, keys, keys->count);
    fc_direct_add_stage(query, FC_DIRECT_GROUP, keys, 0);
}

static void compute_now(fc_direct_query *query, fc_direct_terms *terms) {
    for (int i = 0; i < terms->count; i++) {
        terms->expressions[i] =
            fc_direct_add_at(query, terms->expressions[i], query->stage_count - 1);
    }
}

static void add_distinct(fc_direct_query *query, const clauses *select) {
    const fc_direct_terms *results = &select->results.terms;
    /* Any other key would be that of whichever row SQLite meets first. */
    for (int i = 0; i < select->order.count; i++)
        query->is_refused |= !fc_direct_has_term(results, select->order.expressions[i]);
    fc_direct_terms keys = {0};
    for (int i = 0; i < results->count; i++) {
        const int computed = query->expressions[results->expressions[i]].arguments[0];
        if (!query->expressions[computed].is_constant)
            fc_direct_add_term(query, &keys, results->expressions[i], false);
    }
    fc_direct_add_stage(query, FC_DIRECT_DISTINCT, &keys, 0);
}

static void add_stages(fc_direct_query *query, const fc_direct_scope *scope, clauses *select) {
    const bool has_groups = scope->has_aggregate || select->group.count > 0;
    query->is_refused |= has_groups && scope->has_window;
    if (select->where.count) fc_direct_add_stage(query, FC_DIRECT_FILTER, &select->where, 0);
    if (has_groups) add_groups(query, select);
    if (scope->has_window)
        fc_direct_add_stage(query, FC_DIRECT_PARTITION, &scope->window_keys,
                            scope->partition_key_count);
    compute_now(query, &select->results.terms);
    compute_now(query, &select->order);
    if (select->having.count) fc_direct_add_stage(query, FC_DIRECT_FILTER, &select->having, 0);
    if (select->is_distinct) add_distinct(query, select);
    if (select->order.count) fc_direct_add_stage(query, FC_DIRECT_SORT, &select->order, 0);
    if (select->limit >= 0)
        fc_direct_add_stage(query, FC_DIRECT_LIMIT, &(fc_direct_terms){0}, select->limit);
}

static void parse_select(fc_direct_parser *parser, fc_direct_results *out) {
    if (parser->depth == MAX_DEPTH) fc_direct_refuse(parser);
    if (parser->query->is_refused) return;
    fc_direct_scope scope = {0};
    clauses select = {.limit = -1};
    fc_direct_parser inner = *parser;
    inner.scope = &scope;
    inner.depth++;
    parse_clauses(&inner, &select);
    add_stages(parser->query, &scope, &select);
    parser->next = inner.next;
    *out = select.results;
}

static void parse_statement(fc_direct_parser *parser) {
    if (fc_direct_accept(parser, "WITH")) {
        parser->with = parser->next;
        fc_direct_skip_definitions(parser);
    }
    fc_direct_results results = {0};
    parse_select(parser, &results);
    parser->query->results = results.terms;
    fc_direct_accept(parser, ";");
    if (parser->next->kind != FC_DIRECT_END) fc_direct_refuse(parser);
}

fc_direct_query *fc_direct_parse(const char *sql, const fc_sql_parameter *parameter, sqlite3 *db) {
    fc_direct_query *query = fc_direct_query_new();
    fc_buffer tokens = {0};
    if (fc_direct_split(sql, &tokens)) {
        parse_statement(&(fc_direct_parser){.next = FC_ITEMS(fc_direct_token, &tokens),
                                            .parameter = parameter,
                                            .db = db,
                                            .query = query});
    } else {
        query->is_refused = true;
    }
    fc_buffer_free(&tokens);
    return query;
}

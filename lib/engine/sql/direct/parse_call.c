/* Calls of scalar, aggregate and window functions. */
#include "engine/sql/direct/parser.h"

typedef struct function {
    const char *name;
    fc_direct_op op;
    int shift;
} function;

static const function functions_of_rows[] = {
    {"count", FC_DIRECT_COUNT, 0},
    {"sum", FC_DIRECT_SUM, 0},
    {"total", FC_DIRECT_TOTAL, 0},
    {"avg", FC_DIRECT_AVG, 0},
    {"min", FC_DIRECT_MIN, 0},
    {"max", FC_DIRECT_MAX, 0},
    {"lag", FC_DIRECT_SHIFT, -1},
    {"lead", FC_DIRECT_SHIFT, 1},
    {"row_number", FC_DIRECT_ROW_NUMBER, 0},
    {"rank", FC_DIRECT_RANK, 0},
    {"dense_rank", FC_DIRECT_DENSE_RANK, 0},
};

static void parse_keys(fc_direct_parser *parser, fc_direct_terms *keys) {
    fc_direct_expect(parser, "BY");
    do {
        const int key = fc_direct_parse_expression(parser);
        fc_direct_add_term(parser->query, keys, key, fc_direct_parse_direction(parser));
    } while (fc_direct_accept(parser, ","));
}

static fc_direct_frame parse_frame(fc_direct_parser *parser) {
    if (!fc_direct_accept(parser, "ROWS")) return FC_DIRECT_UP_TO_LAST_PEER;
    const bool has_end = fc_direct_accept(parser, "BETWEEN");
    fc_direct_expect(parser, "UNBOUNDED");
    fc_direct_expect(parser, "PRECEDING");
    if (has_end) {
        fc_direct_expect(parser, "AND");
        fc_direct_expect(parser, "CURRENT");
        fc_direct_expect(parser, "ROW");
    }
    return FC_DIRECT_UP_TO_ROW;
}

static fc_direct_frame parse_window(fc_direct_parser *parser) {
    fc_direct_scope *scope = parser->scope;
    fc_direct_terms keys = {0};
    /* Only among the results, and not inside another. */
    if (scope->aliases || scope->is_in_window) fc_direct_refuse(parser);
    scope->is_in_window = true;
    fc_direct_expect(parser, "(");
    if (fc_direct_accept(parser, "PARTITION")) parse_keys(parser, &keys);
    const int partition_key_count = keys.count;
    if (fc_direct_accept(parser, "ORDER")) parse_keys(parser, &keys);
    const fc_direct_frame frame = parse_frame(parser);
    fc_direct_expect(parser, ")");
    scope->is_in_window = false;

    if (scope->has_window && (partition_key_count != scope->partition_key_count ||
                              memcmp(&keys, &scope->window_keys, sizeof keys) != 0))
        fc_direct_refuse(parser);
    scope->has_window = true;
    scope->window_keys = keys;
    scope->partition_key_count = partition_key_count;
    return frame;
}

static fc_direct_frame parse_over(fc_direct_parser *parser) {
    if (!fc_direct_accept(parser, "OVER")) {
        parser->scope->has_aggregate = true;
        return FC_DIRECT_WHOLE_GROUP;
    }
    if (parser->next->kind != FC_DIRECT_NAME) return parse_window(parser);
    fc_direct_parser definition = *parser;
    definition.next = fc_direct_find_definition(parser->scope->windows, parser->next++->text);
    if (definition.next) return parse_window(&definition);
    fc_direct_refuse(parser);
    return FC_DIRECT_OWN_ROW;
}

static void parse_arguments(fc_direct_parser *parser, fc_direct_expression *call) {
    if (call->op == FC_DIRECT_COUNT && fc_direct_accept(parser, "*"))
        call->op = FC_DIRECT_COUNT_ROWS;
    if (fc_direct_argument_count(call->op) == 0) return;
    call->is_distinct = fc_direct_accept(parser, "DISTINCT");
    call->arguments[0] = fc_direct_parse_expression(parser);
    if (call->op != FC_DIRECT_SHIFT || !fc_direct_accept(parser, ",")) return;
    call->number *= fc_direct_parse_count(parser);
    if (fc_direct_accept(parser, ",")) call->arguments[1] = fc_direct_parse_expression(parser);
}

/* Aggregates pass over NULLs, so a filter makes the argument NULL. */
static void parse_filter(fc_direct_parser *parser, fc_direct_expression *call) {
    fc_direct_expect(parser, "(");
    fc_direct_expect(parser, "WHERE");
    const int condition = fc_direct_parse_expression(parser);
    fc_direct_expect(parser, ")");
    if (call->op == FC_DIRECT_COUNT_ROWS) {
        call->op = FC_DIRECT_COUNT;
        call->arguments[0] = condition;
    }
    call->arguments[0] =
        fc_direct_add_call(parser->query, FC_DIRECT_CHOOSE, condition, call->arguments[0], 0);
}

static int parse_function_of_rows(fc_direct_parser *parser, const function *called) {
    fc_direct_expression call = {.op = called->op, .number = called->shift};
    parse_arguments(parser, &call);
    fc_direct_expect(parser, ")");
    if (fc_direct_accept(parser, "FILTER")) parse_filter(parser, &call);
    call.frame = parse_over(parser);
    return fc_direct_add_expression(parser->query, call);
}

static int parse_argument(fc_direct_parser *parser, const char *closer) {
    const int argument = fc_direct_parse_expression(parser);
    fc_direct_expect(parser, closer);
    return argument;
}

static int parse_coalesce(fc_direct_parser *parser) {
    const int first = fc_direct_parse_expression(parser);
    if (fc_direct_accept(parser, ")")) return first;
    if (!fc_direct_accept(parser, ",")) return fc_direct_refuse(parser);
    const int is_null = fc_direct_add_call(parser->query, FC_DIRECT_IS, first, 0, 0);
    return fc_direct_add_call(parser->query, FC_DIRECT_CHOOSE, is_null, parse_coalesce(parser),
                              first);
}

static int parse_iif(fc_direct_parser *parser) {
    const int condition = parse_argument(parser, ",");
    const int chosen = parse_argument(parser, ",");
    return fc_direct_add_call(parser->query, FC_DIRECT_CHOOSE, condition, chosen,
                              parse_argument(parser, ")"));
}

static int parse_nullif(fc_direct_parser *parser) {
    const int first = parse_argument(parser, ",");
    const int are_same =
        fc_direct_add_call(parser->query, FC_DIRECT_IS, first, parse_argument(parser, ")"), 0);
    return fc_direct_add_call(parser->query, FC_DIRECT_CHOOSE, are_same, 0, first);
}

static int parse_abs(fc_direct_parser *parser) {
    return fc_direct_add_call(parser->query, FC_DIRECT_ABS, parse_argument(parser, ")"), 0, 0);
}

int fc_direct_parse_call(fc_direct_parser *parser, fc_bytes name) {
    static const struct {
        const char *name;
        int (*parse)(fc_direct_parser *);
    } scalars[] = {{"coalesce", parse_coalesce},
                   {"ifnull", parse_coalesce},
                   {"iif", parse_iif},
                   {"nullif", parse_nullif},
                   {"abs", parse_abs}};
    for (size_t i = 0; i < FC_COUNT_OF(scalars); i++) {
        if (fc_direct_names_match(name, fc_bytes_of(scalars[i].name)))
            return scalars[i].parse(parser);
    }
    for (size_t i = 0; i < FC_COUNT_OF(functions_of_rows); i++) {
        if (fc_direct_names_match(name, fc_bytes_of(functions_of_rows[i].name)))
            return parse_function_of_rows(parser, &functions_of_rows[i]);
    }
    return fc_direct_refuse(parser);
}

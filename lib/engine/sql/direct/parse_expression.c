/* Operators, by precedence climbing, and their operands. */
#include "engine/sql/direct/parser.h"

/* A longer list is faster in SQLite, which searches a tree. */
enum { MAX_LIST_MEMBERS = 32 };

typedef enum precedence {
    DISJUNCTION,
    CONJUNCTION,
    NEGATION,
    EQUALITY,
    INEQUALITY,
    ADDITION,
    MULTIPLICATION,
    SIGN,
} precedence;

typedef struct infix {
    const char *keyword;
    precedence binds;
    fc_direct_op op;
    int outcomes;
} infix;

static const infix infixes[] = {
    {"OR", DISJUNCTION, FC_DIRECT_OR, 0},
    {"AND", CONJUNCTION, FC_DIRECT_AND, 0},
    {"=", EQUALITY, FC_DIRECT_COMPARE, FC_DIRECT_EQUAL},
    {"==", EQUALITY, FC_DIRECT_COMPARE, FC_DIRECT_EQUAL},
    {"!=", EQUALITY, FC_DIRECT_COMPARE, FC_DIRECT_LESS | FC_DIRECT_GREATER},
    {"<>", EQUALITY, FC_DIRECT_COMPARE, FC_DIRECT_LESS | FC_DIRECT_GREATER},
    {"<", INEQUALITY, FC_DIRECT_COMPARE, FC_DIRECT_LESS},
    {"<=", INEQUALITY, FC_DIRECT_COMPARE, FC_DIRECT_LESS | FC_DIRECT_EQUAL},
    {">", INEQUALITY, FC_DIRECT_COMPARE, FC_DIRECT_GREATER},
    {">=", INEQUALITY, FC_DIRECT_COMPARE, FC_DIRECT_GREATER | FC_DIRECT_EQUAL},
    {"+", ADDITION, FC_DIRECT_ADD, 0},
    {"-", ADDITION, FC_DIRECT_SUBTRACT, 0},
    {"*", MULTIPLICATION, FC_DIRECT_MULTIPLY, 0},
    {"/", MULTIPLICATION, FC_DIRECT_DIVIDE, 0},
    {"%", MULTIPLICATION, FC_DIRECT_REMAINDER, 0},
};

static int parse_from(fc_direct_parser *parser, precedence least);

static int add_constant(fc_direct_parser *parser, fc_direct_cell value) {
    return fc_direct_add_expression(parser->query, (fc_direct_expression){.constant = value});
}

static int add_binary(fc_direct_parser *parser, fc_direct_op op, int outcomes, int a, int b) {
    return fc_direct_add_expression(
        parser->query, (fc_direct_expression){.op = op, .arguments = {a, b}, .number = outcomes});
}

static int negate_if(fc_direct_parser *parser, bool negates, int operand) {
    return negates ? fc_direct_add_call(parser->query, FC_DIRECT_NOT, operand, 0, 0) : operand;
}

static int add_literal(fc_direct_parser *parser, sqlite3_stmt *statement) {
    const int type = sqlite3_column_type(statement, 0);
    if (type == SQLITE_INTEGER)
        return add_constant(parser, fc_direct_integer(sqlite3_column_int64(statement, 0)));
    if (type == SQLITE_FLOAT) {
        const double real = sqlite3_column_double(statement, 0);
        /* After a minus sign, these digits may be an integer. */
        if (real == 0x1p63) return fc_direct_refuse(parser);
        return add_constant(parser, fc_direct_real(real));
    }
    fc_direct_cell text = {.text = sqlite3_column_text(statement, 0), .type = FC_DIRECT_TEXT};
    text.size = (uint32_t)sqlite3_column_bytes(statement, 0);
    return text.text ? add_constant(parser, text) : fc_direct_refuse(parser);
}

/* SQLite is asked, since it does not always round digits to the nearest double. */
static int parse_literal(fc_direct_parser *parser) {
    const fc_bytes text = parser->next++->text;
    char *sql = fc_format("SELECT %.*s", (int)text.size, (const char *)text.data);
    sqlite3_stmt *statement = NULL;
    const bool is_read = sqlite3_prepare_v2(parser->db, sql, -1, &statement, NULL) == SQLITE_OK &&
                         sqlite3_step(statement) == SQLITE_ROW;
    const int literal = is_read ? add_literal(parser, statement) : fc_direct_refuse(parser);
    sqlite3_finalize(statement);
    free(sql);
    return literal;
}

int64_t fc_direct_parse_count(fc_direct_parser *parser) {
    if (parser->next->kind != FC_DIRECT_LITERAL) return fc_direct_refuse(parser);
    const fc_direct_cell count = parser->query->expressions[parse_literal(parser)].constant;
    const bool is_count = count.type == FC_DIRECT_INTEGER && count.integer <= INT32_MAX;
    return is_count ? count.integer : fc_direct_refuse(parser);
}

bool fc_direct_parse_direction(fc_direct_parser *parser) {
    return !fc_direct_accept(parser, "ASC") && fc_direct_accept(parser, "DESC");
}

/* SQLite subtracts from 0, except that it negates a literal, and so makes -0.0. */
static int parse_negative(fc_direct_parser *parser) {
    const int operand = parse_from(parser, SIGN);
    const fc_direct_cell literal = parser->query->expressions[operand].constant;
    if (literal.type == FC_DIRECT_REAL && literal.real == 0) return fc_direct_refuse(parser);
    const int zero = add_constant(parser, fc_direct_integer(0));
    return add_binary(parser, FC_DIRECT_SUBTRACT, 0, zero, operand);
}

/* `subject` is what stands between CASE and WHEN, or -1. */
static int parse_branches(fc_direct_parser *parser, int subject) {
    if (!fc_direct_accept(parser, "WHEN")) {
        const int otherwise =
            fc_direct_accept(parser, "ELSE") ? fc_direct_parse_expression(parser) : 0;
        fc_direct_expect(parser, "END");
        return otherwise;
    }
    int condition = fc_direct_parse_expression(parser);
    if (subject >= 0)
        condition = add_binary(parser, FC_DIRECT_COMPARE, FC_DIRECT_EQUAL, subject, condition);
    fc_direct_expect(parser, "THEN");
    const int chosen = fc_direct_parse_expression(parser);
    const int otherwise = parse_branches(parser, subject);
    return fc_direct_add_call(parser->query, FC_DIRECT_CHOOSE, condition, chosen, otherwise);
}

static int parse_case(fc_direct_parser *parser) {
    const bool has_subject = !fc_direct_token_is(parser->next, "WHEN");
    return parse_branches(parser, has_subject ? fc_direct_parse_expression(parser) : -1);
}

static int parse_cast(fc_direct_parser *parser) {
    static const struct {
        const char *name;
        fc_direct_op op;
    } casts[] = {{"INTEGER", FC_DIRECT_TO_INTEGER}, {"INT", FC_DIRECT_TO_INTEGER},
                 {"BIGINT", FC_DIRECT_TO_INTEGER},  {"REAL", FC_DIRECT_TO_REAL},
                 {"DOUBLE", FC_DIRECT_TO_REAL},     {"FLOAT", FC_DIRECT_TO_REAL}};
    fc_direct_expect(parser, "(");
    const int operand = fc_direct_parse_expression(parser);
    fc_direct_expect(parser, "AS");
    const fc_bytes type = fc_direct_expect_name(parser);
    fc_direct_expect(parser, ")");
    for (size_t i = 0; i < FC_COUNT_OF(casts); i++) {
        if (fc_direct_names_match(type, fc_bytes_of(casts[i].name)))
            return fc_direct_add_call(parser->query, casts[i].op, operand, 0, 0);
    }
    return fc_direct_refuse(parser);
}

static int parse_operand(fc_direct_parser *parser) {
    if (parser->query->is_refused || fc_direct_accept(parser, "NULL")) return 0;
    if (parser->next->kind == FC_DIRECT_LITERAL) return parse_literal(parser);
    if (fc_direct_accept(parser, "-")) return parse_negative(parser);
    if (fc_direct_accept(parser, "NOT"))
        return negate_if(parser, true, parse_from(parser, NEGATION));
    if (fc_direct_accept(parser, "CASE")) return parse_case(parser);
    if (fc_direct_accept(parser, "CAST")) return parse_cast(parser);
    if (fc_direct_accept(parser, "(")) {
        const int inner = fc_direct_parse_expression(parser);
        fc_direct_expect(parser, ")");
        return inner;
    }
    const fc_bytes name = fc_direct_expect_name(parser);
    if (fc_direct_accept(parser, "(")) return fc_direct_parse_call(parser, name);
    if (!fc_direct_accept(parser, ".")) return fc_direct_resolve(parser, (fc_bytes){0}, name);
    return fc_direct_resolve(parser, name, fc_direct_expect_name(parser));
}

static int parse_list(fc_direct_parser *parser, int subject) {
    int any = -1, count = 0;
    fc_direct_expect(parser, "(");
    do {
        const int member = fc_direct_parse_expression(parser);
        if (++count > MAX_LIST_MEMBERS || !parser->query->expressions[member].is_constant)
            return fc_direct_refuse(parser);
        const int equals = add_binary(parser, FC_DIRECT_COMPARE, FC_DIRECT_EQUAL, subject, member);
        any = any < 0 ? equals : add_binary(parser, FC_DIRECT_OR, 0, any, equals);
    } while (fc_direct_accept(parser, ","));
    fc_direct_expect(parser, ")");
    return any;
}

static int parse_range(fc_direct_parser *parser, int subject) {
    const int above = add_binary(parser, FC_DIRECT_COMPARE, FC_DIRECT_GREATER | FC_DIRECT_EQUAL,
                                 subject, parse_from(parser, INEQUALITY));
    fc_direct_expect(parser, "AND");
    const int below = add_binary(parser, FC_DIRECT_COMPARE, FC_DIRECT_LESS | FC_DIRECT_EQUAL,
                                 subject, parse_from(parser, INEQUALITY));
    return add_binary(parser, FC_DIRECT_AND, 0, above, below);
}

/* Applies IS, IN or BETWEEN to *subject, if one follows. */
static bool accept_predicate(fc_direct_parser *parser, int *subject) {
    const bool is_identity = fc_direct_accept(parser, "IS");
    const bool negates = fc_direct_accept(parser, "NOT");
    if (is_identity)
        *subject = add_binary(parser, FC_DIRECT_IS, 0, *subject, parse_from(parser, INEQUALITY));
    else if (fc_direct_accept(parser, "IN"))
        *subject = parse_list(parser, *subject);
    else if (fc_direct_accept(parser, "BETWEEN"))
        *subject = parse_range(parser, *subject);
    else
        return negates && fc_direct_refuse(parser);
    *subject = negate_if(parser, negates, *subject);
    return true;
}

static bool accept_infix(fc_direct_parser *parser, precedence least, int *left) {
    for (const infix *found = infixes; found < infixes + FC_COUNT_OF(infixes); found++) {
        if (found->binds < least || !fc_direct_accept(parser, found->keyword)) continue;
        const int right = parse_from(parser, found->binds + 1);
        const fc_direct_expression *all = parser->query->expressions;
        /* SQLite's parser drops the other side of `AND 0`, with any aggregate in it. */
        if (found->binds <= CONJUNCTION && (all[*left].is_constant || all[right].is_constant))
            fc_direct_refuse(parser);
        *left = add_binary(parser, found->op, found->outcomes, *left, right);
        return true;
    }
    return false;
}

static int parse_from(fc_direct_parser *parser, precedence least) {
    int left = parse_operand(parser);
    while (accept_infix(parser, least, &left) ||
           (least <= EQUALITY && accept_predicate(parser, &left))) {
    }
    return left;
}

int fc_direct_parse_expression(fc_direct_parser *parser) {
    return parse_from(parser, DISJUNCTION);
}

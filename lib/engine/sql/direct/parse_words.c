/* Moving among the tokens. */
#include "engine/sql/direct/parser.h"

int fc_direct_refuse(fc_direct_parser *parser) {
    parser->query->is_refused = true;
    return 0;
}

bool fc_direct_accept(fc_direct_parser *parser, const char *keyword) {
    if (parser->query->is_refused || !fc_direct_token_is(parser->next, keyword)) return false;
    parser->next++;
    return true;
}

void fc_direct_expect(fc_direct_parser *parser, const char *keyword) {
    if (!fc_direct_accept(parser, keyword)) fc_direct_refuse(parser);
}

fc_bytes fc_direct_expect_name(fc_direct_parser *parser) {
    /* `IS TRUE` is an operator of its own, and a subquery renames a column that is called so. */
    if (parser->next->kind != FC_DIRECT_NAME ||
        fc_direct_names_match(parser->next->text, fc_bytes_of("true")) ||
        fc_direct_names_match(parser->next->text, fc_bytes_of("false")))
        fc_direct_refuse(parser);
    return parser->query->is_refused ? (fc_bytes){0} : parser->next++->text;
}

const fc_direct_token *fc_direct_find_keyword(const fc_direct_token *from, const char *keyword) {
    for (int depth = 0; from->kind != FC_DIRECT_END; from++) {
        if (depth == 0 && fc_direct_token_is(from, keyword)) break;
        depth += fc_direct_token_is(from, "(") - fc_direct_token_is(from, ")");
        if (depth < 0) break;
    }
    return from;
}

/* What follows `name AS (...)`, or NULL if that is not what stands at `at`. */
static const fc_direct_token *skip_definition(const fc_direct_token *at) {
    if (at->kind != FC_DIRECT_NAME || !fc_direct_token_is(at + 1, "AS") ||
        !fc_direct_token_is(at + 2, "("))
        return NULL;
    at = fc_direct_find_keyword(at + 3, ")");
    return at->kind == FC_DIRECT_END ? NULL : at + 1;
}

const fc_direct_token *fc_direct_find_definition(const fc_direct_token *list, fc_bytes name) {
    const fc_direct_token *found = NULL, *end;
    for (; list && (end = skip_definition(list));
         list = fc_direct_token_is(end, ",") ? end + 1 : NULL) {
        /* Of windows with one name, SQLite takes the last. */
        if (fc_direct_names_match(list->text, name)) found = list + 2;
    }
    return found;
}

void fc_direct_skip_definitions(fc_direct_parser *parser) {
    do {
        const fc_direct_token *end = skip_definition(parser->next);
        if (end)
            parser->next = end;
        else
            fc_direct_refuse(parser);
    } while (fc_direct_accept(parser, ","));
}

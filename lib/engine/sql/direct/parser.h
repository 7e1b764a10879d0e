/* Reads the simple queries, and finds what their names mean. SQLite has compiled the text, so this
 * reports no mistakes: whatever it does not know refuses the query. From then on no token is
 * accepted and every expression is 0, so callers need not check. */
#ifndef FC_ENGINE_SQL_DIRECT_PARSER_H
#define FC_ENGINE_SQL_DIRECT_PARSER_H

#include "engine/sql/direct/query.h"
#include "engine/sql/direct/tokens.h"
#include "engine/sql/parameter.h"

/* The caller frees the query, which may be refused. */
fc_direct_query *fc_direct_parse(const char *sql, const fc_sql_parameter *parameter, sqlite3 *db);

/* The rest is for the parser's own files. */

enum { FC_DIRECT_MAX_SOURCES = 4 };

typedef struct fc_direct_results {
    fc_direct_terms terms;
    fc_bytes names[FC_DIRECT_MAX_TERMS]; /* Empty for an expression without AS. */
} fc_direct_results;

typedef struct fc_direct_source {
    fc_bytes name;
    const fc_sql_table *table; /* NULL for the subquery. */
} fc_direct_source;

/* What the expressions of one SELECT may name, and what has been found in them. */
typedef struct fc_direct_scope {
    fc_direct_source sources[FC_DIRECT_MAX_SOURCES];
    int source_count;
    fc_direct_results subquery;
    int stage;                        /* Where the sources' rows are. */
    const fc_direct_results *aliases; /* NULL in the list of results itself. */
    const fc_direct_token *windows;   /* The WINDOW clause's first name, or NULL. */

    bool has_aggregate, has_window, is_in_window;
    fc_direct_terms window_keys; /* All windows of a SELECT must have the same. */
    int partition_key_count;
} fc_direct_scope;

typedef struct fc_direct_parser {
    const fc_direct_token *next;
    const fc_direct_token *with; /* The WITH clause's first name, or NULL. */
    const fc_sql_parameter *parameter;
    sqlite3 *db;
    fc_direct_query *query;
    fc_direct_scope *scope;
    int depth;
} fc_direct_parser;

/* parse_words.c */

int fc_direct_refuse(fc_direct_parser *parser); /* Gives 0. */
bool fc_direct_accept(fc_direct_parser *parser, const char *keyword);
void fc_direct_expect(fc_direct_parser *parser, const char *keyword);
fc_bytes fc_direct_expect_name(fc_direct_parser *parser);

/* The next such keyword outside any further brackets, or else what ends those that `from` is in. */
const fc_direct_token *fc_direct_find_keyword(const fc_direct_token *from, const char *keyword);

/* In a list of `name AS (...)`, which may be NULL: the bracket that follows `name`, or NULL. */
const fc_direct_token *fc_direct_find_definition(const fc_direct_token *list, fc_bytes name);
void fc_direct_skip_definitions(fc_direct_parser *parser);

/* parse_names.c */

int fc_direct_find_result(const fc_direct_results *results, fc_bytes name); /* Or -1. */
int fc_direct_source_width(const fc_direct_scope *scope, const fc_direct_source *source);
int fc_direct_source_column(fc_direct_parser *parser, const fc_direct_source *source, int column,
                            fc_bytes *name);
int fc_direct_resolve(fc_direct_parser *parser, fc_bytes source, fc_bytes name); /* May be empty. */

/* parse_expression.c */

int fc_direct_parse_expression(fc_direct_parser *parser);
int64_t fc_direct_parse_count(fc_direct_parser *parser);  /* Digits. */
bool fc_direct_parse_direction(fc_direct_parser *parser); /* Whether it is DESC. */

/* parse_call.c */

int fc_direct_parse_call(fc_direct_parser *parser, fc_bytes name); /* From after the bracket. */

#endif

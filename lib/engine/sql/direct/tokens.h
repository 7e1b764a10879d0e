/* The tokens of a query that SQLite has compiled. */
#ifndef FC_ENGINE_SQL_DIRECT_TOKENS_H
#define FC_ENGINE_SQL_DIRECT_TOKENS_H

#include "base/buffer.h"

typedef enum fc_direct_token_kind {
    FC_DIRECT_END,
    FC_DIRECT_KEYWORD, /* Or a symbol. */
    FC_DIRECT_NAME,
    FC_DIRECT_LITERAL, /* A number or a text, as it is spelt. */
} fc_direct_token_kind;

typedef struct fc_direct_token {
    fc_direct_token_kind kind;
    fc_bytes text; /* Borrowed. A name's has no quotes. */
} fc_direct_token;

/* Adds the tokens to `out`, and FC_DIRECT_END. False if one is unusual, or they are too many. */
bool fc_direct_split(const char *sql, fc_buffer *out);

/* Both ignore letter case. */
bool fc_direct_names_match(fc_bytes a, fc_bytes b);
bool fc_direct_token_is(const fc_direct_token *token, const char *keyword);

#endif

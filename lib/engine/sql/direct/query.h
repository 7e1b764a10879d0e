/* A query as a chain of stages, each of which picks or orders the rows of the one before, and the
 * expressions over those rows. */
#ifndef FC_ENGINE_SQL_DIRECT_QUERY_H
#define FC_ENGINE_SQL_DIRECT_QUERY_H

#include "engine/sql/direct/cell.h"
#include "engine/sql/table.h"

/* A larger query is left to SQLite. */
enum { FC_DIRECT_MAX_EXPRESSIONS = 512, FC_DIRECT_MAX_STAGES = 16, FC_DIRECT_MAX_TERMS = 64 };

typedef enum fc_direct_op {
    FC_DIRECT_CONSTANT,
    FC_DIRECT_COLUMN,
    FC_DIRECT_ROWID,
    FC_DIRECT_AT, /* Its argument, as computed for the rows of the stage `number`. */

    FC_DIRECT_ADD,
    FC_DIRECT_SUBTRACT,
    FC_DIRECT_MULTIPLY,
    FC_DIRECT_DIVIDE,
    FC_DIRECT_REMAINDER,
    FC_DIRECT_COMPARE, /* `number` has the outcomes for which it is true. */
    FC_DIRECT_IS,
    FC_DIRECT_AND,
    FC_DIRECT_OR,
    FC_DIRECT_NOT,
    FC_DIRECT_ABS,
    FC_DIRECT_TO_INTEGER,
    FC_DIRECT_TO_REAL,
    FC_DIRECT_CHOOSE, /* The second argument if the first is true, and otherwise the third. */

    /* Aggregates, which may also be window functions. */
    FC_DIRECT_COUNT_ROWS,
    FC_DIRECT_COUNT,
    FC_DIRECT_SUM,
    FC_DIRECT_TOTAL,
    FC_DIRECT_AVG,
    FC_DIRECT_MIN,
    FC_DIRECT_MAX,

    FC_DIRECT_SHIFT, /* The first argument `number` rows later, or else the second. */
    FC_DIRECT_ROW_NUMBER,
    FC_DIRECT_RANK,
    FC_DIRECT_DENSE_RANK,
} fc_direct_op;

enum { FC_DIRECT_LESS = 1, FC_DIRECT_EQUAL = 2, FC_DIRECT_GREATER = 4 };

/* The rows that a function reads. A window's begin with the first of the partition. */
typedef enum fc_direct_frame {
    FC_DIRECT_OWN_ROW,
    FC_DIRECT_WHOLE_GROUP,
    FC_DIRECT_UP_TO_ROW,
    FC_DIRECT_UP_TO_LAST_PEER,
} fc_direct_frame;

/* Expressions are named by their place in the query. Equal ones have one place, and 0 is NULL. */
typedef struct fc_direct_expression {
    fc_direct_op op;
    int arguments[3]; /* 0 beyond those that it takes. */
    int64_t number;   /* Of a column in `table`, or as the op says. */
    const fc_sql_table *table;
    fc_direct_cell constant;
    fc_direct_frame frame;
    bool is_distinct;

    /* These follow from the above. */
    unsigned types;
    bool is_constant;
    bool is_unsafe_condition; /* In WHERE or HAVING, its outcome may depend on SQLite's plan. */
} fc_direct_expression;

typedef struct fc_direct_terms {
    int count;
    int expressions[FC_DIRECT_MAX_TERMS];
    bool descending[FC_DIRECT_MAX_TERMS];
} fc_direct_terms;

typedef enum fc_direct_stage_kind {
    FC_DIRECT_SCAN,
    FC_DIRECT_FILTER, /* The rows for which the one key is true. */
    FC_DIRECT_SORT,
    FC_DIRECT_PARTITION, /* A sort that also marks partitions and peers. */
    FC_DIRECT_GROUP, /* The first row of each partition of the stage before; without keys, one. */
    FC_DIRECT_DISTINCT,
    FC_DIRECT_LIMIT,
} fc_direct_stage_kind;

typedef struct fc_direct_stage {
    fc_direct_stage_kind kind;
    fc_direct_terms keys; /* Over the rows of the stage before. */
    int64_t number;       /* The limit, or how many of the keys make a partition. */
} fc_direct_stage;

typedef struct fc_direct_query {
    const fc_sql_table *table; /* The one with several rows; NULL if there is one row. */
    fc_direct_expression expressions[FC_DIRECT_MAX_EXPRESSIONS];
    int expression_count;
    fc_direct_stage stages[FC_DIRECT_MAX_STAGES];
    int stage_count;
    fc_direct_terms results;
    size_t term_count; /* In all of its lists. */

    fc_buffer texts; /* Pointers to the constants' texts, which it owns. */
    bool is_refused; /* It is beyond what is evaluated directly; the rest then means nothing. */
} fc_direct_query;

fc_direct_query *fc_direct_query_new(void); /* With the scan, and the expression NULL. */
void fc_direct_query_free(fc_direct_query *query);

/* These refuse the query if it is full, or if SQLite's answer could depend on its plan or on a
 * conversion between texts and numbers. The first copies a constant's text. */
int fc_direct_add_expression(fc_direct_query *query, fc_direct_expression expression);
void fc_direct_add_term(fc_direct_query *query, fc_direct_terms *terms, int expression,
                        bool descending);
void fc_direct_add_stage(fc_direct_query *query, fc_direct_stage_kind kind,
                         const fc_direct_terms *keys, int64_t number);

static inline int fc_direct_add_call(fc_direct_query *query, fc_direct_op op, int a, int b, int c) {
    return fc_direct_add_expression(query,
                                    (fc_direct_expression){.op = op, .arguments = {a, b, c}});
}

static inline int fc_direct_add_at(fc_direct_query *query, int expression, int stage) {
    return fc_direct_add_expression(
        query,
        (fc_direct_expression){.op = FC_DIRECT_AT, .arguments = {expression}, .number = stage});
}

int fc_direct_argument_count(fc_direct_op op);
bool fc_direct_has_term(const fc_direct_terms *terms, int expression);

#endif

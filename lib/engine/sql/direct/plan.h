/* A simple query as a list of steps, each of which fills an array from those of earlier ones. */
#ifndef FC_ENGINE_SQL_DIRECT_PLAN_H
#define FC_ENGINE_SQL_DIRECT_PLAN_H

#include "engine/sql/parameter.h"

enum { FC_DIRECT_MAX_STEPS = 64, FC_DIRECT_MAX_RESULTS = 16 };

/* Never a NaN, or -0.0, whose sign SQLite keeps or loses by its plan. So a number is true if
 * `integer`, which is also a real's bits, is not 0. {0} is NULL. */
typedef struct fc_direct_cell {
    union {
        int64_t integer;
        double real;
        const uint8_t *text; /* Borrowed from the argument. */
    };
    uint32_t size; /* Of a text. */
    bool is_present;
} fc_direct_cell;

/* The values of comparisons are sets of the outcomes for which they are true. */
// clang-format off
typedef enum fc_direct_op {
    FC_OP_LESS = 1, FC_OP_EQUAL, FC_OP_AT_MOST, FC_OP_GREATER, FC_OP_UNEQUAL, FC_OP_AT_LEAST,
    FC_OP_ADD, FC_OP_SUBTRACT, FC_OP_MULTIPLY, FC_OP_DIVIDE,
    FC_OP_AND, FC_OP_OR, FC_OP_IS_NULL, FC_OP_IS_NOT_NULL, FC_OP_CASE, FC_OP_TO_REAL,
    FC_OP_CONSTANT, FC_OP_COLUMN,

    /* Of the first input, for as many rows as the second has. */
    FC_OP_COUNT, FC_OP_SUM, FC_OP_TOTAL, FC_OP_AVG, FC_OP_MIN, FC_OP_MAX,
    /* These give numbers of rows. The keys of DISTINCT are all its inputs but the first. */
    FC_OP_SCAN, FC_OP_SORT, FC_OP_DISTINCT,
    /* Of the first input, in the order that the second gives. Only GATHER moves the rows. */
    FC_OP_LAG, FC_OP_LEAD, FC_OP_GATHER,
} fc_direct_op;
// clang-format on

/* It has no padding, so equal steps have equal bytes. */
typedef struct fc_direct_step {
    fc_direct_op op;
    int type;       /* SQLITE_INTEGER, SQLITE_FLOAT or SQLITE_TEXT, besides NULL. */
    int64_t number; /* A constant's bits, a column's place, or whether a sort descends. */
    int input_count, inputs[FC_DIRECT_MAX_RESULTS + 1];
} fc_direct_step;

typedef struct fc_direct_results {
    int rows; /* The step that has as many. */
    int count, steps[FC_DIRECT_MAX_RESULTS];
    fc_bytes names[FC_DIRECT_MAX_RESULTS]; /* Borrowed from the query; may be empty. */
} fc_direct_results;

typedef struct fc_direct_plan {
    const fc_sql_table *table; /* A sequence. */
    int step_count;
    fc_direct_step steps[FC_DIRECT_MAX_STEPS];
    fc_direct_results results;
} fc_direct_plan;

/* Fills a plan that is {0}, from a query that SQLite has compiled. False if it is not simple. */
bool fc_direct_parse(const char *sql, const fc_sql_parameter *parameter, sqlite3 *db,
                     fc_direct_plan *plan);

/* Arrays beside those of the steps, for sorting and hashing. */
enum { FC_DIRECT_SPARE_ARRAYS = 2 };

typedef struct fc_direct_arrays {
    fc_direct_cell *cells;
    size_t stride; /* One more than the table's rows. */
    size_t counts[FC_DIRECT_MAX_STEPS];
} fc_direct_arrays;

/* Takes the steps for the current call. False if SQLite must do it: there is an overflow or a
 * number that is no cell, or the texts of a column have more bytes than `most_text_bytes`. */
bool fc_direct_run(const fc_direct_plan *plan, size_t most_text_bytes, fc_direct_arrays *arrays);

#endif

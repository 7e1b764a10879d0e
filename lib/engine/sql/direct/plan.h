/* A query as a list of steps. Each fills an array of its own from those of earlier steps. */
#ifndef FC_ENGINE_SQL_DIRECT_PLAN_H
#define FC_ENGINE_SQL_DIRECT_PLAN_H

#include "engine/sql/direct/query.h"

typedef enum fc_direct_step_kind {
    FC_DIRECT_PICK_ROWS, /* Finds the rows of `stage`. */
    FC_DIRECT_COMPUTE,   /* Computes `expression` for them. */
    FC_DIRECT_GATHER,    /* Picks their cells from its input, which is of the stage before. */
} fc_direct_step_kind;

typedef struct fc_direct_step {
    fc_direct_step_kind kind;
    int stage;
    fc_direct_expression expression;
    int inputs[3];
} fc_direct_step;

typedef struct fc_direct_plan {
    fc_buffer steps;
    int keys[FC_DIRECT_MAX_STAGES][FC_DIRECT_MAX_TERMS]; /* The steps that give each stage's. */
    int results[FC_DIRECT_MAX_TERMS];
} fc_direct_plan;

/* Fills a plan that is {0}. False if a grouped query reads a column outside its keys and
 * aggregates, for which SQLite picks a row. */
bool fc_direct_plan_query(const fc_direct_query *query, fc_direct_plan *plan);

#endif

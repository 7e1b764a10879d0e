#include "engine/sql/direct/plan.h"

typedef struct planner {
    const fc_direct_query *query;
    fc_direct_plan *plan;
    bool is_refused;
    /* The step that gives an expression for a stage's rows, plus 1. */
    uint16_t known[FC_DIRECT_MAX_STAGES][FC_DIRECT_MAX_EXPRESSIONS];
} planner;

static int add_step(planner *self, fc_direct_step step) {
    *FC_PUSH(fc_direct_step, &self->plan->steps) = step;
    return (int)FC_ITEM_COUNT(fc_direct_step, &self->plan->steps) - 1;
}

static int place(planner *self, int expression, int stage);

static int gather(planner *self, int expression, int stage) {
    const int input = place(self, expression, stage - 1);
    return add_step(self,
                    (fc_direct_step){.kind = FC_DIRECT_GATHER, .stage = stage, .inputs = {input}});
}

static int compute(planner *self, const fc_direct_expression *expression, int stage) {
    const fc_direct_stage_kind kind = self->query->stages[stage].kind;
    const bool is_aggregate = expression->frame == FC_DIRECT_WHOLE_GROUP;
    if (expression->frame != FC_DIRECT_OWN_ROW &&
        kind != (is_aggregate ? FC_DIRECT_GROUP : FC_DIRECT_PARTITION)) {
        self->is_refused = true;
        return 0;
    }
    fc_direct_step step = {.kind = FC_DIRECT_COMPUTE, .stage = stage, .expression = *expression};
    for (int i = 0; i < fc_direct_argument_count(expression->op); i++)
        step.inputs[i] = place(self, expression->arguments[i], stage - is_aggregate);
    return add_step(self, step);
}

static int place_anew(planner *self, int index, int stage) {
    const fc_direct_expression *expression = &self->query->expressions[index];
    const fc_direct_stage *rows = &self->query->stages[stage];
    if (rows->kind == FC_DIRECT_GROUP && fc_direct_has_term(&rows->keys, index))
        return gather(self, index, stage);
    if (expression->op != FC_DIRECT_AT) return compute(self, expression, stage);
    if (expression->number == stage) return place(self, expression->arguments[0], stage);
    self->is_refused |= rows->kind == FC_DIRECT_GROUP;
    return gather(self, index, stage);
}

static int place(planner *self, int expression, int stage) {
    uint16_t *known = &self->known[stage][expression];
    if (!*known) *known = (uint16_t)(place_anew(self, expression, stage) + 1);
    return *known - 1;
}

static void plan_stage(planner *self, int stage) {
    const fc_direct_query *query = self->query;
    const fc_direct_stage *rows = &query->stages[stage];
    for (int i = 0; i < rows->keys.count && rows->kind != FC_DIRECT_GROUP; i++)
        self->plan->keys[stage][i] = place(self, rows->keys.expressions[i], stage - 1);
    add_step(self, (fc_direct_step){.kind = FC_DIRECT_PICK_ROWS, .stage = stage});

    /* Also what nothing reads, since SQLite might fail on it. */
    for (int i = 0; i < query->expression_count; i++) {
        if (query->expressions[i].op == FC_DIRECT_AT && query->expressions[i].number == stage)
            place(self, i, stage);
    }
}

bool fc_direct_plan_query(const fc_direct_query *query, fc_direct_plan *plan) {
    planner self = {.query = query, .plan = plan};
    for (int stage = 0; stage < query->stage_count; stage++)
        plan_stage(&self, stage);
    for (int i = 0; i < query->results.count; i++)
        plan->results[i] = place(&self, query->results.expressions[i], query->stage_count - 1);
    return !self.is_refused;
}

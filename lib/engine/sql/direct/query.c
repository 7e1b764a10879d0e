#include "engine/sql/direct/query.h"

fc_direct_query *fc_direct_query_new(void) {
    fc_direct_query *query = fc_alloc(1, sizeof *query);
    query->expressions[0].is_constant = true;
    query->expression_count = query->stage_count = 1;
    return query;
}

void fc_direct_query_free(fc_direct_query *query) {
    for (size_t i = 0; i < FC_ITEM_COUNT(uint8_t *, &query->texts); i++)
        free(FC_ITEMS(uint8_t *, &query->texts)[i]);
    fc_buffer_free(&query->texts);
    free(query);
}

int fc_direct_argument_count(fc_direct_op op) {
    switch (op) {
    case FC_DIRECT_CONSTANT:
    case FC_DIRECT_COLUMN:
    case FC_DIRECT_ROWID:
    case FC_DIRECT_COUNT_ROWS:
    case FC_DIRECT_ROW_NUMBER:
    case FC_DIRECT_RANK:
    case FC_DIRECT_DENSE_RANK: return 0;
    case FC_DIRECT_ADD:
    case FC_DIRECT_SUBTRACT:
    case FC_DIRECT_MULTIPLY:
    case FC_DIRECT_DIVIDE:
    case FC_DIRECT_REMAINDER:
    case FC_DIRECT_COMPARE:
    case FC_DIRECT_IS:
    case FC_DIRECT_AND:
    case FC_DIRECT_OR:
    case FC_DIRECT_SHIFT: return 2;
    case FC_DIRECT_CHOOSE: return 3;
    default: return 1;
    }
}

enum { REFUSED = FC_DIRECT_TEXT | FC_DIRECT_NUMBER };

static bool mixes_texts_and_numbers(unsigned types) {
    return (types & FC_DIRECT_TEXT) && (types & FC_DIRECT_NUMBER);
}

/* 1 and 1.0 are equal, and which of them stands for both depends on SQLite's plan. */
static bool has_unlike_equals(unsigned types) {
    return types == FC_DIRECT_NUMBER;
}

static unsigned column_types(const fc_sql_table_column *column) {
    switch (column->storage) {
    case SQLITE_INTEGER: return FC_DIRECT_INTEGER;
    case SQLITE_FLOAT: return FC_DIRECT_REAL;
    case SQLITE_TEXT: return column->is_json ? REFUSED : FC_DIRECT_TEXT;
    default: return REFUSED;
    }
}

static unsigned numeric_types(const fc_direct_expression *self, unsigned a, unsigned b) {
    switch (self->op) {
    case FC_DIRECT_ADD:
    case FC_DIRECT_SUBTRACT:
    case FC_DIRECT_MULTIPLY:
    case FC_DIRECT_DIVIDE: return (a & b & FC_DIRECT_INTEGER) | ((a | b) & FC_DIRECT_REAL);
    case FC_DIRECT_REMAINDER: return (a | b) & FC_DIRECT_REAL ? REFUSED : FC_DIRECT_INTEGER;
    case FC_DIRECT_ABS:
    case FC_DIRECT_SUM: return a;
    case FC_DIRECT_TO_REAL:
    case FC_DIRECT_TOTAL:
    case FC_DIRECT_AVG: return FC_DIRECT_REAL;
    default: return FC_DIRECT_INTEGER;
    }
}

/* What an expression may give besides NULL, if its arguments give `a`, `b` and `c`. */
static unsigned types_of(const fc_direct_expression *self, unsigned a, unsigned b, unsigned c) {
    if (self->is_distinct && has_unlike_equals(a)) return REFUSED;
    switch (self->op) {
    case FC_DIRECT_CONSTANT: return self->constant.type;
    case FC_DIRECT_COLUMN: return column_types(&self->table->columns[self->number]);
    case FC_DIRECT_AT: return a;
    case FC_DIRECT_COMPARE:
    case FC_DIRECT_IS: return mixes_texts_and_numbers(a | b) ? REFUSED : FC_DIRECT_INTEGER;
    case FC_DIRECT_CHOOSE: return a & FC_DIRECT_TEXT ? REFUSED : b | c;
    case FC_DIRECT_COUNT: return FC_DIRECT_INTEGER;
    case FC_DIRECT_MIN:
    case FC_DIRECT_MAX: return has_unlike_equals(a) ? REFUSED : a;
    case FC_DIRECT_SHIFT: return a | b;
    default: return (a | b) & FC_DIRECT_TEXT ? REFUSED : numeric_types(self, a, b);
    }
}

static bool are_equal(const fc_direct_expression *a, const fc_direct_expression *b) {
    return a->op == b->op && memcmp(a->arguments, b->arguments, sizeof a->arguments) == 0 &&
           a->number == b->number && a->table == b->table && a->frame == b->frame &&
           a->is_distinct == b->is_distinct && a->constant.type == b->constant.type &&
           fc_direct_compare(&a->constant, &b->constant) == 0;
}

static bool is_table_column(const fc_direct_query *query, const fc_direct_expression *self) {
    return self->op == FC_DIRECT_AT &&
           query->expressions[self->arguments[0]].op == FC_DIRECT_COLUMN;
}

static bool is_unsafe_condition(const fc_direct_query *query, const fc_direct_expression *self,
                                const fc_direct_expression *a, const fc_direct_expression *b) {
    /* It can fail, and SQLite may test it on rows that another condition rules out, or on none. */
    if (self->op == FC_DIRECT_ABS) return a->types & FC_DIRECT_INTEGER;
    /* Given `x = 1`, SQLite reads 1 for x in other conditions, and makes that 1.0 again only if x
     * has a declared type. */
    return self->op == FC_DIRECT_COMPARE && self->number == FC_DIRECT_EQUAL &&
           has_unlike_equals(a->types | b->types) && !(is_table_column(query, a) && b->is_constant);
}

static void derive(const fc_direct_query *query, fc_direct_expression *self) {
    const fc_direct_expression *a = &query->expressions[self->arguments[0]],
                               *b = &query->expressions[self->arguments[1]],
                               *c = &query->expressions[self->arguments[2]];
    const bool is_read =
        self->op == FC_DIRECT_COLUMN || self->op == FC_DIRECT_ROWID || self->op == FC_DIRECT_AT;
    self->types = types_of(self, a->types, b->types, c->types);
    self->is_constant = !is_read && self->frame == FC_DIRECT_OWN_ROW && a->is_constant &&
                        b->is_constant && c->is_constant;
    self->is_unsafe_condition = is_unsafe_condition(query, self, a, b) || a->is_unsafe_condition ||
                                b->is_unsafe_condition || c->is_unsafe_condition;
}

int fc_direct_add_expression(fc_direct_query *query, fc_direct_expression expression) {
    derive(query, &expression);
    query->is_refused |= mixes_texts_and_numbers(expression.types) ||
                         query->expression_count == FC_DIRECT_MAX_EXPRESSIONS;
    if (query->is_refused) return 0;
    for (int i = 0; i < query->expression_count; i++)
        if (are_equal(&query->expressions[i], &expression)) return i;

    fc_direct_cell *constant = &expression.constant;
    if (constant->type == FC_DIRECT_TEXT) {
        uint8_t *copy = memcpy(fc_alloc(constant->size + 1, 1), constant->text, constant->size);
        constant->text = *FC_PUSH(uint8_t *, &query->texts) = copy;
    }
    query->expressions[query->expression_count] = expression;
    return query->expression_count++;
}

void fc_direct_add_term(fc_direct_query *query, fc_direct_terms *terms, int expression,
                        bool descending) {
    query->is_refused |= terms->count == FC_DIRECT_MAX_TERMS;
    if (query->is_refused) return;
    query->term_count++;
    terms->descending[terms->count] = descending;
    terms->expressions[terms->count++] = expression;
}

static bool can_be_key(fc_direct_stage_kind kind, const fc_direct_expression *key) {
    if (kind == FC_DIRECT_FILTER)
        return !(key->types & FC_DIRECT_TEXT) && !key->is_unsafe_condition;
    return kind == FC_DIRECT_SORT || !has_unlike_equals(key->types);
}

void fc_direct_add_stage(fc_direct_query *query, fc_direct_stage_kind kind,
                         const fc_direct_terms *keys, int64_t number) {
    query->is_refused |= query->stage_count == FC_DIRECT_MAX_STAGES;
    for (int i = 0; i < keys->count; i++)
        query->is_refused |= !can_be_key(kind, &query->expressions[keys->expressions[i]]);
    if (query->is_refused) return;
    query->stages[query->stage_count++] = (fc_direct_stage){kind, *keys, number};
}

bool fc_direct_has_term(const fc_direct_terms *terms, int expression) {
    for (int i = 0; i < terms->count; i++)
        if (terms->expressions[i] == expression) return true;
    return false;
}

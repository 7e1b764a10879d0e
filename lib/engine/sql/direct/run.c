#include "engine/sql/direct/run.h"

#include "engine/sql/direct/columns.h"
#include "engine/sql/direct/operators.h"

typedef fc_direct_cell cell;

static void *spare_arrays(const fc_direct_run *run) {
    return fc_direct_run_array(run, FC_ITEM_COUNT(fc_direct_step, &run->plan->steps));
}

static void keep_true(const cell *conditions, fc_direct_rows *rows) {
    size_t kept = 0;
    for (uint32_t row = 0; row < rows->count; row++) {
        rows->sources[kept] = row;
        kept += conditions[row].integer != 0;
    }
    rows->count = kept;
}

static void keep_first(size_t limit, fc_direct_rows *rows) {
    rows->count = FC_MIN(rows->count, limit);
    for (uint32_t row = 0; row < rows->count; row++)
        rows->sources[row] = row;
}

static void find_groups(const fc_direct_rows *before, bool has_keys, fc_direct_rows *groups) {
    size_t count = !has_keys;
    groups->sources[0] = 0;
    for (uint32_t row = 0; has_keys && row < before->count; row++) {
        groups->sources[count] = row;
        count += before->begins[row] == FC_DIRECT_NEW_PARTITION;
    }
    groups->sources[count] = (uint32_t)before->count;
    groups->count = count;
}

static bool pick_by_keys(const fc_direct_run *run, int index, fc_direct_rows *rows) {
    const fc_direct_stage *stage = &run->query->stages[index];
    const int key_count = stage->keys.count;
    fc_direct_key keys[FC_DIRECT_MAX_TERMS];
    for (int i = 0; i < key_count; i++) {
        keys[i] = (fc_direct_key){fc_direct_run_array(run, (size_t)run->plan->keys[index][i]),
                                  run->query->expressions[stage->keys.expressions[i]].types,
                                  stage->keys.descending[i]};
    }
    if (stage->kind == FC_DIRECT_DISTINCT)
        return fc_direct_keep_distinct(keys, key_count, spare_arrays(run), rows);
    fc_direct_sort(keys, key_count, spare_arrays(run), rows);
    if (stage->kind == FC_DIRECT_PARTITION)
        fc_direct_mark(keys, key_count, (int)stage->number, rows);
    return true;
}

static bool pick_rows(fc_direct_run *run, int index, void *array) {
    const fc_direct_stage *stage = &run->query->stages[index];
    if (stage->kind == FC_DIRECT_SCAN) return true;
    fc_direct_rows *rows = &run->stages[index];
    const fc_direct_rows *before = rows - 1;
    /* The bounds of one group of no rows take two numbers. */
    *rows =
        (fc_direct_rows){before->count, array, (uint8_t *)((uint32_t *)array + 2 * run->stride)};
    switch (stage->kind) {
    case FC_DIRECT_FILTER:
        keep_true(fc_direct_run_array(run, (size_t)run->plan->keys[index][0]), rows);
        return true;
    case FC_DIRECT_LIMIT: keep_first((size_t)stage->number, rows); return true;
    case FC_DIRECT_GROUP: find_groups(before, stage->keys.count > 0, rows); return true;
    default: return pick_by_keys(run, index, rows);
    }
}

static bool repeat(const fc_direct_run *run, cell value, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = value;
    return value.size * run->stride <= run->most_text_bytes;
}

static bool load(const fc_direct_run *run, const fc_direct_expression *read, size_t count,
                 cell *out) {
    if (!fc_direct_load(read->table, (size_t)read->number, run->most_text_bytes, out)) return false;
    return read->table->form.rows != FC_SQL_ONE_ROW || repeat(run, *out, count, out);
}

static bool compute(const fc_direct_run *run, const fc_direct_step *step, cell *out) {
    const fc_direct_expression *expression = &step->expression;
    const fc_direct_rows *rows = &run->stages[step->stage];
    switch (expression->op) {
    case FC_DIRECT_CONSTANT: return repeat(run, expression->constant, rows->count, out);
    case FC_DIRECT_COLUMN: return load(run, expression, rows->count, out);
    case FC_DIRECT_ROWID:
        for (size_t i = 0; i < rows->count; i++)
            out[i] = fc_direct_integer((int64_t)i + 1);
        return true;
    default: break;
    }
    const cell *arguments[3];
    for (size_t i = 0; i < FC_COUNT_OF(arguments); i++)
        arguments[i] = fc_direct_run_array(run, (size_t)step->inputs[i]);
    switch (expression->frame) {
    case FC_DIRECT_OWN_ROW: return fc_direct_apply(expression, arguments, rows->count, out);
    case FC_DIRECT_WHOLE_GROUP:
        return fc_direct_aggregate(expression, arguments[0], rows, spare_arrays(run), out);
    default: return fc_direct_window(expression, arguments, rows, out);
    }
}

static void gather(const cell *from, fc_direct_rows rows, cell *out) {
    for (size_t i = 0; i < rows.count; i++)
        out[i] = from[rows.sources[i]];
}

bool fc_direct_run_steps(fc_direct_run *run) {
    const fc_direct_step *step = FC_ITEMS(const fc_direct_step, &run->plan->steps);
    const fc_direct_step *end = step + FC_ITEM_COUNT(fc_direct_step, &run->plan->steps);
    for (cell *out = run->cells; step < end; step++, out += run->stride) {
        if (step->kind == FC_DIRECT_GATHER) {
            gather(fc_direct_run_array(run, (size_t)step->inputs[0]), run->stages[step->stage],
                   out);
        } else if (step->kind == FC_DIRECT_COMPUTE ? !compute(run, step, out)
                                                   : !pick_rows(run, step->stage, out)) {
            return false;
        }
    }
    return true;
}

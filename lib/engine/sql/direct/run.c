#include "engine/sql/direct/plan.h"

#include "values/key.h"
#include "values/key_sort.h"
#include "values/scalar.h"

#include <math.h>

/* Every SQLite converts smaller integers to reals, and adds them to real sums, without loss. */
#define LARGE_INTEGER (INT64_C(1) << 52)

/* From this version on, sums of reals are compensated by the Kahan-Babuska-Neumaier method. */
enum { COMPENSATING_SQLITE = 3043000 };
enum { MAX_COLLISIONS_FOR_A_ROW = 16 };

typedef fc_direct_cell cell;

_Static_assert(sizeof(fc_ranked_row) <= sizeof(cell), "the spare arrays are room to sort");

static cell integer(int64_t value) {
    return (cell){.integer = value, .is_present = true};
}

/* INT64_MIN has the bits of -0.0. */
static bool set_real(cell *out, double value) {
    *out = (cell){.real = value, .is_present = true};
    return !isnan(value) && out->integer != INT64_MIN;
}

static bool is_small(int64_t value) {
    return value > -LARGE_INTEGER && value < LARGE_INTEGER;
}

/* Rises with the number, and is the same only for equal ones. */
static uint64_t rank_of(cell number, bool is_real) {
    return is_real && number.integer < 0 ? ~(uint64_t)number.integer
                                         : fc_rank_of_integer(number.integer);
}

static bool load(const fc_sql_table *table, const fc_sql_table_column *column,
                 size_t most_text_bytes, cell *out) {
    const fc_span rows = fc_sql_table_rows(table);
    const fc_column *source = column->source;
    const fc_dtype dtype = source->dtype;
    size_t text_bytes = 0;
    for (size_t row = rows.first; row < rows.first + rows.count; row++, out++) {
        *out = (cell){.is_present = !column->optional || !fc_column_is_missing(source, row)};
        if (!out->is_present || !source->data.data) continue;
        const void *element = source->data.data + row * source->element_size;
        if (dtype == FC_INT64) {
            out->integer = *(const int64_t *)element;
        } else if (column->storage == SQLITE_FLOAT) {
            if (!set_real(out, dtype == FC_FLOAT64 ? *(const double *)element
                                                   : fc_scalar_to_double(dtype, element)))
                return false;
        } else if (dtype == FC_STR) {
            const fc_bytes text = fc_column_text(source, row);
            *out = (cell){.text = text.data, .size = (uint32_t)text.size, .is_present = true};
            text_bytes += text.size;
        } else if (!fc_scalar_convert(dtype, element, FC_INT64, &out->integer)) {
            return false;
        }
    }
    return text_bytes <= most_text_bytes;
}

static inline bool calculate(fc_direct_op op, bool is_real, cell a, cell b, cell *out) {
    *out = integer(0);
    out->is_present = a.is_present && b.is_present && (op != FC_OP_DIVIDE || b.integer != 0);
    if (!out->is_present) return true;
    switch (op) {
    case FC_OP_ADD:
        return is_real ? set_real(out, a.real + b.real)
                       : !__builtin_add_overflow(a.integer, b.integer, &out->integer);
    case FC_OP_SUBTRACT:
        return is_real ? set_real(out, a.real - b.real)
                       : !__builtin_sub_overflow(a.integer, b.integer, &out->integer);
    case FC_OP_MULTIPLY:
        return is_real ? set_real(out, a.real * b.real)
                       : !__builtin_mul_overflow(a.integer, b.integer, &out->integer);
    case FC_OP_DIVIDE:
        if (is_real) return set_real(out, a.real / b.real);
        if (a.integer == INT64_MIN) return false;
        out->integer = a.integer / b.integer;
        return true;
    case FC_OP_TO_REAL: return is_small(a.integer) && set_real(out, (double)a.integer);
    default: {
        const uint64_t x = rank_of(a, is_real), y = rank_of(b, is_real);
        out->integer = op >> ((x >= y) + (x > y)) & 1;
        return true;
    }
    }
}

/* AND and OR. One operand that is `decisive` settles the outcome, even beside a NULL. */
static cell join_truths(cell a, cell b, bool decisive) {
    const bool is_settled = (a.is_present & ((a.integer != 0) == decisive)) |
                            (b.is_present & ((b.integer != 0) == decisive));
    const bool is_present = is_settled | (a.is_present & b.is_present);
    return (cell){.integer = is_present & (is_settled == decisive), .is_present = is_present};
}

static bool apply(fc_direct_op op, bool is_real, const cell *const in[3], size_t count, cell *out) {
    for (size_t i = 0; i < count; i++) {
        switch (op) {
        case FC_OP_AND:
        case FC_OP_OR: out[i] = join_truths(in[0][i], in[1][i], op == FC_OP_OR); break;
        case FC_OP_IS_NULL:
        case FC_OP_IS_NOT_NULL:
            out[i] = integer(in[0][i].is_present != (op == FC_OP_IS_NULL));
            break;
        case FC_OP_CASE: out[i] = in[in[0][i].integer ? 1 : 2][i]; break;
        default:
            if (!calculate(op, is_real, in[0][i], in[1][i], &out[i])) return false;
        }
    }
    return true;
}

/* A NULL has the bits of 0 and of 0.0, which change no sum. */
static bool add_up(const cell *terms, size_t count, bool is_real, bool gives_real, cell *out) {
    if (!is_real) {
        int64_t sum = 0;
        for (size_t i = 0; i < count; i++) {
            if (__builtin_add_overflow(sum, terms[i].integer, &sum)) return false;
            if (gives_real && !(is_small(sum) && is_small(terms[i].integer))) return false;
        }
        *out = integer(sum);
        return !gives_real || set_real(out, (double)sum);
    }
    const bool compensates = sqlite3_libversion_number() >= COMPENSATING_SQLITE;
    double sum = 0, error = 0;
    for (size_t i = 0; i < count; i++) {
        const double before = sum, term = terms[i].real;
        sum += term;
        if (compensates)
            error += fabs(before) > fabs(term) ? (before - sum) + term : (term - sum) + before;
    }
    return isfinite(sum + error) && set_real(out, sum + error);
}

static bool aggregate(fc_direct_op op, bool is_real, const cell *terms, size_t count, cell *out) {
    int64_t present = 0;
    for (size_t i = 0; i < count; i++)
        present += terms[i].is_present;
    *out = op == FC_OP_COUNT ? integer(present) : (cell){0};
    if (op == FC_OP_COUNT || (present == 0 && op != FC_OP_TOTAL)) return true;
    if (op < FC_OP_MIN)
        return add_up(terms, count, is_real, op != FC_OP_SUM, out) &&
               (op != FC_OP_AVG || set_real(out, out->real / (double)present));
    for (size_t i = 0; i < count; i++) {
        const bool is_less = rank_of(terms[i], is_real) < rank_of(*out, is_real);
        if (terms[i].is_present && (!out->is_present || is_less == (op == FC_OP_MIN)))
            *out = terms[i];
    }
    return true;
}

static int tie(const void *keys, size_t a, size_t b) {
    (void)keys, (void)a, (void)b;
    return 0;
}

/* NULL is least, and ties keep their order, as in SQLite's sorter. */
static bool sort(const cell *keys, bool is_real, bool descends, size_t count, void *spare,
                 cell *out) {
    fc_ranked_row *rows = spare;
    for (size_t i = 0; i < count; i++) {
        if (keys[i].integer == INT64_MIN) return false; /* It has the rank of NULL. */
        const uint64_t rank = keys[i].is_present ? rank_of(keys[i], is_real) : 0;
        rows[i] = (fc_ranked_row){descends ? ~rank : rank, i};
    }
    const fc_ranked_row *sorted = fc_sort_ranked(rows, count, tie, NULL);
    for (size_t i = 0; i < count; i++)
        out[i] = integer((int64_t)sorted[i].row);
    return true;
}

static cell *array_of(const fc_direct_arrays *arrays, int step) {
    return arrays->cells + (size_t)step * arrays->stride;
}

static fc_bytes text_of(const cell *value) {
    return (fc_bytes){value->text, value->size};
}

static bool rows_are_equal(const fc_direct_plan *plan, const fc_direct_step *step,
                           const fc_direct_arrays *arrays, size_t a, size_t b) {
    for (int i = 1; i < step->input_count; i++) {
        const cell *x = &array_of(arrays, step->inputs[i])[a], *y = x - a + b;
        const bool is_text = plan->steps[step->inputs[i]].type == SQLITE_TEXT;
        if (x->is_present != y->is_present) return false;
        if (is_text ? !fc_bytes_equal(text_of(x), text_of(y)) : x->integer != y->integer)
            return false;
    }
    return true;
}

/* Lists the first of all equal rows. False if their hashes collide so often that it would be slow.
 */
static bool find_distinct(const fc_direct_plan *plan, const fc_direct_step *step,
                          const fc_direct_arrays *arrays, size_t *count, cell *out) {
    const size_t rows = *count;
    size_t mask = 3, collisions = 0;
    while (mask < 4 * rows)
        mask = 2 * mask + 1;
    uint32_t *buckets = memset(array_of(arrays, plan->step_count), 0, (mask + 1) * sizeof *buckets);
    *count = 0;
    for (size_t row = 0; row < rows; row++) {
        uint64_t at = 0;
        for (int i = 1; i < step->input_count; i++) {
            const cell *key = &array_of(arrays, step->inputs[i])[row];
            const bool is_text = plan->steps[step->inputs[i]].type == SQLITE_TEXT;
            at = fc_random_mix(at + (is_text ? fc_digest(text_of(key)) : (uint64_t)key->integer));
        }
        for (;
             buckets[at & mask] && !rows_are_equal(plan, step, arrays, buckets[at & mask] - 1, row);
             at++)
            if (++collisions > MAX_COLLISIONS_FOR_A_ROW * rows) return false;
        if (buckets[at & mask]) continue;
        buckets[at & mask] = (uint32_t)row + 1;
        out[(*count)++] = integer((int64_t)row);
    }
    return true;
}

static void move(fc_direct_op op, const cell *from, const cell *order, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++) {
        const size_t other = op == FC_OP_LAG ? i - 1 : i + (op == FC_OP_LEAD); /* It may wrap. */
        out[op == FC_OP_GATHER ? i : (size_t)order[i].integer] =
            other < count ? from[order[other].integer] : (cell){0};
    }
}

static bool take_step(const fc_direct_plan *plan, int index, size_t most_text_bytes,
                      fc_direct_arrays *arrays) {
    const fc_direct_step *step = &plan->steps[index];
    const cell *const in[3] = {array_of(arrays, step->inputs[0]), array_of(arrays, step->inputs[1]),
                               array_of(arrays, step->inputs[2])};
    const bool is_real = plan->steps[step->inputs[0]].type == SQLITE_FLOAT;
    cell *out = array_of(arrays, index);
    /* A constant has a cell to spare, so that it can also meet an aggregate of no rows. */
    size_t count = arrays->stride - (step->op == FC_OP_COLUMN);
    for (int i = 0; i < step->input_count; i++)
        count = FC_MIN(count, arrays->counts[step->inputs[i]]);
    const bool is_aggregate = step->op >= FC_OP_COUNT && step->op <= FC_OP_MAX;
    arrays->counts[index] = is_aggregate ? 1 : count;
    if (is_aggregate) return aggregate(step->op, is_real, in[0], count, out);

    switch (step->op) {
    case FC_OP_CONSTANT:
        for (size_t i = 0; i < count; i++)
            out[i] = integer(step->number);
        return true;
    case FC_OP_COLUMN:
        return load(plan->table, &plan->table->columns[step->number], most_text_bytes, out);
    case FC_OP_SORT:
        return sort(in[0], is_real, step->number, count, array_of(arrays, plan->step_count), out);
    case FC_OP_DISTINCT: return find_distinct(plan, step, arrays, &arrays->counts[index], out);
    case FC_OP_LAG:
    case FC_OP_LEAD:
    case FC_OP_GATHER: move(step->op, in[0], in[1], count, out); return true;
    default: return apply(step->op, is_real, in, count, out);
    }
}

bool fc_direct_run(const fc_direct_plan *plan, size_t most_text_bytes, fc_direct_arrays *arrays) {
    arrays->counts[0] = arrays->stride - 1; /* The scan. */
    for (int i = 1; i < plan->step_count; i++)
        if (!take_step(plan, i, most_text_bytes, arrays)) return false;
    return true;
}

#include "engine/sql/direct/aggregates.h"

/* Below this, every SQLite adds integers to a real sum without loss. */
#define LARGE_INTEGER (UINT64_C(1) << 51)

/* From this version on, sums of reals are compensated by the Kahan-Babuska-Neumaier method. */
enum { COMPENSATING_SQLITE = 3043000 };

typedef fc_direct_cell cell;

/* Starts as {0}. */
typedef struct accumulator {
    int64_t count, integer;
    double real, error;  /* Of all the numbers. */
    uint64_t magnitudes; /* The bits of any integer, or sum of integers, so far. */
    uint32_t types;
    bool overflowed;
    cell extreme;
} accumulator;

static uint64_t magnitude_of(int64_t value) {
    return (uint64_t)(value < 0 ? ~value : value);
}

__attribute__((always_inline)) static inline void
add_terms(accumulator *restrict total, const cell *cells, size_t count, bool compensates) {
    for (const cell *term = cells; term < cells + count; term++) {
        double real = term->real;
        if (term->type == FC_DIRECT_INTEGER) {
            const int64_t integer = term->integer;
            total->overflowed |= __builtin_add_overflow(total->integer, integer, &total->integer);
            total->magnitudes |= magnitude_of(integer) | magnitude_of(total->integer);
            real = (double)integer;
        }
        /* NULL has the bits of 0.0, which changes no sum. */
        total->count += term->type != 0;
        total->types |= term->type;
        const double before = total->real, sum = total->real += real;
        if (compensates)
            total->error +=
                fabs(before) > fabs(real) ? (before - sum) + real : (real - sum) + before;
    }
}

static void add_numbers(accumulator *restrict total, const cell *cells, size_t count) {
    if (sqlite3_libversion_number() >= COMPENSATING_SQLITE)
        add_terms(total, cells, count, true);
    else
        add_terms(total, cells, count, false);
}

static void add_extremes(accumulator *total, bool keeps_least, const cell *cells, size_t count) {
    for (const cell *next = cells; next < cells + count; next++) {
        if (!next->type) continue;
        if (!total->extreme.type || (fc_direct_compare(next, &total->extreme) < 0) == keeps_least)
            total->extreme = *next;
    }
}

static inline void accumulate(accumulator *total, fc_direct_op op, const cell *cells,
                              size_t count) {
    switch (op) {
    case FC_DIRECT_COUNT_ROWS: total->count += (int64_t)count; break;
    case FC_DIRECT_COUNT:
        for (size_t i = 0; i < count; i++)
            total->count += cells[i].type != 0;
        break;
    case FC_DIRECT_MIN:
    case FC_DIRECT_MAX: add_extremes(total, op == FC_DIRECT_MIN, cells, count); break;
    default: add_numbers(total, cells, count);
    }
}

static bool report_sum(const accumulator *total, fc_direct_op op, cell *out) {
    if (total->count == 0 && op != FC_DIRECT_TOTAL) {
        *out = (cell){0};
        return true;
    }
    if (op == FC_DIRECT_SUM && total->types == FC_DIRECT_INTEGER) {
        *out = fc_direct_integer(total->integer);
        return !total->overflowed;
    }
    const double sum = total->real + total->error;
    *out = fc_direct_real(op == FC_DIRECT_AVG ? sum / (double)total->count : sum);
    return total->magnitudes < LARGE_INTEGER && isfinite(sum) && fc_direct_is_valid_real(*out);
}

static inline bool report(const accumulator *total, fc_direct_op op, cell *out) {
    switch (op) {
    case FC_DIRECT_COUNT_ROWS:
    case FC_DIRECT_COUNT: *out = fc_direct_integer(total->count); return true;
    case FC_DIRECT_MIN:
    case FC_DIRECT_MAX: *out = total->extreme; return true;
    default: return report_sum(total, op, out);
    }
}

static bool accumulate_distinct(accumulator *total, fc_direct_op op, const cell *cells,
                                size_t count, void *work) {
    fc_direct_rows rows = {.count = count, .sources = work};
    if (!fc_direct_keep_distinct(&(fc_direct_key){.cells = cells}, 1, rows.sources + count, &rows))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        accumulate(total, op, &cells[rows.sources[i]], 1);
    return true;
}

bool fc_direct_aggregate(const fc_direct_expression *call, const fc_direct_cell *argument,
                         const fc_direct_rows *groups, void *work, fc_direct_cell *out) {
    for (size_t i = 0; i < groups->count; i++) {
        const cell *cells = argument + groups->sources[i];
        const size_t count = groups->sources[i + 1] - groups->sources[i];
        accumulator total = {0};
        if (!call->is_distinct)
            accumulate(&total, call->op, cells, count);
        else if (!accumulate_distinct(&total, call->op, cells, count, work))
            return false;
        if (!report(&total, call->op, &out[i])) return false;
    }
    return true;
}

/* The row after those from `first` on that begin less than `mark`. */
static size_t find_end(const fc_direct_rows *rows, size_t first, uint8_t mark) {
    size_t end = first + 1;
    while (rows->begins[end] < mark)
        end++;
    return end;
}

static void shift(int64_t by, const cell *values, const cell *otherwise, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++) {
        const size_t source = i + (size_t)by; /* Wraps around before the first. */
        out[i] = source < count ? values[source] : otherwise[i];
    }
}

static void rank(fc_direct_op op, const uint8_t *begins, size_t count, cell *out) {
    int64_t number = 0;
    for (size_t i = 0; i < count; i++) {
        if (begins[i] || op == FC_DIRECT_ROW_NUMBER)
            number = op == FC_DIRECT_DENSE_RANK ? number + 1 : (int64_t)i + 1;
        out[i] = fc_direct_integer(number);
    }
}

static bool run_totals(const fc_direct_expression *call, const cell *argument,
                       const fc_direct_rows *rows, fc_span partition, cell *out) {
    const uint8_t mark =
        call->frame == FC_DIRECT_UP_TO_ROW ? FC_DIRECT_NOTHING : FC_DIRECT_NEW_PEERS;
    accumulator total = {0};
    for (size_t first = partition.first, end; first < partition.first + partition.count;
         first = end) {
        end = find_end(rows, first, mark);
        accumulate(&total, call->op, argument + first, end - first);
        if (!report(&total, call->op, &out[first])) return false;
        for (size_t i = first + 1; i < end; i++)
            out[i] = out[first];
    }
    return true;
}

bool fc_direct_window(const fc_direct_expression *call, const fc_direct_cell *const arguments[3],
                      const fc_direct_rows *rows, fc_direct_cell *out) {
    for (size_t first = 0, count; first < rows->count; first += count) {
        count = find_end(rows, first, FC_DIRECT_NEW_PARTITION) - first;
        switch (call->op) {
        case FC_DIRECT_SHIFT:
            shift(call->number, arguments[0] + first, arguments[1] + first, count, out + first);
            break;
        case FC_DIRECT_ROW_NUMBER:
        case FC_DIRECT_RANK:
        case FC_DIRECT_DENSE_RANK: rank(call->op, rows->begins + first, count, out + first); break;
        default:
            if (!run_totals(call, arguments[0], rows, (fc_span){first, count}, out)) return false;
        }
    }
    return true;
}

#include "engine/sql/direct/operators.h"

#define INLINE __attribute__((always_inline)) static inline

typedef fc_direct_cell cell;

INLINE bool combine_integers(fc_direct_op op, int64_t a, int64_t b, int64_t *out) {
    switch (op) {
    case FC_DIRECT_ADD: return !__builtin_add_overflow(a, b, out);
    case FC_DIRECT_SUBTRACT: return !__builtin_sub_overflow(a, b, out);
    case FC_DIRECT_MULTIPLY: return !__builtin_mul_overflow(a, b, out);
    default:
        if (a == INT64_MIN && b == -1) return false;
        *out = op == FC_DIRECT_DIVIDE ? a / b : a % b;
        return true;
    }
}

INLINE double combine_reals(fc_direct_op op, double a, double b) {
    switch (op) {
    case FC_DIRECT_ADD: return a + b;
    case FC_DIRECT_SUBTRACT: return a - b;
    case FC_DIRECT_MULTIPLY: return a * b;
    default: return a / b;
    }
}

/* Inlined for each op, so that the loop does not ask which it is. */
INLINE bool calculate(fc_direct_op op, const cell *a, const cell *b, size_t count, cell *out) {
    const bool divides = op == FC_DIRECT_DIVIDE || op == FC_DIRECT_REMAINDER;
    for (size_t i = 0; i < count; i++) {
        if (!a[i].type || !b[i].type || (divides && b[i].integer == 0)) {
            out[i] = (cell){0};
        } else if ((a[i].type & b[i].type) == FC_DIRECT_INTEGER) {
            int64_t result;
            if (!combine_integers(op, a[i].integer, b[i].integer, &result)) return false;
            out[i] = fc_direct_integer(result);
        } else {
            out[i] = fc_direct_real(
                combine_reals(op, fc_direct_as_real(&a[i]), fc_direct_as_real(&b[i])));
            if (!fc_direct_is_valid_real(out[i])) return false;
        }
    }
    return true;
}

static void compare(int64_t outcomes, const cell *a, const cell *b, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++) {
        const int order = fc_direct_compare(&a[i], &b[i]);
        const int outcome = (order >= 0) + (order > 0);
        out[i] = a[i].type && b[i].type ? fc_direct_integer(outcomes >> outcome & 1) : (cell){0};
    }
}

static void identify(const cell *a, const cell *b, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = fc_direct_integer(fc_direct_equals(&a[i], &b[i]));
}

/* Without branches, which the data would decide. */
static cell truth(int is_true, int is_false) {
    return (cell){.integer = is_true, .type = (uint32_t)(is_true | is_false) * FC_DIRECT_INTEGER};
}

static int is_true(const cell *value) {
    return value->integer != 0;
}

static int is_false(const cell *value) {
    return (value->type != 0) & (value->integer == 0);
}

static void conjoin(const cell *a, const cell *b, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = truth(is_true(&a[i]) & is_true(&b[i]), is_false(&a[i]) | is_false(&b[i]));
}

static void disjoin(const cell *a, const cell *b, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = truth(is_true(&a[i]) | is_true(&b[i]), is_false(&a[i]) & is_false(&b[i]));
}

static void negate(const cell *a, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = truth(is_false(&a[i]), is_true(&a[i]));
}

static bool take_absolute(const cell *a, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++) {
        out[i] = a[i];
        if (a[i].integer == INT64_MIN) return false;
        if (a[i].type == FC_DIRECT_REAL)
            out[i].real = fabs(a[i].real);
        else
            out[i].integer = llabs(a[i].integer);
    }
    return true;
}

static bool cast_to_integer(const cell *a, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++) {
        const bool is_real = a[i].type == FC_DIRECT_REAL;
        if (is_real && fabs(a[i].real) >= 0x1p63) return false;
        out[i] = is_real ? fc_direct_integer((int64_t)a[i].real) : a[i];
    }
    return true;
}

static void cast_to_real(const cell *a, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = a[i].type ? fc_direct_real(fc_direct_as_real(&a[i])) : a[i];
}

static void choose(const cell *condition, const cell *a, const cell *b, size_t count, cell *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (is_true(&condition[i]) ? a : b)[i];
}

bool fc_direct_apply(const fc_direct_expression *expression,
                     const fc_direct_cell *const arguments[3], size_t count, fc_direct_cell *out) {
    const cell *a = arguments[0], *b = arguments[1];
    switch (expression->op) {
    case FC_DIRECT_ADD: return calculate(FC_DIRECT_ADD, a, b, count, out);
    case FC_DIRECT_SUBTRACT: return calculate(FC_DIRECT_SUBTRACT, a, b, count, out);
    case FC_DIRECT_MULTIPLY: return calculate(FC_DIRECT_MULTIPLY, a, b, count, out);
    case FC_DIRECT_DIVIDE: return calculate(FC_DIRECT_DIVIDE, a, b, count, out);
    case FC_DIRECT_REMAINDER: return calculate(FC_DIRECT_REMAINDER, a, b, count, out);
    case FC_DIRECT_ABS: return take_absolute(a, count, out);
    case FC_DIRECT_TO_INTEGER: return cast_to_integer(a, count, out);
    case FC_DIRECT_TO_REAL: cast_to_real(a, count, out); break;
    case FC_DIRECT_COMPARE: compare(expression->number, a, b, count, out); break;
    case FC_DIRECT_IS: identify(a, b, count, out); break;
    case FC_DIRECT_AND: conjoin(a, b, count, out); break;
    case FC_DIRECT_OR: disjoin(a, b, count, out); break;
    case FC_DIRECT_NOT: negate(a, count, out); break;
    case FC_DIRECT_CHOOSE: choose(a, b, arguments[2], count, out); break;
    default: abort();
    }
    return true;
}

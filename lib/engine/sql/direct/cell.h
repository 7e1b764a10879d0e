/* One SQL value. No cell is a BLOB, a NaN or -0.0, whose sign SQLite keeps or loses by its plan. */
#ifndef FC_ENGINE_SQL_DIRECT_CELL_H
#define FC_ENGINE_SQL_DIRECT_CELL_H

#include "values/key.h"

#include <math.h>

/* Bits, so that an expression can have a set of them. */
enum { FC_DIRECT_NULL = 0, FC_DIRECT_INTEGER = 1, FC_DIRECT_REAL = 2, FC_DIRECT_TEXT = 4 };
enum { FC_DIRECT_NUMBER = FC_DIRECT_INTEGER | FC_DIRECT_REAL };

/* {0} is NULL. A number is true if `integer`, which is also a real's bits, is not 0. */
typedef struct fc_direct_cell {
    union {
        int64_t integer;
        double real;
        const uint8_t *text; /* Borrowed from an argument or from the query. */
    };
    uint32_t type;
    uint32_t size; /* Of a text. */
} fc_direct_cell;

static inline fc_direct_cell fc_direct_integer(int64_t value) {
    return (fc_direct_cell){.integer = value, .type = FC_DIRECT_INTEGER};
}

static inline fc_direct_cell fc_direct_real(double value) {
    return (fc_direct_cell){.real = value, .type = FC_DIRECT_REAL};
}

/* Of a cell made by fc_direct_real. INT64_MIN has the bits of -0.0. */
static inline bool fc_direct_is_valid_real(fc_direct_cell cell) {
    return !isnan(cell.real) && cell.integer != INT64_MIN;
}

static inline double fc_direct_as_real(const fc_direct_cell *number) {
    return number->type == FC_DIRECT_INTEGER ? (double)number->integer : number->real;
}

static inline fc_bytes fc_direct_text(const fc_direct_cell *cell) {
    return (fc_bytes){cell->text, cell->size};
}

/* Exact, also for an integer that no double holds. */
static inline int fc_direct_compare_mixed(int64_t integer, double real) {
    if ((double)integer != real) return (double)integer < real ? -1 : 1;
    if (real >= 0x1p63) return -1;
    return (integer > (int64_t)real) - (integer < (int64_t)real);
}

/* Below 0 if `a` comes first, as NULL does. A text is never compared with a number. */
static inline int fc_direct_compare(const fc_direct_cell *a, const fc_direct_cell *b) {
    if ((a->type & b->type) == FC_DIRECT_INTEGER)
        return (a->integer > b->integer) - (a->integer < b->integer);
    if (!a->type || !b->type) return (a->type != 0) - (b->type != 0);
    if (a->type == FC_DIRECT_TEXT)
        return fc_key_order(FC_STR, fc_direct_text(a), fc_direct_text(b));
    if (a->type == b->type) return (a->real > b->real) - (a->real < b->real);
    return a->type == FC_DIRECT_INTEGER ? fc_direct_compare_mixed(a->integer, b->real)
                                        : -fc_direct_compare_mixed(b->integer, a->real);
}

/* NULL equals NULL. */
static inline bool fc_direct_equals(const fc_direct_cell *a, const fc_direct_cell *b) {
    if (a->type == b->type && a->type != FC_DIRECT_TEXT) return a->integer == b->integer;
    return a->type && b->type && fc_direct_compare(a, b) == 0;
}

#endif

#include "values/key_sort.h"

#include <stdlib.h>

/* For so few rows, moving them costs less than a table of counts for each byte. */
enum { FEW_ROWS = 64 };

static fc_ranked_row *sort_by_insertion(fc_ranked_row *rows, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const fc_ranked_row moved = rows[i];
        fc_ranked_row *at = &rows[i];
        for (; at > rows && moved.rank < at[-1].rank; at--)
            *at = at[-1];
        *at = moved;
    }
    return rows;
}

static void sort_by_byte(const fc_ranked_row *rows, size_t count, unsigned shift,
                         fc_ranked_row *out) {
    size_t places[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[(uint8_t)(rows[i].rank >> shift)]++;
    for (size_t byte = 0, place = 0; byte <= UINT8_MAX; byte++) {
        const size_t with_byte = places[byte];
        places[byte] = place;
        place += with_byte;
    }
    for (size_t i = 0; i < count; i++)
        out[places[(uint8_t)(rows[i].rank >> shift)]++] = rows[i];
}

static fc_ranked_row *sort_by_radix(fc_ranked_row *rows, size_t count, fc_ranked_row *spare) {
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= rows[i].rank ^ rows[0].rank;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(varying >> shift)) continue;
        sort_by_byte(rows, count, shift, spare);
        fc_ranked_row *sorted = spare;
        spare = rows;
        rows = sorted;
    }
    return rows;
}

typedef struct tie_break {
    fc_row_order *order;
    const void *keys;
} tie_break;

static int compare_ties(const void *left, const void *right, void *context) {
    const tie_break *by = context;
    const size_t a = ((const fc_ranked_row *)left)->row, b = ((const fc_ranked_row *)right)->row;
    const int order = by->order(by->keys, a, b);
    return order ? order : (a > b) - (a < b);
}

const fc_ranked_row *fc_sort_ranked(fc_ranked_row *rows, size_t count, fc_row_order *order,
                                    const void *keys) {
    rows = count <= FEW_ROWS ? sort_by_insertion(rows, count)
                             : sort_by_radix(rows, count, rows + count);
    tie_break by = {order, keys};
    for (size_t first = 0, end; first < count; first = end) {
        bool is_sorted = true;
        for (end = first + 1; end < count && rows[end].rank == rows[first].rank; end++)
            is_sorted = is_sorted && compare_ties(&rows[end - 1], &rows[end], &by) < 0;
        if (!is_sorted) qsort_r(rows + first, end - first, sizeof *rows, compare_ties, &by);
    }
    return rows;
}

#include "engine/child/slices.h"

#define FIRST_SLICE_CALLS ((size_t)8)

/* Work past the budget is thrown away, so it may be no more than the work that is kept. */
static size_t slice_size(const fc_calls *calls, const fc_column *results, size_t done) {
    const size_t left = calls->count - done;
    if (!calls->byte_budget || left == 1) return left;
    if (fc_calls_are_over_budget(calls, results)) return 1;
    bool have_one_size;
    const size_t least_bytes = fc_column_least_bytes(results->type, &have_one_size);
    const size_t room = calls->byte_budget - fc_column_bytes(results);
    const size_t most = FC_MIN(left - 1, room / FC_MAX(least_bytes, 1)) + 1;
    return have_one_size ? most : FC_MIN(most, FC_MAX(done, FIRST_SLICE_CALLS));
}

/* Of the last `count` rows, keeps those up to the one that passes the budget; gives how many. */
static size_t cut_at_budget(const fc_calls *calls, fc_column *results, size_t count) {
    fc_column *slice = fc_column_new(results->type);
    fc_column_append(slice, results, results->rows - count, count);
    fc_column_truncate(results, results->rows - count);
    size_t kept = 0;
    while (!fc_calls_are_over_budget(calls, results))
        fc_column_append(results, slice, kept++, 1);
    fc_column_free(slice);
    return kept;
}

size_t fc_slices_map(const fc_calls *calls, fc_slice_function *function, void *context,
                     fc_column *results) {
    size_t done = 0;
    while (done < calls->count) {
        const size_t count = slice_size(calls, results, done);
        if (count == 1 || !function(context, done, count, results)) break;
        if (fc_calls_are_over_budget(calls, results))
            return done + cut_at_budget(calls, results, count);
        done += count;
    }
    return done;
}

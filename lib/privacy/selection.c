#include "privacy/selection.h"

#include "privacy/normal.h"

#include <assert.h>
#include <math.h>

int64_t fc_selection_threshold(uint64_t sigma, uint64_t unit, uint64_t max_keys, double delta) {
    assert(max_keys >= 1 && delta > 0 && delta < 1);
    /* The keys' noises are independent, so each may pass with 1 - (1 - delta)^(1 / max_keys). That
     * is at least delta / max_keys, which serves where it underflows. */
    double keys = (double)max_keys, each = -expm1(log1p(-delta) / keys);
    double log_each = isnormal(each) ? log(each) : log(delta) - log(keys);
    double margin = (double)sigma * fc_normal_tail_point(log_each) * (1 + 1e-12);
    /* Discrete noise exceeds a whole m >= 0 no more often than continuous noise does. */
    return (int64_t)unit + (int64_t)ceil(margin) + 1;
}

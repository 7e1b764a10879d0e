/* Private selection of keys by Gaussian thresholding. Each client adds at most `unit` to the count
 * of each of at most `max_keys` keys, the counts get fc_gaussian_add's noise, and a key is released
 * if its noisy count is at least the threshold. */
#ifndef FC_PRIVACY_SELECTION_H
#define FC_PRIVACY_SELECTION_H

#include <stdint.h>

/* The threshold at which, with probability 1 - delta, none of the keys that only one client holds
 * is released. `sigma`, `unit` and the result are in steps of the grid; `delta` is between 0 and 1.
 *
 * That delta is spent by every release, and adds to the accountant's. The noisy counts are a
 * Gaussian mechanism of sensitivity unit * sqrt(max_keys), which the accountant must be told of. */
int64_t fc_selection_threshold(uint64_t sigma, uint64_t unit, uint64_t max_keys, double delta);

#endif

/* Adds the noise to a private step's totals, selects its keys, and moves its clip. */
#include "aggregate/private.h"

#include "base/digest.h"
#include "base/random.h"
#include "privacy/gaussian.h"
#include "privacy/selection.h"

#include <math.h>

enum { TOTALS_STREAM, COUNTS_STREAM, BALANCE_STREAM };

/* One client in a count, in steps of that count's grid. */
#define COUNT_UNIT (INT64_C(1) << 20)

static uint64_t sigma_for(double multiplier, double sensitivity) {
    return FC_MAX(FC_ACCOUNTANT_MIN_SIGMA, (uint64_t)ceil(multiplier * sensitivity));
}

/* Clients that time out, or code that is not repeatable, can give two runs with one key different
 * totals. Those must not share their noise, which the difference would cancel. */
static fc_secret noise_secret(const fc_private_fold *self) {
    uint64_t digest = self->spec->privacy->is_adaptive ? (uint64_t)self->balance : 0;
    for (size_t i = 0; i < self->spec->key_fields; i++) {
        const fc_column *field = &self->totals->children[0].children[i];
        digest = fc_random_derive(digest, fc_digest(fc_buffer_bytes(&field->data)));
        digest = fc_random_derive(digest, fc_digest(fc_buffer_bytes(&field->text_ends)));
    }
    const fc_column *vectors = fc_private_vectors(self, self->totals);
    return fc_private_secret(self, "noise",
                             fc_random_derive(digest, fc_digest(fc_buffer_bytes(&vectors->data))));
}

/* Fills `rows` with the keys that pass, and packs their totals, without the counts, at the front.
 */
static size_t select_keys(fc_private_fold *self, const fc_secret *secret, fc_column *vectors) {
    const fc_privacy_spec *privacy = self->spec->privacy;
    const size_t width = self->width;
    int64_t *totals = FC_ITEMS(int64_t, &vectors->data);
    int64_t *counts = fc_alloc(vectors->rows, sizeof *counts), threshold = INT64_MIN;
    for (size_t key = 0; key < vectors->rows; key++)
        counts[key] = (int64_t)((uint64_t)totals[key * (width + 1) + width] * COUNT_UNIT);
    if (!self->terms->is_exact) {
        const uint64_t sigma =
            sigma_for(privacy->noise_multiplier, sqrt((double)privacy->max_keys) * COUNT_UNIT);
        fc_gaussian_add(secret, COUNTS_STREAM, sigma, counts, vectors->rows);
        threshold = fc_selection_threshold(sigma, COUNT_UNIT, (uint64_t)privacy->max_keys,
                                           self->terms->selection_delta);
    }
    size_t kept = 0;
    self->rows.size = 0;
    for (size_t key = 0; key < vectors->rows; key++) {
        if (counts[key] < threshold) continue;
        memmove(totals + kept++ * width, totals + key * (width + 1), width * sizeof *totals);
        *FC_PUSH(size_t, &self->rows) = key;
    }
    free(counts);
    return kept;
}

/* The noise of the balance, in clients. TFF's is a tenth of the clients, and fails for few. */
static double balance_multiplier(const fc_private_fold *self) {
    const double most = 0x1p20; /* Keeps sigma within the sampler's range. */
    return fmax(fmin(self->terms->expected_clients / 10, most),
                2 * self->spec->privacy->noise_multiplier);
}

/* The totals get more noise, so that they and the balance spend what they alone would have. */
static double totals_multiplier(const fc_private_fold *self) {
    const double multiplier = self->spec->privacy->noise_multiplier;
    if (!self->spec->privacy->is_adaptive) return multiplier;
    const double share = multiplier / balance_multiplier(self);
    return multiplier / sqrt(1 - share * share);
}

/* Andrew, Thakkar, McMahan and Ramaswamy, "Differentially Private Learning with Adaptive Clipping".
 */
static double next_clip(const fc_private_fold *self, const fc_secret *secret) {
    const fc_privacy_spec *privacy = self->spec->privacy;
    int64_t balance = (int64_t)((uint64_t)self->balance * COUNT_UNIT);
    fc_gaussian_add(secret, BALANCE_STREAM, sigma_for(balance_multiplier(self), COUNT_UNIT),
                    &balance, 1);
    const double within = 0.5 + (double)balance / COUNT_UNIT / (2 * self->terms->expected_clients);
    const double error = fmax(0, fmin(within, 1)) - privacy->quantile;
    const double clip = self->terms->clip * exp(-privacy->learning_rate * error);
    return fmax(FC_LEAST_CLIP, fmin(clip, FC_MOST_CLIP));
}

static void store(const fc_private_fold *self, const int64_t *totals, size_t rows, fc_column *out) {
    const bool is_mean = self->spec->aggregate == FC_AGGREGATE_MEAN;
    const double step =
        self->terms->clip / FC_GRID_CLIP / (is_mean ? self->terms->expected_clients : 1);
    for (size_t i = 0, offset = 0; i < self->leaves.leaf_count; i++) {
        const fc_leaf *leaf = &self->leaves.leaves[i];
        fc_column *tensor = (fc_column *)fc_leaf_tensor(leaf, out);
        for (size_t row = 0; row < rows; row++) {
            fc_grid_store(totals + row * self->width + offset, leaf->elements, step, tensor->dtype,
                          fc_column_add_elements(tensor, leaf->elements));
            fc_column_end_row(tensor);
        }
        offset += leaf->elements;
    }
    fc_end_struct_rows(out, rows);
}

fc_status fc_private_release(fc_fold *fold, fc_column *out, fc_error *err) {
    fc_private_fold *self = (fc_private_fold *)fold;
    const size_t key_fields = self->spec->key_fields;
    const bool is_exact = self->terms->is_exact;
    if (!is_exact && !self->program->randomness.has_key)
        return fc_fail(err, FC_ERR_CORRUPT, "the run has no key to draw its noise from");
    fc_column_truncate(self->totals, 0);
    const fc_status status = self->inner->report(self->inner, self->totals, err);
    if (status != FC_OK) return status;

    const fc_secret secret = noise_secret(self);
    fc_column *vectors = fc_private_vectors(self, self->totals);
    const size_t rows = key_fields ? select_keys(self, &secret, vectors) : 1;
    int64_t *totals = FC_ITEMS(int64_t, &vectors->data);
    if (!is_exact)
        fc_gaussian_add(&secret, TOTALS_STREAM, sigma_for(totals_multiplier(self), FC_GRID_CLIP),
                        totals, rows * self->width);
    if (self->spec->privacy->is_adaptive) self->terms->next_clip = next_clip(self, &secret);

    for (size_t i = 0; i < key_fields; i++)
        fc_column_gather(&out->children[0].children[i], &self->totals->children[0].children[i],
                         FC_ITEMS(size_t, &self->rows), rows);
    store(self, totals, rows, key_fields ? out->children : out);
    if (key_fields) fc_column_end_row(out);
    return FC_OK;
}

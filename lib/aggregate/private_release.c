/* Adds the noise to a private step's totals, selects its keys, and moves its clip. */
#include "aggregate/private.h"

#include "base/random.h"
#include "privacy/gaussian.h"
#include "privacy/selection.h"
#include "values/mapped_rows.h"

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
        digest = fc_random_derive(digest, fc_column_digest_buffer(field, &field->data));
        digest = fc_random_derive(digest, fc_column_digest_buffer(field, &field->text_ends));
    }
    const fc_column *vectors = fc_private_vectors(self, self->totals);
    return fc_private_secret(
        self, "noise", fc_random_derive(digest, fc_column_digest_buffer(vectors, &vectors->data)));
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

/* The noise goes on from one batch of keys to the next. */
typedef struct selection {
    fc_private_fold *self;
    fc_gaussian counts_noise, *totals_noise;
    int64_t threshold;
    fc_buffer counts, passed_totals;
} selection;

/* Adds those of the keys that pass to `out`. */
static void release_batch(selection *s, fc_span keys, fc_column *out) {
    fc_private_fold *self = s->self;
    const size_t width = self->width;
    const int64_t *totals = fc_column_elements(fc_private_vectors(self, self->totals), keys.first);
    s->counts.size = s->passed_totals.size = self->rows.size = 0;
    int64_t *counts = fc_buffer_extend(&s->counts, keys.count * sizeof *counts);
    for (size_t key = 0; key < keys.count; key++)
        counts[key] = (int64_t)((uint64_t)totals[key * (width + 1) + width] * COUNT_UNIT);
    if (!self->terms->is_exact) fc_gaussian_add_next(&s->counts_noise, counts, keys.count);

    const int64_t threshold = s->threshold;
    for (size_t key = 0; key < keys.count; key++) {
        if (counts[key] < threshold) continue;
        fc_buffer_append(&s->passed_totals, totals + key * (width + 1), width * sizeof *totals);
        *FC_PUSH(size_t, &self->rows) = keys.first + key;
    }
    const size_t passed = FC_ITEM_COUNT(size_t, &self->rows);
    int64_t *passed_totals = FC_ITEMS(int64_t, &s->passed_totals);
    if (!self->terms->is_exact)
        fc_gaussian_add_next(s->totals_noise, passed_totals, passed * width);
    for (size_t i = 0; i < self->spec->key_fields; i++)
        fc_column_gather(&out->children[i], &self->totals->children[0].children[i],
                         FC_ITEMS(size_t, &self->rows), passed);
    store(self, passed_totals, passed, out);
}

/* If the totals did not fit in memory, those that pass may not either. */
static fc_status release_batches(selection *s, fc_column *out, fc_error *err) {
    const fc_key_memory *memory = s->self->memory;
    const fc_column *all = s->self->totals->children;
    const size_t batch_bytes = fc_key_memory_batch_bytes(memory);
    const size_t batch = 1 + batch_bytes / (1 + fc_column_bytes(all) / FC_MAX(all->rows, 1));
    fc_page_dropper pages = fc_page_dropper_of(all);
    fc_row_mapper mapper = {0};
    fc_status status = FC_OK;
    for (size_t first = 0; status == FC_OK && first < all->rows; first += batch) {
        release_batch(s, (fc_span){first, FC_MIN(batch, all->rows - first)}, out);
        fc_page_dropper_count(&pages, batch);
        if (!fc_pulse_beat(memory->pulse))
            status = fc_fail(err, FC_ERR_STOPPED, "stopped while selecting keys");
        else if (fc_column_is_mapped(all) && fc_column_bytes(out) > batch_bytes)
            status = fc_row_mapper_take(&mapper, out, err);
    }
    if (status == FC_OK && mapper.rows > 0) status = fc_row_mapper_finish(&mapper, out, err);
    fc_row_mapper_free(&mapper);
    return status;
}

static fc_status release_keys(fc_private_fold *self, const fc_secret *secret,
                              fc_gaussian *totals_noise, fc_column *out, fc_error *err) {
    const fc_privacy_spec *privacy = self->spec->privacy;
    selection s = {.self = self, .totals_noise = totals_noise, .threshold = INT64_MIN};
    if (!self->terms->is_exact) {
        const uint64_t sigma =
            sigma_for(privacy->noise_multiplier, sqrt((double)privacy->max_keys) * COUNT_UNIT);
        fc_gaussian_start(&s.counts_noise, secret, COUNTS_STREAM, sigma);
        s.threshold = fc_selection_threshold(sigma, COUNT_UNIT, (uint64_t)privacy->max_keys,
                                             self->terms->selection_delta);
    }
    const fc_status status = release_batches(&s, out->children, err);
    if (status == FC_OK) fc_column_end_row(out);
    fc_buffer_free(&s.counts);
    fc_buffer_free(&s.passed_totals);
    fc_column_truncate(self->totals, 0);
    return status;
}

fc_status fc_private_release(fc_fold *fold, fc_column *out, fc_error *err) {
    fc_private_fold *self = (fc_private_fold *)fold;
    const bool is_exact = self->terms->is_exact;
    if (!is_exact && !self->program->randomness.has_key)
        return fc_fail(err, FC_ERR_CORRUPT, "the run has no key to draw its noise from");
    fc_column_truncate(self->totals, 0);
    const fc_status status = self->inner->report(self->inner, self->totals, err);
    if (status != FC_OK) return status;

    const fc_secret secret = noise_secret(self);
    if (self->spec->privacy->is_adaptive) self->terms->next_clip = next_clip(self, &secret);
    fc_gaussian noise;
    if (!is_exact)
        fc_gaussian_start(&noise, &secret, TOTALS_STREAM,
                          sigma_for(totals_multiplier(self), FC_GRID_CLIP));
    if (self->spec->key_fields) return release_keys(self, &secret, &noise, out, err);

    int64_t *totals = FC_ITEMS(int64_t, &self->totals->data);
    if (!is_exact) fc_gaussian_add_next(&noise, totals, self->width);
    store(self, totals, 1, out);
    return FC_OK;
}

/* Bounds what one client adds to a private sum_by_key. */
#include "aggregate/private.h"

#include "values/key.h"
#include "values/key_sort.h"

typedef struct keys {
    const fc_column *fields;
    size_t count;
} keys;

static int compare_keys(const void *context, size_t a, size_t b) {
    const keys *of = context;
    return fc_key_compare_fields(of->fields, of->count, a, b);
}

/* The client's elements, with equal keys adjacent and in a random order. */
static const fc_ranked_row *shuffle(fc_private_fold *self, const keys *of, fc_span elements) {
    if (self->clients == 0) {
        const fc_secret secret = fc_private_secret(self, "keys", (uint64_t)self->program->shard);
        fc_secret_draw(&secret, 0, &self->salts.state, sizeof self->salts.state);
    }
    const uint64_t salt = fc_random_next(&self->salts);
    self->entries.size = 0;
    fc_ranked_row *entries = fc_buffer_extend(&self->entries, 2 * elements.count * sizeof *entries);
    for (size_t i = 0; i < elements.count; i++) {
        entries[i] = (fc_ranked_row){salt, elements.first + i};
        for (size_t field = 0; field < of->count; field++)
            entries[i].rank = fc_random_derive(
                entries[i].rank, fc_digest(fc_key_bytes(&of->fields[field], entries[i].row)));
    }
    return fc_sort_ranked(entries, elements.count, compare_keys, of);
}

static void append_numbers(fc_private_fold *self, const fc_column *elements, size_t row) {
    for (size_t i = 0; i < self->leaves.leaf_count; i++) {
        const fc_column *tensor = fc_leaf_tensor(&self->leaves.leaves[i], elements);
        const size_t count = tensor->row_elements;
        fc_numbers_read((fc_numbers){tensor->dtype, fc_column_elements(tensor, row), count},
                        fc_buffer_extend(&self->merged, count * sizeof(double)));
    }
}

static void add_last_to_previous(fc_buffer *merged, size_t width) {
    merged->size -= width * sizeof(double);
    double *numbers = FC_ITEMS(double, merged);
    const size_t last = FC_ITEM_COUNT(double, merged);
    for (size_t i = 0; i < width; i++)
        numbers[last - width + i] += numbers[last + i];
}

/* Fills `rows` with an element for each key that is kept, and `merged` with the keys' sums. */
static size_t keep_first_keys(fc_private_fold *self, const fc_column *elements, fc_span span) {
    const keys of = {elements->children, self->spec->key_fields};
    const fc_ranked_row *entries = shuffle(self, &of, span);
    size_t kept = 0;
    self->rows.size = self->merged.size = 0;
    for (size_t i = 0; i < span.count; i++) {
        const bool is_new = i == 0 || entries[i - 1].rank != entries[i].rank ||
                            compare_keys(&of, entries[i - 1].row, entries[i].row) != 0;
        if (is_new && kept == (size_t)self->spec->privacy->max_keys) break;
        append_numbers(self, elements, entries[i].row);
        if (is_new)
            *FC_PUSH(size_t, &self->rows) = entries[i].row;
        else
            add_last_to_previous(&self->merged, self->width);
        kept += is_new;
    }
    return kept;
}

bool fc_private_clip_by_key(fc_private_fold *self, const fc_column *values, size_t row) {
    const fc_column *elements = values->children;
    const size_t kept = keep_first_keys(self, elements, fc_column_span(values, row));
    const size_t width = self->width;
    const fc_numbers all = {FC_FLOAT64, self->merged.data, kept * width};
    self->steps.size = 0;
    int32_t *steps = fc_buffer_extend(&self->steps, all.count * sizeof *steps);
    const bool was_longer = fc_grid_clip(&all, 1, self->terms->clip, steps);

    fc_column *out = self->clipped->children, *vectors = fc_private_vectors(self, self->clipped);
    for (size_t i = 0; i < self->spec->key_fields; i++)
        fc_column_gather(&out->children[i], &elements->children[i], FC_ITEMS(size_t, &self->rows),
                         kept);
    for (size_t key = 0; key < kept; key++) {
        int32_t *vector = fc_column_add_elements(vectors, width + 1);
        for (size_t i = 0; i < width; i++)
            vector[i] = steps[key * width + i];
        vector[width] = 1;
        fc_column_end_row(vectors);
        fc_column_end_row(out);
    }
    fc_column_end_row(self->clipped);
    return was_longer;
}

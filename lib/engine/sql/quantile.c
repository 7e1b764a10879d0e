#include "engine/sql/quantile.h"

#include <math.h>
#include <sqlite3.h>
#include <string.h>

enum { LOWER, UPPER, FIRST_CAPACITY = 16 };

struct fc_quantile_entry {
    double value;
    uint32_t heap, slot; /* Where the heaps have it. */
};

static fc_quantile_entry *entry_of(const fc_quantile *self, uint32_t arrival) {
    return &self->entries[arrival & (self->capacity - 1)];
}

static double top_of(const fc_quantile *self, uint32_t heap) {
    return entry_of(self, self->heaps[heap][0])->value;
}

static bool goes_above(const fc_quantile *self, uint32_t heap, uint32_t a, uint32_t b) {
    const double x = entry_of(self, a)->value, y = entry_of(self, b)->value;
    return heap == LOWER ? x > y : x < y;
}

static void put(fc_quantile *self, uint32_t heap, uint32_t slot, uint32_t arrival) {
    self->heaps[heap][slot] = arrival;
    entry_of(self, arrival)->heap = heap;
    entry_of(self, arrival)->slot = slot;
}

/* Fills the empty `slot` with `arrival`, moved up or down to where it belongs. */
static void sift(fc_quantile *self, uint32_t heap, uint32_t slot, uint32_t arrival) {
    const uint32_t *slots = self->heaps[heap], size = self->heap_sizes[heap];
    for (; slot > 0 && goes_above(self, heap, arrival, slots[(slot - 1) / 2]);
         slot = (slot - 1) / 2)
        put(self, heap, slot, slots[(slot - 1) / 2]);
    for (uint32_t child; (child = 2 * slot + 1) < size; slot = child) {
        if (child + 1 < size && goes_above(self, heap, slots[child + 1], slots[child])) child++;
        if (!goes_above(self, heap, slots[child], arrival)) break;
        put(self, heap, slot, slots[child]);
    }
    put(self, heap, slot, arrival);
}

static void push(fc_quantile *self, uint32_t heap, uint32_t arrival) {
    sift(self, heap, self->heap_sizes[heap]++, arrival);
}

static uint32_t take(fc_quantile *self, uint32_t heap, uint32_t slot) {
    const uint32_t arrival = self->heaps[heap][slot], last = --self->heap_sizes[heap];
    if (slot < last) sift(self, heap, slot, self->heaps[heap][last]);
    return arrival;
}

/* Where the percentile lies among the sorted numbers, from 0. */
static double position(const fc_quantile *self) {
    return self->percent * (self->count - 1) / 100;
}

static void balance(fc_quantile *self) {
    const uint32_t lower_size = self->count ? (uint32_t)position(self) + 1 : 0;
    while (self->heap_sizes[LOWER] > lower_size)
        push(self, UPPER, take(self, LOWER, 0));
    while (self->heap_sizes[LOWER] < lower_size)
        push(self, LOWER, take(self, UPPER, 0));
}

static bool grow(fc_quantile *self) {
    const uint32_t old = self->capacity, capacity = old ? 2 * old : FIRST_CAPACITY;
    for (size_t heap = LOWER; heap <= UPPER; heap++) {
        uint32_t *slots = sqlite3_realloc64(self->heaps[heap], capacity * sizeof *slots);
        if (!slots) return false;
        self->heaps[heap] = slots;
    }
    fc_quantile_entry *entries = sqlite3_realloc64(self->entries, capacity * sizeof *entries);
    if (!entries) return false;
    /* With one more bit of its arrival number, an entry is looked for in either half. */
    memcpy(entries + old, entries, old * sizeof *entries);
    self->entries = entries;
    self->capacity = capacity;
    return true;
}

bool fc_quantile_add(fc_quantile *quantile, double value) {
    if (quantile->count == quantile->capacity && !grow(quantile)) return false;
    const bool is_upper = quantile->count > 0 && value > top_of(quantile, LOWER);
    const uint32_t arrival = quantile->oldest + quantile->count++;
    entry_of(quantile, arrival)->value = value;
    push(quantile, is_upper ? UPPER : LOWER, arrival);
    balance(quantile);
    return true;
}

void fc_quantile_remove_oldest(fc_quantile *quantile) {
    if (quantile->count == 0) return;
    const fc_quantile_entry *oldest = entry_of(quantile, quantile->oldest++);
    take(quantile, oldest->heap, oldest->slot);
    quantile->count--;
    balance(quantile);
}

double fc_quantile_value(const fc_quantile *quantile) {
    const double low = top_of(quantile, LOWER);
    const double share = position(quantile) - (quantile->heap_sizes[LOWER] - 1);
    if (share == 0) return low;
    const double high = top_of(quantile, UPPER), gap = high - low;
    if (share == 0.5 && isfinite(low + high)) return (low + high) / 2;
    if (!isfinite(gap)) return low * (1 - share) + high * share;
    /* From the nearer end, which keeps the result between the two. */
    return share < 0.5 ? low + gap * share : high - gap * (1 - share);
}

void fc_quantile_free(fc_quantile *quantile) {
    sqlite3_free(quantile->entries);
    sqlite3_free(quantile->heaps[LOWER]);
    sqlite3_free(quantile->heaps[UPPER]);
}

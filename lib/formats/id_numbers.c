/* Ids are found in the first of three ways that suits all of them so far:
 * - While they come sorted, each is the last or a new one.
 * - While they are small whole numbers, each is its own place in an array.
 * - Any others are in a hash table with open addressing.
 * The last two are far larger than the nearest caches, so ids are looked up many at a time, in
 * steps that each fetch what the next will read. */
#include "formats/id_numbers.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/short_bytes.h"
#include "formats/digits.h"

/* A slot is 0, or some bits of an id's hash above its number plus 1. */
enum { NUMBER_BITS = 21, NUMBER_MASK = (1 << NUMBER_BITS) - 1 };
enum { FIRST_SLOTS = 1 << 9, MANY_IDS = 1 << 13, MOST_SLOTS = 1 << NUMBER_BITS };

/* A search begins at a multiple of BUCKET_SLOTS, and nearly always ends within so many. */
enum { BUCKET_SLOTS = 4, STEP_IDS = 128 };

struct fc_id_numbers {
    size_t most_bytes;
    bool is_full;
    bool rises_as_text, rises_as_number; /* Each id so far, after the one before. */
    fc_buffer by_value;                  /* uint32_t for each value: its number plus 1, or 0. */
    uint32_t *slots;                     /* Of the hash table, once it is needed. */
    size_t slot_count;

    /* uint64_t for each number, little-endian: the code of a short id, or 0xFF, 24 bits of size and
     * 32 of position in `long_ids`. */
    fc_buffer entries;
    fc_buffer long_ids;
};

fc_id_numbers *fc_id_numbers_new(size_t most_bytes) {
    fc_id_numbers *numbers = fc_alloc(1, sizeof *numbers);
    *numbers =
        (fc_id_numbers){.most_bytes = most_bytes, .rises_as_text = true, .rises_as_number = true};
    fc_buffer_reserve(&numbers->entries, 0);
    fc_buffer_reserve(&numbers->long_ids, 0);
    return numbers;
}

void fc_id_numbers_free(fc_id_numbers *numbers) {
    if (!numbers) return;
    free(numbers->slots);
    fc_buffer_free(&numbers->by_value);
    fc_buffer_free(&numbers->entries);
    fc_buffer_free(&numbers->long_ids);
    free(numbers);
}

static inline const uint64_t *entry_at(const fc_id_numbers *numbers, size_t number) {
    return &FC_ITEMS(const uint64_t, &numbers->entries)[number];
}

static inline fc_bytes id_at(const fc_id_numbers *numbers, size_t number) {
    const uint64_t *place = entry_at(numbers, number), entry = le64toh(*place);
    if (entry >> 56 <= FC_MOST_SHORT_ID_BYTES)
        return (fc_bytes){(const uint8_t *)place, entry >> 56};
    return (fc_bytes){numbers->long_ids.data + (uint32_t)entry, entry >> 32 & 0xFFFFFF};
}

fc_bytes fc_id_numbers_id(const fc_id_numbers *numbers, size_t number) {
    return id_at(numbers, number);
}

static inline size_t first_slot(const fc_id_numbers *numbers, uint64_t hash) {
    return hash & (numbers->slot_count - BUCKET_SLOTS);
}

static inline uint32_t tag_of(uint64_t hash) {
    return (uint32_t)(hash >> 32) & ~(uint32_t)NUMBER_MASK;
}

static inline bool is_id(const fc_id_numbers *numbers, size_t number, const uint8_t *text,
                         const fc_coded_id *id) {
    if (id->size <= FC_MOST_SHORT_ID_BYTES) return le64toh(*entry_at(numbers, number)) == id->code;
    return fc_equal_short(id_at(numbers, number), (fc_bytes){text + id->at, id->size});
}

static void enter_again(fc_id_numbers *numbers, size_t first, size_t count) {
    uint64_t hashes[STEP_IDS];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = fc_random_mix(fc_id_code(id_at(numbers, first + i)));
        __builtin_prefetch(&numbers->slots[first_slot(numbers, hashes[i])]);
    }
    for (size_t i = 0; i < count; i++) {
        size_t at = first_slot(numbers, hashes[i]);
        while (numbers->slots[at])
            at = (at + 1) & (numbers->slot_count - 1);
        numbers->slots[at] = tag_of(hashes[i]) | (uint32_t)(first + i + 1);
    }
}

/* Makes a table that is about a quarter full at most, unless it is the largest. */
static void build_table(fc_id_numbers *numbers) {
    const size_t count = FC_ITEM_COUNT(uint64_t, &numbers->entries);
    numbers->slot_count = FIRST_SLOTS;
    while (numbers->slot_count < 3 * count && numbers->slot_count < MOST_SLOTS)
        numbers->slot_count *= 4;
    /* A fresh page that is read before it is written costs two faults. */
    free(numbers->slots);
    numbers->slots = fc_realloc(NULL, numbers->slot_count, sizeof(uint32_t));
    memset(numbers->slots, 0, numbers->slot_count * sizeof(uint32_t));
    for (size_t first = 0; first < count; first += STEP_IDS)
        enter_again(numbers, first, FC_MIN(count - first, (size_t)STEP_IDS));
}

static inline uint32_t add_entry(fc_id_numbers *numbers, const uint8_t *text,
                                 const fc_coded_id *id) {
    const size_t number = FC_ITEM_COUNT(uint64_t, &numbers->entries);
    const uint64_t long_size = id->size > FC_MOST_SHORT_ID_BYTES ? id->size : 0;
    const size_t bytes = (number + 1) * sizeof(uint64_t) + numbers->long_ids.size + long_size;
    numbers->is_full |= number == FC_MOST_NUMBERED_IDS || bytes > numbers->most_bytes;
    if (numbers->is_full) return FC_NO_ID_NUMBER;

    /* Room that is not used takes no memory, while each step of growth may leave the old behind. */
    if (number == MANY_IDS) {
        fc_buffer_reserve(&numbers->entries, numbers->most_bytes);
        fc_buffer_reserve(&numbers->long_ids, numbers->most_bytes);
    }
    *FC_PUSH(uint64_t, &numbers->entries) = htole64(
        long_size ? UINT64_C(0xFF) << 56 | long_size << 32 | numbers->long_ids.size : id->code);
    fc_buffer_append(&numbers->long_ids, text + id->at, long_size);
    return (uint32_t)number;
}

static uint32_t add(fc_id_numbers *numbers, const uint8_t *text, const fc_coded_id *id,
                    uint32_t *slot, uint32_t tag) {
    const uint32_t number = add_entry(numbers, text, id);
    if (number == FC_NO_ID_NUMBER) return number;
    *slot = tag | (number + 1);
    if (number >= numbers->slot_count / 2 && numbers->slot_count < MOST_SLOTS) build_table(numbers);
    return number;
}

static uint32_t find_or_add(fc_id_numbers *numbers, const uint8_t *text, const fc_coded_id *id,
                            uint64_t hash) {
    const uint32_t tag = tag_of(hash);
    for (size_t at = first_slot(numbers, hash);; at = (at + 1) & (numbers->slot_count - 1)) {
        uint32_t *slot = &numbers->slots[at];
        if (!*slot) return add(numbers, text, id, slot, tag);
        if ((*slot ^ tag) <= NUMBER_MASK && is_id(numbers, (*slot ^ tag) - 1, text, id))
            return (*slot ^ tag) - 1;
    }
}

/* Without a branch, so that no fetch waits for another: a number from the id's bucket that has its
 * tag, or FC_NO_ID_NUMBER. */
static inline uint32_t guess_number(const fc_id_numbers *numbers, uint64_t hash) {
    const uint32_t *bucket = &numbers->slots[first_slot(numbers, hash)];
    const uint32_t tag = tag_of(hash);
    uint32_t least = FC_NO_ID_NUMBER;
    for (size_t i = 0; i < BUCKET_SLOTS; i++)
        least = FC_MIN(least, (bucket[i] ^ tag) - 1);
    return least | -(uint32_t)(least >= FC_ITEM_COUNT(uint64_t, &numbers->entries));
}

static void find_by_hash(fc_id_numbers *numbers, const uint8_t *text, const fc_coded_id *ids,
                         size_t count, uint32_t *out) {
    uint64_t hashes[STEP_IDS];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = fc_random_mix(ids[i].code);
        __builtin_prefetch(&numbers->slots[first_slot(numbers, hashes[i])]);
    }
    for (size_t i = 0; i < count; i++) {
        out[i] = guess_number(numbers, hashes[i]);
        __builtin_prefetch(entry_at(numbers, out[i] + (out[i] == FC_NO_ID_NUMBER)));
    }
    for (size_t i = 0; numbers->long_ids.size && i < count; i++)
        __builtin_prefetch(id_at(numbers, out[i] + (out[i] == FC_NO_ID_NUMBER)).data);
    for (size_t i = 0; i < count; i++) {
        if (out[i] == FC_NO_ID_NUMBER || !is_id(numbers, out[i], text, &ids[i]))
            out[i] = find_or_add(numbers, text, &ids[i], hashes[i]);
    }
}

static inline int compare_short(uint64_t code, uint64_t other) {
    const uint64_t a = __builtin_bswap64(code << 8), b = __builtin_bswap64(other << 8);
    return (a > b) - (a < b);
}

/* Gives how many of the ids go on rising. */
static size_t find_rising(fc_id_numbers *numbers, const uint8_t *text, const fc_coded_id *ids,
                          size_t count, uint32_t *out) {
    for (size_t i = 0; i < count; i++) {
        const size_t known = FC_ITEM_COUNT(uint64_t, &numbers->entries);
        if (known > 0) {
            const fc_bytes last = id_at(numbers, known - 1), id = {text + ids[i].at, ids[i].size};
            const int order =
                id.size <= FC_MOST_SHORT_ID_BYTES && last.size <= FC_MOST_SHORT_ID_BYTES
                    ? compare_short(ids[i].code, fc_id_code(last))
                    : memcmp(id.data, last.data, FC_MIN(id.size, last.size));
            out[i] = (uint32_t)known - 1;
            if (order == 0 && id.size == last.size) continue;
            numbers->rises_as_text &= order ? order > 0 : id.size > last.size;
            numbers->rises_as_number &= id.size == last.size ? order > 0 : id.size > last.size;
            if (!numbers->rises_as_text && !numbers->rises_as_number) return i;
        }
        out[i] = add_entry(numbers, text, &ids[i]);
    }
    return count;
}

/* What a short id spells as a decimal without a leading 0. Any other gives MOST_SLOTS or more. */
static inline uint32_t value_of(uint64_t code) {
    const uint64_t ones = UINT64_MAX / 255, size = code >> 56;
    if (size - 1 >= FC_MOST_SHORT_ID_BYTES || (size > 1 && (uint8_t)code == '0')) return MOST_SLOTS;
    const uint64_t digits = (code ^ ones * '0') << (64 - 8 * size);
    return (digits | (digits + ones * (0x80 - 10))) & ones * 0x80 ? MOST_SLOTS
                                                                  : fc_digits_value(digits);
}

/* `value` is below MOST_SLOTS. */
static inline uint32_t *place_of(fc_id_numbers *numbers, uint32_t value) {
    fc_buffer *places = &numbers->by_value;
    const size_t size = (value + (size_t)1) * sizeof(uint32_t), more = size - places->size;
    if (size > places->size) {
        fc_buffer_reserve(places,
                          value < MANY_IDS ? more : MOST_SLOTS * sizeof(uint32_t) - places->size);
        memset(fc_buffer_extend(places, more), 0, more);
    }
    return &FC_ITEMS(uint32_t, places)[value];
}

/* Gives false unless all the known ids have a value. */
static bool enter_by_value(fc_id_numbers *numbers) {
    for (uint32_t i = 0; i < FC_ITEM_COUNT(uint64_t, &numbers->entries); i++) {
        const uint32_t value = value_of(le64toh(*entry_at(numbers, i)));
        if (value >= MOST_SLOTS) return false;
        *place_of(numbers, value) = i + 1;
    }
    return true;
}

/* Gives how many of the ids came before one without a value. */
static size_t find_by_value(fc_id_numbers *numbers, const uint8_t *text, const fc_coded_id *ids,
                            size_t count, uint32_t *out) {
    size_t found = 0;
    for (; found < count && (out[found] = value_of(ids[found].code)) < MOST_SLOTS; found++)
        __builtin_prefetch(place_of(numbers, out[found]));
    for (size_t i = 0; i < found; i++) {
        uint32_t *place = &FC_ITEMS(uint32_t, &numbers->by_value)[out[i]];
        if (!*place) *place = add_entry(numbers, text, &ids[i]) + 1;
        out[i] = *place - 1;
    }
    return found;
}

/* Gives how many of the ids it found, which is fewer if it has moved on to the next way. */
static size_t find_step(fc_id_numbers *numbers, const uint8_t *text, const fc_coded_id *ids,
                        size_t count, uint32_t *out) {
    if (numbers->slots) {
        find_by_hash(numbers, text, ids, count, out);
        return count;
    }
    const bool is_rising = numbers->rises_as_text || numbers->rises_as_number;
    const size_t found = is_rising ? find_rising(numbers, text, ids, count, out)
                                   : find_by_value(numbers, text, ids, count, out);
    if (found == count || (is_rising && enter_by_value(numbers))) return found;
    fc_buffer_free(&numbers->by_value);
    build_table(numbers);
    return found;
}

void fc_id_numbers_find(fc_id_numbers *numbers, const uint8_t *text, const fc_coded_id *ids,
                        size_t count, uint32_t *out) {
    for (size_t done = 0; done < count;)
        done += find_step(numbers, text, ids + done, FC_MIN(count - done, (size_t)STEP_IDS),
                          out + done);
}

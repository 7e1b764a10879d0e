/* How fc_grouping spells pieces and groups, and turns a memory's worth of one into the other. */
#ifndef FC_FORMATS_GROUP_TABLE_H
#define FC_FORMATS_GROUP_TABLE_H

#include "base/digest.h"
#include "base/random.h"
#include "base/short_bytes.h"

#include <endian.h>

/* A piece is its head, its key and its content. */
typedef struct fc_piece_head {
    uint64_t place;
    uint32_t key_size, size;
} fc_piece_head;

/* A head is one word with 40 bits of place, 8 of key size and 16 of size. One that does not fit is
 * a word of zero and then the struct. */
#define FC_PIECE_LONG_HEAD_BYTES (sizeof(uint64_t) + sizeof(fc_piece_head))

static inline void fc_piece_put(fc_buffer *out, uint64_t place, fc_bytes key, fc_bytes content) {
    const bool is_short = (place >> 40 | key.size >> 8 | content.size >> 16) == 0;
    const uint64_t word = is_short ? place << 24 | key.size << 16 | content.size : 0;
    const size_t head_bytes = is_short ? sizeof word : FC_PIECE_LONG_HEAD_BYTES;
    uint8_t *at = fc_buffer_extend(out, head_bytes + key.size + content.size);
    memcpy(at, &word, sizeof word);
    if (!is_short)
        memcpy(at + sizeof word,
               &(fc_piece_head){place, (uint32_t)key.size, (uint32_t)content.size},
               sizeof(fc_piece_head));
    fc_copy_short(at + head_bytes, key.data, key.size);
    fc_copy_short(at + head_bytes + key.size, content.data, content.size);
}

/* The size of a head, from its first word. */
static inline size_t fc_piece_head_bytes(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word ? sizeof word : FC_PIECE_LONG_HEAD_BYTES;
}

static inline fc_piece_head fc_piece_get_head(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    if (word) return (fc_piece_head){word >> 24, (uint8_t)(word >> 16), (uint16_t)word};
    fc_piece_head head;
    memcpy(&head, at + sizeof word, sizeof head);
    return head;
}

/* Keys of up to this size are equal if their hashes are. */
#define FC_PIECE_MOST_EXACT_BYTES 7

/* `key` lies in a piece, so the word that ends with a short one can be read whole. That key and its
 * size fit one word, and mixing loses nothing. */
static inline uint64_t fc_piece_hash(fc_bytes key) {
    if (key.size > FC_PIECE_MOST_EXACT_BYTES) return fc_random_mix(fc_digest(key) | 0xFF);
    uint64_t word;
    memcpy(&word, key.data + key.size - sizeof word, sizeof word);
    return fc_random_mix(le64toh(word) >> 8 >> (56 - 8 * key.size) << 8 | key.size);
}

/* A group is this, its key, and its pieces' content. */
typedef struct fc_group_head {
    uint64_t first_place, second_place, key_size, size;
} fc_group_head;

/* Starts as {0}, and keeps its memory from one use to the next. */
typedef struct fc_group_table {
    fc_buffer slots, groups, owners, joined;
} fc_group_table;

/* Gives the groups of `pieces` in order of first place, borrowed until the next call. */
fc_bytes fc_group_table_join(fc_group_table *table, fc_bytes pieces, bool repeats_only);
void fc_group_table_free(fc_group_table *table); /* Leaves it empty and usable. */

#endif

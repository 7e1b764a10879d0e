/* One pass over the pieces finds their groups and sizes, and a second copies each to its place. */
#include "formats/group_table.h"

#define LEFT_OUT SIZE_MAX

/* Open addressing. */
typedef struct slot {
    uint64_t hash;
    uint32_t group_number; /* From 1; 0 is an empty slot. */
} slot;

typedef struct group {
    fc_group_head head;
    const uint8_t *key;
    size_t next_at; /* Where its next content goes in `joined`. */
} group;

void fc_group_table_free(fc_group_table *table) {
    fc_buffer_free(&table->slots);
    fc_buffer_free(&table->groups);
    fc_buffer_free(&table->owners);
    fc_buffer_free(&table->joined);
}

static inline slot *find_slot(const fc_group_table *table, fc_bytes key, uint64_t hash) {
    slot *slots = FC_ITEMS(slot, &table->slots);
    const size_t mask = FC_ITEM_COUNT(slot, &table->slots) - 1;
    size_t at = hash & mask;
    for (; slots[at].group_number; at = (at + 1) & mask) {
        if (slots[at].hash != hash) continue;
        if (key.size <= FC_PIECE_MOST_EXACT_BYTES) break;
        const group *known = &FC_ITEMS(const group, &table->groups)[slots[at].group_number - 1];
        if (fc_bytes_equal((fc_bytes){known->key, known->head.key_size}, key)) break;
    }
    return &slots[at];
}

static void resize_slots(fc_group_table *table, size_t count) {
    table->slots.size = 0;
    memset(fc_buffer_extend(&table->slots, count * sizeof(slot)), 0, count * sizeof(slot));
    for (uint32_t i = 0; i < FC_ITEM_COUNT(group, &table->groups); i++) {
        const group *known = &FC_ITEMS(const group, &table->groups)[i];
        const fc_bytes key = {known->key, known->head.key_size};
        const uint64_t hash = fc_piece_hash(key);
        *find_slot(table, key, hash) = (slot){hash, i + 1};
    }
}

/* Gives the index of the piece's group. */
static inline uint32_t count_piece(fc_group_table *table, fc_piece_head head, const uint8_t *key) {
    const uint64_t hash = fc_piece_hash((fc_bytes){key, head.key_size});
    slot *place = find_slot(table, (fc_bytes){key, head.key_size}, hash);
    if (place->group_number) {
        fc_group_head *known = &FC_ITEMS(group, &table->groups)[place->group_number - 1].head;
        known->second_place = known->second_place ? known->second_place : head.place;
        known->size += head.size;
        return place->group_number - 1;
    }
    *FC_PUSH(group, &table->groups) = (group){{head.place, 0, head.key_size, head.size}, key, 0};
    const size_t count = FC_ITEM_COUNT(group, &table->groups);
    const size_t slot_count = FC_ITEM_COUNT(slot, &table->slots);
    *place = (slot){hash, (uint32_t)count};
    if (2 * count > slot_count) resize_slots(table, 4 * slot_count);
    return (uint32_t)count - 1;
}

static void count_pieces(fc_group_table *table, fc_bytes pieces) {
    /* Partitions are alike, so the last one's table is about the right size. */
    size_t slot_count = 16;
    while (slot_count < 3 * FC_ITEM_COUNT(group, &table->groups))
        slot_count *= 2;
    table->groups.size = table->owners.size = 0;
    resize_slots(table, slot_count);
    for (const uint8_t *at = pieces.data; at < pieces.data + pieces.size;) {
        const fc_piece_head head = fc_piece_get_head(at);
        at += fc_piece_head_bytes(at);
        const uint32_t owner = count_piece(table, head, at);
        *FC_PUSH(uint32_t, &table->owners) = owner;
        at += (size_t)head.key_size + head.size;
    }
}

/* Writes each group but for its content. */
static void lay_out(fc_group_table *table, bool repeats_only) {
    table->joined.size = 0;
    for (size_t i = 0; i < FC_ITEM_COUNT(group, &table->groups); i++) {
        group *each = &FC_ITEMS(group, &table->groups)[i];
        const fc_group_head *head = &each->head;
        each->next_at = LEFT_OUT;
        if (repeats_only && !head->second_place) continue;
        uint8_t *at = fc_buffer_extend(&table->joined, sizeof *head + head->key_size + head->size);
        memcpy(at, head, sizeof *head);
        fc_copy_short(at + sizeof *head, each->key, head->key_size);
        each->next_at = table->joined.size - head->size;
    }
}

static void copy_content(fc_group_table *table, fc_bytes pieces) {
    const uint32_t *owner = FC_ITEMS(const uint32_t, &table->owners);
    for (const uint8_t *at = pieces.data; at < pieces.data + pieces.size; owner++) {
        const fc_piece_head head = fc_piece_get_head(at);
        const uint8_t *content = at + fc_piece_head_bytes(at) + head.key_size;
        at = content + head.size;
        group *to = &FC_ITEMS(group, &table->groups)[*owner];
        if (to->next_at == LEFT_OUT) continue;
        fc_copy_short(table->joined.data + to->next_at, content, head.size);
        to->next_at += head.size;
    }
}

fc_bytes fc_group_table_join(fc_group_table *table, fc_bytes pieces, bool repeats_only) {
    count_pieces(table, pieces);
    lay_out(table, repeats_only);
    if (table->joined.size) copy_content(table, pieces);
    return fc_buffer_bytes(&table->joined);
}

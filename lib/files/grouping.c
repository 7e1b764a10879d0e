/* Pieces are dealt to partitions by the digest of their key. Each partition is grouped in memory,
 * or dealt out again if it is too large, which gives a tape of groups in order of first place.
 * Merging those tapes restores the order of the whole. */
#include "files/grouping.h"

#include "base/digest.h"
#include "base/text.h"
#include "files/spool.h"
#include "values/column.h"

/* Each level of partitions takes the next byte of the digest, from the top. */
enum { FANOUT = 256, MOST_LEVELS = 4 };
#define NO_PIECE UINT32_MAX

/* On tape, both are followed by the key and then the content. */
typedef struct piece_head {
    uint64_t place;
    uint32_t key_size, size;
} piece_head;

typedef struct group_head {
    uint64_t first_place, second_place, key_size, size;
} group_head;

typedef struct partition {
    fc_tape tape;    /* Of pieces, and later of groups. */
    uint64_t digest; /* Of the first key. */
    bool has_many_keys;
    group_head next; /* While merging. */
} partition;

typedef struct loaded_piece {
    size_t content_at;
    uint32_t size, next;
} loaded_piece;

typedef struct loaded_group {
    group_head head;
    size_t key_at;
    uint32_t first_piece, last_piece;
} loaded_group;

struct fc_grouping {
    fc_grouping_options options;
    fc_spool spool;
    partition partitions[FANOUT];
    fc_buffer bytes, pieces, groups, slots; /* The partition that is in memory. */
};

fc_grouping *fc_grouping_new(fc_grouping_options options) {
    fc_grouping *grouping = fc_alloc(1, sizeof *grouping);
    if (!options.block_bytes) options.block_bytes = 16 * FC_KIB;
    if (!options.memory_bytes) options.memory_bytes = 4 * FC_MIB;
    grouping->options = options;
    grouping->spool.block_bytes = options.block_bytes;
    grouping->spool.pulse = options.pulse;
    return grouping;
}

static void free_tapes(partition *partitions) {
    for (size_t i = 0; i < FANOUT; i++)
        fc_tape_free(&partitions[i].tape);
}

static void free_loaded(fc_grouping *grouping) {
    fc_buffer_free(&grouping->bytes);
    fc_buffer_free(&grouping->pieces);
    fc_buffer_free(&grouping->groups);
    fc_buffer_free(&grouping->slots);
}

void fc_grouping_free(fc_grouping *grouping) {
    if (!grouping) return;
    free_tapes(grouping->partitions);
    free_loaded(grouping);
    fc_spool_free(&grouping->spool);
    free(grouping);
}

static void deal(fc_spool *spool, partition *partitions, size_t level, fc_bytes key, uint64_t place,
                 fc_bytes piece) {
    const uint64_t digest = fc_digest(key);
    partition *part = &partitions[(digest >> (56 - 8 * level)) % FANOUT];
    if (part->tape.size == 0) part->digest = digest;
    part->has_many_keys |= part->digest != digest;
    const piece_head head = {place, (uint32_t)key.size, (uint32_t)piece.size};
    fc_tape_write(spool, &part->tape, &head, sizeof head);
    fc_tape_write(spool, &part->tape, key.data, key.size);
    fc_tape_write(spool, &part->tape, piece.data, piece.size);
}

fc_status fc_grouping_add(fc_grouping *grouping, fc_bytes key, uint64_t place, fc_bytes piece,
                          fc_error *err) {
    deal(&grouping->spool, grouping->partitions, 0, key, place, piece);
    return fc_spool_status(&grouping->spool, err);
}

/* The next `size` bytes of a tape, until the next load. */
static const uint8_t *load(fc_grouping *grouping, fc_tape *tape, size_t size) {
    grouping->bytes.size = 0;
    fc_tape_read(&grouping->spool, tape, fc_buffer_extend(&grouping->bytes, size), size);
    return grouping->bytes.data;
}

static fc_bytes key_of(const fc_grouping *grouping, const loaded_group *group) {
    return (fc_bytes){grouping->bytes.data + group->key_at, group->head.key_size};
}

/* Open addressing. A slot holds a group's index plus one, or 0. */
static uint32_t *find_slot(const fc_grouping *grouping, fc_bytes key) {
    uint32_t *slots = FC_ITEMS(uint32_t, &grouping->slots);
    const loaded_group *groups = FC_ITEMS(const loaded_group, &grouping->groups);
    const size_t mask = FC_ITEM_COUNT(uint32_t, &grouping->slots) - 1;
    size_t at = fc_digest(key) & mask;
    while (slots[at] && !fc_equal_short(key_of(grouping, &groups[slots[at] - 1]), key))
        at = (at + 1) & mask;
    return &slots[at];
}

static void resize_slots(fc_grouping *grouping, size_t count) {
    grouping->slots.size = 0;
    memset(fc_buffer_extend(&grouping->slots, count * sizeof(uint32_t)), 0,
           count * sizeof(uint32_t));
    const loaded_group *groups = FC_ITEMS(const loaded_group, &grouping->groups);
    for (uint32_t i = 0; i < FC_ITEM_COUNT(loaded_group, &grouping->groups); i++)
        *find_slot(grouping, key_of(grouping, &groups[i])) = i + 1;
}

static void link_piece(fc_grouping *grouping, piece_head head, size_t key_at) {
    const size_t group_count = FC_ITEM_COUNT(loaded_group, &grouping->groups);
    const size_t slot_count = FC_ITEM_COUNT(uint32_t, &grouping->slots);
    if (2 * group_count >= slot_count) resize_slots(grouping, 4 * slot_count);

    const uint32_t index = (uint32_t)FC_ITEM_COUNT(loaded_piece, &grouping->pieces);
    *FC_PUSH(loaded_piece, &grouping->pieces) =
        (loaded_piece){key_at + head.key_size, head.size, NO_PIECE};
    uint32_t *slot = find_slot(grouping, (fc_bytes){grouping->bytes.data + key_at, head.key_size});
    if (*slot == 0) {
        *FC_PUSH(loaded_group, &grouping->groups) =
            (loaded_group){{head.place, 0, head.key_size, head.size}, key_at, index, index};
        *slot = (uint32_t)group_count + 1;
        return;
    }
    loaded_group *group = &FC_ITEMS(loaded_group, &grouping->groups)[*slot - 1];
    if (!group->head.second_place) group->head.second_place = head.place;
    group->head.size += head.size;
    FC_ITEMS(loaded_piece, &grouping->pieces)[group->last_piece].next = index;
    group->last_piece = index;
}

static void write_groups(fc_grouping *grouping, fc_tape *out) {
    const loaded_piece *pieces = FC_ITEMS(const loaded_piece, &grouping->pieces);
    const uint8_t *bytes = grouping->bytes.data;
    for (size_t i = 0; i < FC_ITEM_COUNT(loaded_group, &grouping->groups); i++) {
        const loaded_group *group = &FC_ITEMS(const loaded_group, &grouping->groups)[i];
        if (grouping->options.repeats_only && !group->head.second_place) continue;
        fc_tape_write(&grouping->spool, out, &group->head, sizeof group->head);
        fc_tape_write(&grouping->spool, out, bytes + group->key_at, group->head.key_size);
        for (uint32_t at = group->first_piece; at != NO_PIECE; at = pieces[at].next)
            fc_tape_write(&grouping->spool, out, bytes + pieces[at].content_at, pieces[at].size);
    }
}

static fc_status refuse_huge_group(fc_grouping *grouping, fc_tape *tape, fc_error *err) {
    piece_head head;
    fc_tape_read(&grouping->spool, tape, &head, sizeof head);
    const fc_bytes key = {load(grouping, tape, head.key_size), head.key_size};
    return fc_fail(err, FC_ERR_INPUT, "client %s is larger than the limit of 2 GiB",
                   fc_quote(key).text);
}

static fc_status group_in_memory(fc_grouping *grouping, fc_tape *tape, fc_tape *out,
                                 fc_error *err) {
    const size_t size = tape->size;
    if (size > 2 * FC_MAX_VALUE_BYTES) return refuse_huge_group(grouping, tape, err);
    const uint8_t *bytes = load(grouping, tape, size);
    const fc_status status = fc_spool_status(&grouping->spool, err);
    if (status != FC_OK) return status;

    /* Partitions are alike, so the last one's table is about the right size. */
    size_t slot_count = 16;
    while (slot_count < 3 * FC_ITEM_COUNT(loaded_group, &grouping->groups))
        slot_count *= 2;
    grouping->pieces.size = grouping->groups.size = 0;
    resize_slots(grouping, slot_count);
    piece_head head;
    for (size_t at = 0; at < size; at += sizeof head + head.key_size + head.size) {
        memcpy(&head, bytes + at, sizeof head);
        link_piece(grouping, head, at + sizeof head);
    }
    write_groups(grouping, out);
    return FC_OK;
}

typedef struct contender {
    uint64_t place;
    partition *part;
} contender;

/* Puts `entry` into a heap, least place first, whose top is vacant. */
static void sift_down(contender *heap, size_t count, contender entry) {
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].place < heap[child].place;
        if (entry.place <= heap[child].place) break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

static int compare_contenders(const void *left, const void *right) {
    const uint64_t a = ((const contender *)left)->place, b = ((const contender *)right)->place;
    return (a > b) - (a < b);
}

static contender read_next_head(fc_spool *spool, partition *part) {
    fc_tape_read(spool, &part->tape, &part->next, sizeof part->next);
    return (contender){part->next.first_place, part};
}

static fc_status merge(fc_grouping *grouping, partition *partitions, fc_group_visitor *visit,
                       void *context, fc_error *err) {
    fc_spool *spool = &grouping->spool;
    contender heap[FANOUT];
    size_t count = 0;
    for (size_t i = 0; i < FANOUT; i++) {
        if (partitions[i].tape.size) heap[count++] = read_next_head(spool, &partitions[i]);
    }
    qsort(heap, count, sizeof *heap, compare_contenders);

    while (count > 0 && spool->fault == FC_OK) {
        partition *part = heap[0].part;
        const group_head head = part->next;
        const uint8_t *key = load(grouping, &part->tape, head.key_size + head.size);
        if (spool->fault != FC_OK) break;
        const fc_group group = {{key, head.key_size},
                                {key + head.key_size, head.size},
                                head.first_place,
                                head.second_place};
        const fc_status status = visit(context, &group, err);
        if (status != FC_OK) return status;
        const contender next = part->tape.size ? read_next_head(spool, part) : heap[--count];
        sift_down(heap, count, next);
    }
    return fc_spool_status(spool, err);
}

typedef struct tape_target {
    fc_spool *spool;
    fc_tape *tape;
} tape_target;

static fc_status copy_group(void *context, const fc_group *group, fc_error *err) {
    const tape_target *target = context;
    const group_head head = {group->first_place, group->second_place, group->key.size,
                             group->content.size};
    fc_tape_write(target->spool, target->tape, &head, sizeof head);
    fc_tape_write(target->spool, target->tape, group->key.data, group->key.size);
    fc_tape_write(target->spool, target->tape, group->content.data, group->content.size);
    return fc_spool_status(target->spool, err);
}

static fc_status group_partitions(fc_grouping *grouping, partition *partitions, size_t level,
                                  fc_error *err);

static fc_status group_by_splitting(fc_grouping *grouping, fc_tape *tape, size_t level,
                                    fc_tape *out, fc_error *err) {
    fc_spool *spool = &grouping->spool;
    partition *partitions = fc_alloc(FANOUT, sizeof *partitions);
    while (tape->size && spool->fault == FC_OK) {
        piece_head head;
        fc_tape_read(spool, tape, &head, sizeof head);
        if (spool->fault != FC_OK) break;
        const uint8_t *key = load(grouping, tape, (size_t)head.key_size + head.size);
        deal(spool, partitions, level, (fc_bytes){key, head.key_size}, head.place,
             (fc_bytes){key + head.key_size, head.size});
    }
    fc_status status = group_partitions(grouping, partitions, level, err);
    if (status == FC_OK)
        status = merge(grouping, partitions, copy_group, &(tape_target){spool, out}, err);
    free_tapes(partitions);
    free(partitions);
    return status;
}

/* Turns each partition's tape of pieces into one of groups, ready to be read. */
static fc_status group_partitions(fc_grouping *grouping, partition *partitions, size_t level,
                                  fc_error *err) {
    for (size_t i = 0; i < FANOUT; i++)
        fc_tape_rewind(&grouping->spool, &partitions[i].tape);
    fc_status status = fc_spool_status(&grouping->spool, err);
    for (size_t i = 0; status == FC_OK && i < FANOUT; i++) {
        fc_tape *tape = &partitions[i].tape, groups = {0};
        if (tape->size == 0) continue;
        const bool split = tape->size > grouping->options.memory_bytes &&
                           partitions[i].has_many_keys && level + 1 < MOST_LEVELS;
        status = split ? group_by_splitting(grouping, tape, level + 1, &groups, err)
                       : group_in_memory(grouping, tape, &groups, err);
        fc_tape_rewind(&grouping->spool, &groups);
        fc_tape_free(tape);
        *tape = groups;
    }
    return status;
}

fc_status fc_grouping_visit(fc_grouping *grouping, fc_group_visitor *visit, void *context,
                            fc_error *err) {
    const fc_status status = group_partitions(grouping, grouping->partitions, 0, err);
    free_loaded(grouping);
    return status == FC_OK ? merge(grouping, grouping->partitions, visit, context, err) : status;
}

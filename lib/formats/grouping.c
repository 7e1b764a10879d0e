/* Pieces are dealt to partitions by the digest of their key. Each partition is grouped in memory,
 * or dealt out again if it is too large, which gives a tape of groups in order of first place.
 * Merging those tapes restores the order of the whole.
 *
 * A second thread deals each batch of pieces while the caller reads the next, and later groups
 * every other partition. A grouping of less than one batch needs no thread. */
#include "formats/grouping.h"

#include "base/text.h"
#include "base/thread.h"
#include "formats/group_table.h"
#include "formats/spool.h"
#include "values/column.h"

/* Each level of partitions takes the next byte of the digest, from the top. */
enum { FANOUT = 256, MOST_LEVELS = 4, BLOCKS_IN_BATCH = 32 };

typedef struct partition {
    fc_spool *spool;
    fc_tape tape;    /* Of pieces, and later of groups. */
    uint64_t digest; /* Of the first key. */
    bool has_many_keys;
    fc_group_head next; /* While merging. */
} partition;

/* What one thread needs to group a partition. */
typedef struct sorter {
    const fc_grouping_options *options;
    fc_spool spool;
    fc_buffer bytes;
    fc_group_table table;
    partition *in_hand;
} sorter;

struct fc_grouping {
    fc_grouping_options options;
    sorter sorters[2]; /* Of the even partitions and the odd. */
    partition partitions[FANOUT];
    fc_buffer filling, dealing; /* Batches of pieces. */
    fc_errand errand;
    bool is_large;
};

fc_grouping *fc_grouping_new(fc_grouping_options options) {
    fc_grouping *grouping = fc_alloc(1, sizeof *grouping);
    if (!options.block_bytes) options.block_bytes = 32 * FC_KIB;
    if (!options.memory_bytes) options.memory_bytes = 4 * FC_MIB;
    grouping->options = options;
    for (size_t i = 0; i < FC_COUNT_OF(grouping->sorters); i++)
        grouping->sorters[i] =
            (sorter){.options = &grouping->options, .spool.block_bytes = options.block_bytes};
    for (size_t i = 0; i < FANOUT; i++)
        grouping->partitions[i].spool = &grouping->sorters[i % 2].spool;
    return grouping;
}

fc_grouping *fc_grouping_of_ids(fc_pulse pulse) {
    /* Ids are short: with small blocks, the buffers reach their full size early. */
    return fc_grouping_new(
        (fc_grouping_options){.repeats_only = true, .block_bytes = 8 * FC_KIB, .pulse = pulse});
}

static void free_tapes(partition *partitions) {
    for (size_t i = 0; i < FANOUT; i++)
        fc_tape_free(&partitions[i].tape);
}

static void free_buffers(fc_grouping *grouping) {
    fc_buffer_free(&grouping->filling);
    fc_buffer_free(&grouping->dealing);
    for (size_t i = 0; i < FC_COUNT_OF(grouping->sorters); i++) {
        fc_buffer_free(&grouping->sorters[i].bytes);
        fc_group_table_free(&grouping->sorters[i].table);
    }
}

void fc_grouping_free(fc_grouping *grouping) {
    if (!grouping) return;
    fc_error ignored;
    fc_errand_wait(&grouping->errand, &ignored);
    free_tapes(grouping->partitions);
    free_buffers(grouping);
    for (size_t i = 0; i < FC_COUNT_OF(grouping->sorters); i++)
        fc_spool_free(&grouping->sorters[i].spool);
    free(grouping);
}

static fc_status check_spools(const fc_grouping *grouping, fc_error *err) {
    const fc_status status = fc_spool_status(&grouping->sorters[0].spool, err);
    return status == FC_OK ? fc_spool_status(&grouping->sorters[1].spool, err) : status;
}

static void deal(partition *partitions, size_t level, fc_bytes pieces) {
    for (const uint8_t *at = pieces.data; at < pieces.data + pieces.size;) {
        const fc_piece_head head = fc_piece_get_head(at);
        const size_t head_bytes = fc_piece_head_bytes(at);
        const uint64_t digest = fc_piece_hash((fc_bytes){at + head_bytes, head.key_size});
        partition *part = &partitions[(digest >> (56 - 8 * level)) % FANOUT];
        if (part->tape.size == 0) part->digest = digest;
        part->has_many_keys |= part->digest != digest;
        const size_t size = head_bytes + head.key_size + head.size;
        fc_tape_write(part->spool, &part->tape, at, size);
        at += size;
    }
}

static fc_status deal_batch(void *context, fc_error *err) {
    fc_grouping *grouping = context;
    deal(grouping->partitions, 0, fc_buffer_bytes(&grouping->dealing));
    return check_spools(grouping, err);
}

static fc_status pass_batch_on(fc_grouping *grouping, fc_error *err) {
    const fc_status status = fc_errand_wait(&grouping->errand, err);
    if (status != FC_OK) return status;
    const fc_buffer full = grouping->filling;
    grouping->filling = grouping->dealing;
    grouping->filling.size = 0;
    grouping->dealing = full;
    grouping->is_large = true;
    fc_errand_start(&grouping->errand, deal_batch, grouping);
    return FC_OK;
}

fc_status fc_grouping_add(fc_grouping *grouping, fc_bytes key, uint64_t place, fc_bytes piece,
                          fc_error *err) {
    fc_piece_put(&grouping->filling, place, key, piece);
    const bool is_full = grouping->filling.size >= BLOCKS_IN_BATCH * grouping->options.block_bytes;
    return is_full ? pass_batch_on(grouping, err) : FC_OK;
}

/* Appends the next `size` bytes of a partition's tape. */
static void load(partition *part, size_t size, fc_buffer *out) {
    fc_tape_read(part->spool, &part->tape, fc_buffer_extend(out, size), size);
}

/* Replaces `out` by the next piece, but for its content. Gives false after a fault. */
static bool load_head_and_key(partition *part, fc_buffer *out) {
    out->size = 0;
    load(part, sizeof(uint64_t), out);
    if (part->spool->fault == FC_OK) load(part, fc_piece_head_bytes(out->data) - out->size, out);
    if (part->spool->fault == FC_OK) load(part, fc_piece_get_head(out->data).key_size, out);
    return part->spool->fault == FC_OK;
}

static fc_status refuse_huge_group(sorter *self, partition *part, fc_error *err) {
    if (!load_head_and_key(part, &self->bytes)) return fc_spool_status(&self->spool, err);
    const size_t head_bytes = fc_piece_head_bytes(self->bytes.data);
    const fc_bytes key = {self->bytes.data + head_bytes, self->bytes.size - head_bytes};
    return fc_fail(err, FC_ERR_INPUT, "client %s is larger than the limit of 2 GiB",
                   fc_quote(key).text);
}

static fc_status group_in_memory(sorter *self, partition *part, fc_tape *out, fc_error *err) {
    if (part->tape.size > 2 * FC_MAX_VALUE_BYTES) return refuse_huge_group(self, part, err);
    self->bytes.size = 0;
    load(part, part->tape.size, &self->bytes);
    const fc_status status = fc_spool_status(&self->spool, err);
    if (status != FC_OK) return status;
    const fc_bytes groups = fc_group_table_join(&self->table, fc_buffer_bytes(&self->bytes),
                                                self->options->repeats_only);
    fc_tape_write(&self->spool, out, groups.data, groups.size);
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

static contender read_next_head(partition *part) {
    fc_tape_read(part->spool, &part->tape, &part->next, sizeof part->next);
    return (contender){part->next.first_place, part};
}

static fc_status merge(partition *partitions, fc_buffer *scratch, fc_group_visitor *visit,
                       void *context, fc_error *err) {
    contender heap[FANOUT];
    size_t count = 0;
    for (size_t i = 0; i < FANOUT; i++) {
        if (partitions[i].tape.size) heap[count++] = read_next_head(&partitions[i]);
    }
    qsort(heap, count, sizeof *heap, compare_contenders);

    while (count > 0) {
        partition *part = heap[0].part;
        const fc_group_head head = part->next;
        scratch->size = 0;
        if (part->spool->fault == FC_OK) load(part, head.key_size + head.size, scratch);
        if (part->spool->fault != FC_OK) return fc_spool_status(part->spool, err);
        const fc_group group = {{scratch->data, head.key_size},
                                {scratch->data + head.key_size, head.size},
                                head.first_place,
                                head.second_place};
        const fc_status status = visit(context, &group, err);
        if (status != FC_OK) return status;
        const contender next = part->tape.size ? read_next_head(part) : heap[--count];
        sift_down(heap, count, next);
    }
    return FC_OK;
}

typedef struct tape_target {
    fc_spool *spool;
    fc_tape *tape;
} tape_target;

static fc_status copy_group(void *context, const fc_group *group, fc_error *err) {
    const tape_target *target = context;
    const fc_group_head head = {group->first_place, group->second_place, group->key.size,
                                group->content.size};
    fc_tape_write(target->spool, target->tape, &head, sizeof head);
    fc_tape_write(target->spool, target->tape, group->key.data, group->key.size);
    fc_tape_write(target->spool, target->tape, group->content.data, group->content.size);
    return fc_spool_status(target->spool, err);
}

static void rewind_tapes(partition *partitions) {
    for (size_t i = 0; i < FANOUT; i++)
        fc_tape_rewind(partitions[i].spool, &partitions[i].tape);
}

static fc_status group_partition(sorter *self, partition *part, size_t level, fc_error *err);

static fc_status group_by_splitting(sorter *self, partition *whole, size_t level, fc_tape *out,
                                    fc_error *err) {
    partition *partitions = fc_alloc(FANOUT, sizeof *partitions);
    for (size_t i = 0; i < FANOUT; i++)
        partitions[i].spool = &self->spool;
    while (whole->tape.size && load_head_and_key(whole, &self->bytes)) {
        load(whole, fc_piece_get_head(self->bytes.data).size, &self->bytes);
        deal(partitions, level, fc_buffer_bytes(&self->bytes));
    }
    rewind_tapes(partitions);
    fc_status status = fc_spool_status(&self->spool, err);
    for (size_t i = 0; status == FC_OK && i < FANOUT; i++)
        status = group_partition(self, &partitions[i], level, err);
    if (status == FC_OK)
        status =
            merge(partitions, &self->bytes, copy_group, &(tape_target){&self->spool, out}, err);
    free_tapes(partitions);
    free(partitions);
    return status;
}

/* Turns a tape of pieces into one of groups, ready to be read. */
static fc_status group_partition(sorter *self, partition *part, size_t level, fc_error *err) {
    if (part->tape.size == 0) return FC_OK;
    fc_tape groups = {0};
    const bool splits = part->tape.size > self->options->memory_bytes && part->has_many_keys &&
                        level + 1 < MOST_LEVELS;
    const fc_status status = splits ? group_by_splitting(self, part, level + 1, &groups, err)
                                    : group_in_memory(self, part, &groups, err);
    fc_tape_rewind(&self->spool, &groups);
    fc_tape_free(&part->tape);
    part->tape = groups;
    return status == FC_OK ? fc_spool_status(&self->spool, err) : status;
}

static fc_status group_in_hand(void *context, fc_error *err) {
    sorter *self = context;
    return group_partition(self, self->in_hand, 0, err);
}

/* The threads meet after each pair, so the caller's pulse is never long in waiting. */
static fc_status group_pair(fc_grouping *grouping, partition *pair, fc_error *err) {
    sorter *own = &grouping->sorters[0], *other = &grouping->sorters[1];
    own->in_hand = &pair[0];
    other->in_hand = &pair[1];
    if (grouping->is_large) fc_errand_start(&grouping->errand, group_in_hand, other);
    const fc_status status = group_in_hand(own, err);
    if (status != FC_OK) return status;
    return grouping->is_large ? fc_errand_wait(&grouping->errand, err) : group_in_hand(other, err);
}

fc_status fc_grouping_visit(fc_grouping *grouping, fc_group_visitor *visit, void *context,
                            fc_error *err) {
    fc_status status = fc_errand_wait(&grouping->errand, err);
    if (status != FC_OK) return status;
    grouping->sorters[0].spool.pulse = grouping->options.pulse;
    deal(grouping->partitions, 0, fc_buffer_bytes(&grouping->filling));
    rewind_tapes(grouping->partitions);
    status = check_spools(grouping, err);
    for (size_t i = 0; status == FC_OK && i < FANOUT; i += 2)
        status = group_pair(grouping, &grouping->partitions[i], err);
    if (status != FC_OK) return status;
    free_buffers(grouping);
    grouping->sorters[1].spool.pulse = grouping->options.pulse;
    return merge(grouping->partitions, &grouping->sorters[0].bytes, visit, context, err);
}

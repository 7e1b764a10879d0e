/* Ids are numbered in memory as they first come. So their rows need only be sorted by that number,
 * which takes one pass over a temporary file, and no id goes there. The ids that find no room all
 * come later in the order, and their rows go through an fc_grouping, which takes two passes.
 *
 * A second thread numbers and stores each batch while the caller reads the next. Later it sorts
 * the next groups while the caller visits. Less than one batch needs no thread. */
#include "formats/row_groups.h"

#include "base/short_bytes.h"
#include "base/text.h"
#include "base/work_ring.h"
#include "formats/grouping.h"
#include "formats/id_numbers.h"
#include "formats/piece_sort.h"

#include <malloc.h>

enum { ADDING_SLOTS = 4, VISITING_SLOTS = 3, BLOCKS_IN_BATCH = 24 };

/* Adjacent rows with one id are a piece. */
typedef struct piece_batch {
    fc_buffer ids;  /* fc_coded_id for each piece. */
    fc_buffer text; /* Of the ids. */
    fc_buffer rows; /* Packed. */
    fc_buffer ends; /* size_t: 0, and where each piece ends in `rows`. */
} piece_batch;

struct fc_row_groups {
    fc_row_groups_options options;
    fc_work_ring *ring;
    size_t slot; /* The caller's. */
    bool is_large;
    piece_batch batches[ADDING_SLOTS];
    fc_sorted_pieces sorted[VISITING_SLOTS];

    /* These are the second thread's while it adds, and `sort` while it sorts. */
    fc_id_numbers *numbers;
    fc_buffer found; /* uint32_t: the numbers of a batch's ids. */
    fc_piece_sort *sort;
    fc_grouping *rest;
    uint64_t rest_pieces;
};

static fc_status refuse_huge(fc_bytes id, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "client %s is larger than the limit of 2 GiB",
                   fc_quote(id).text);
}

static fc_status add_unnumbered(fc_row_groups *self, const piece_batch *batch, fc_error *err) {
    const uint32_t *found = FC_ITEMS(const uint32_t, &self->found);
    const fc_coded_id *ids = FC_ITEMS(const fc_coded_id, &batch->ids);
    const size_t *ends = FC_ITEMS(const size_t, &batch->ends);
    for (size_t i = 0; i < FC_ITEM_COUNT(uint32_t, &self->found); i++) {
        if (found[i] != FC_NO_ID_NUMBER) continue;
        const fc_bytes id = {batch->text.data + ids[i].at, ids[i].size};
        const fc_bytes piece = {batch->rows.data + ends[i], ends[i + 1] - ends[i]};
        if (piece.size > FC_MAX_VALUE_BYTES) return refuse_huge(id, err);
        const fc_status status = fc_grouping_add(self->rest, id, ++self->rest_pieces, piece, err);
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

static fc_status store_batch(void *context, size_t slot, fc_pulse pulse, fc_error *err) {
    (void)pulse;
    fc_row_groups *self = context;
    const piece_batch *batch = &self->batches[slot];
    const size_t count = FC_ITEM_COUNT(fc_coded_id, &batch->ids);
    self->found.size = 0;
    uint32_t *found = fc_buffer_extend(&self->found, count * sizeof *found);
    fc_id_numbers_find(self->numbers, batch->text.data, FC_ITEMS(const fc_coded_id, &batch->ids),
                       count, found);
    const fc_status status = fc_piece_sort_add(self->sort, found, batch->rows.data,
                                               FC_ITEMS(const size_t, &batch->ends), count, err);
    return status == FC_OK ? add_unnumbered(self, batch, err) : status;
}

static void clear_batch(piece_batch *batch) {
    batch->ids.size = batch->text.size = batch->rows.size = batch->ends.size = 0;
    *FC_PUSH(size_t, &batch->ends) = 0;
}

fc_row_groups *fc_row_groups_new(fc_row_groups_options options) {
    fc_row_groups *self = fc_alloc(1, sizeof *self);
    self->rest = fc_grouping_new((fc_grouping_options){.block_bytes = options.block_bytes,
                                                       .memory_bytes = options.memory_bytes,
                                                       .pulse = options.pulse});
    if (!options.id_bytes) options.id_bytes = 12 * FC_MIB;
    if (!options.block_bytes) options.block_bytes = 16 * FC_KIB;
    if (!options.memory_bytes) options.memory_bytes = 4 * FC_MIB;
    self->options = options;
    self->ring = fc_work_ring_new(ADDING_SLOTS, store_batch, self, options.pulse);
    self->numbers = fc_id_numbers_new(options.id_bytes);
    self->sort = fc_piece_sort_new(
        (fc_piece_sort_limits){options.block_bytes, options.memory_bytes, 2 * FC_MAX_VALUE_BYTES});
    clear_batch(&self->batches[0]);
    return self;
}

static void end_adding(fc_row_groups *self) {
    fc_work_ring_free(self->ring);
    self->ring = NULL;
    for (size_t i = 0; i < ADDING_SLOTS; i++) {
        fc_buffer_free(&self->batches[i].ids);
        fc_buffer_free(&self->batches[i].text);
        fc_buffer_free(&self->batches[i].rows);
        fc_buffer_free(&self->batches[i].ends);
    }
    fc_buffer_free(&self->found);
}

/* The allocator keeps what one thread has freed from the others, so each phase would add its own
 * memory to that of the last. */
static void give_memory_back(const fc_row_groups *self) {
    if (self->is_large) malloc_trim(0);
}

static void free_numbered(fc_row_groups *self) {
    for (size_t i = 0; i < VISITING_SLOTS; i++) {
        fc_buffer_free(&self->sorted[i].bytes);
        fc_buffer_free(&self->sorted[i].ends);
    }
    fc_id_numbers_free(self->numbers);
    fc_piece_sort_free(self->sort);
    self->numbers = NULL;
    self->sort = NULL;
}

void fc_row_groups_free(fc_row_groups *groups) {
    if (!groups) return;
    end_adding(groups);
    free_numbered(groups);
    fc_grouping_free(groups->rest);
    give_memory_back(groups);
    free(groups);
}

/* Adds the pieces' ids, and gives their count. `ends` is left with the row at which each ends. */
static size_t find_pieces(piece_batch *batch, const fc_column *ids, fc_span rows, size_t *ends) {
    const size_t *id_ends = FC_ITEMS(const size_t, &ids->text_ends) + rows.first;
    const size_t from = fc_ends_start(&ids->text_ends, rows.first), before = batch->text.size;
    fc_buffer_append(&batch->text, ids->data.data + from, id_ends[rows.count - 1] - from);
    fc_buffer_reserve(&batch->text, sizeof(uint64_t));
    memset(batch->text.data + batch->text.size, 0, sizeof(uint64_t));
    fc_buffer_reserve(&batch->ids, rows.count * sizeof(fc_coded_id));

    const uint8_t *text = batch->text.data;
    fc_coded_id *coded = (void *)(batch->ids.data + batch->ids.size);
    size_t count = 0;
    uint64_t last_code = UINT64_MAX;
    for (size_t row = 0, at = before, last_size = 0; row < rows.count; row++) {
        const fc_bytes id = {text + at, id_ends[row] - from + before - at};
        if (id.size <= FC_MOST_SHORT_ID_BYTES) {
            const uint64_t code = fc_id_code(id);
            count += code != last_code;
            last_code = code;
        } else if (!fc_equal_short(id, (fc_bytes){id.data - last_size, last_size})) {
            count++;
            last_code = fc_id_code(id);
        }
        coded[count - 1] = (fc_coded_id){last_code, (uint32_t)at, (uint32_t)id.size};
        ends[count - 1] = row + 1;
        at += last_size = id.size;
    }
    batch->ids.size += count * sizeof *coded;
    return count;
}

static void add_pieces(piece_batch *batch, const fc_column *ids, const fc_packer *packer,
                       fc_span rows) {
    fc_buffer_reserve(&batch->ends, rows.count * sizeof(size_t));
    size_t *ends = (void *)(batch->ends.data + batch->ends.size);
    const size_t count = find_pieces(batch, ids, rows, ends);
    batch->ends.size += count * sizeof *ends;
    fc_packer_pack(packer, rows.first, ends, count, &batch->rows);
}

fc_status fc_row_groups_add(fc_row_groups *groups, const fc_column *ids, const fc_packer *packer,
                            fc_span rows, fc_error *err) {
    if (rows.count == 0) return FC_OK;
    piece_batch *batch = &groups->batches[groups->slot];
    add_pieces(batch, ids, packer, rows);
    const size_t bytes = batch->ids.size + batch->text.size + batch->rows.size + batch->ends.size;
    if (bytes < BLOCKS_IN_BATCH * groups->options.block_bytes) return FC_OK;
    groups->is_large = true;
    const fc_status status = fc_work_ring_turn(groups->ring, &groups->slot, err);
    if (status == FC_OK) clear_batch(&groups->batches[groups->slot]);
    return status;
}

static fc_status sort_next(void *context, size_t slot, fc_pulse pulse, fc_error *err) {
    fc_row_groups *self = context;
    const fc_status status = fc_piece_sort_next(self->sort, pulse, &self->sorted[slot], err);
    if (status != FC_ERR_INPUT) return status;
    return refuse_huge(fc_id_numbers_id(self->numbers, self->sorted[slot].first), err);
}

typedef struct visitor {
    fc_row_group_visitor *visit;
    void *context;
} visitor;

static fc_status visit_sorted(const fc_row_groups *self, const fc_sorted_pieces *sorted, visitor to,
                              fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < FC_ITEM_COUNT(size_t, &sorted->ends); i++) {
        const size_t start = fc_ends_start(&sorted->ends, i);
        const fc_bytes rows = {sorted->bytes.data + start,
                               fc_ends_start(&sorted->ends, i + 1) - start};
        status =
            to.visit(to.context, fc_id_numbers_id(self->numbers, sorted->first + i), rows, err);
    }
    return status;
}

static fc_status visit_numbered(fc_row_groups *self, visitor to, fc_error *err) {
    fc_work_ring *ring =
        fc_work_ring_new(self->is_large ? VISITING_SLOTS : 1, sort_next, self, self->options.pulse);
    fc_status status = FC_OK;
    while (status == FC_OK) {
        size_t slot;
        status = fc_work_ring_fetch(ring, &slot, err);
        if (status != FC_OK || self->sorted[slot].ends.size == 0) break;
        status = visit_sorted(self, &self->sorted[slot], to, err);
        /* Or else each slot would keep the room of a large group. */
        if (self->sorted[slot].bytes.size > self->options.memory_bytes)
            fc_buffer_free(&self->sorted[slot].bytes);
    }
    fc_work_ring_free(ring);
    return status;
}

static fc_status visit_unnumbered(void *context, const fc_group *group, fc_error *err) {
    const visitor *to = context;
    return to->visit(to->context, group->key, group->content, err);
}

fc_status fc_row_groups_visit(fc_row_groups *groups, fc_row_group_visitor *visit, void *context,
                              fc_error *err) {
    visitor to = {visit, context};
    fc_status status = fc_work_ring_finish(groups->ring, err);
    end_adding(groups);
    if (status == FC_OK) status = visit_numbered(groups, to, err);
    free_numbered(groups);
    if (groups->rest_pieces) give_memory_back(groups);
    return status == FC_OK ? fc_grouping_visit(groups->rest, visit_unnumbered, &to, err) : status;
}

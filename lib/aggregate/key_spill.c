#include "aggregate/key_spill.h"

#include "values/mapped_rows.h"

#define BLOCK_BYTES (32 * FC_KIB)

/* The run being filled adds an eighth to the keys' memory, and sorting it about twice that. */
enum { RUNS_IN_MEMORY = 8 };

/* In a run, each slot is its key's fields and then its totals. A text comes after its size. */

static size_t held_bytes(const fc_key_spill *spill) {
    return fc_key_set_bytes(spill->keys) + fc_sums_bytes(spill->sums);
}

static fc_status spool_status(const fc_key_spill *spill, fc_error *err) {
    const fc_status status = fc_spool_status(&spill->spool, err);
    return status == FC_ERR_SYSTEM ? FC_ERR_UNEQUIPPED : status;
}

static fc_status explain(fc_status status, fc_error *err) {
    if (status != FC_ERR_UNEQUIPPED) return status;
    return fc_wrap(err, status, "the keys of sum_by_key have outgrown memory");
}

static size_t *list_slots(fc_key_spill *spill, size_t first, size_t count) {
    spill->slots.size = 0;
    size_t *slots = fc_buffer_extend(&spill->slots, count * sizeof *slots);
    for (size_t i = 0; i < count; i++)
        slots[i] = first + i;
    return slots;
}

static void keep_slots(fc_key_spill *spill, size_t count) {
    fc_column_truncate(spill->keys->column, count);
    fc_sums_keep_slots(spill->sums, count);
}

static void write_slot(fc_key_spill *spill, size_t slot, fc_tape *run) {
    const fc_column *fields = fc_key_fields(spill->keys->column);
    for (size_t i = 0; i < fc_key_field_count(spill->keys->column); i++) {
        const fc_bytes field = fc_key_bytes(&fields[i], slot);
        const uint32_t size = (uint32_t)field.size;
        if (fields[i].dtype == FC_STR) fc_tape_write(&spill->spool, run, &size, sizeof size);
        fc_tape_write(&spill->spool, run, field.data, field.size);
    }
    spill->totals.size = 0;
    fc_sums_copy_slot(spill->sums, slot, &spill->totals);
    fc_tape_write(&spill->spool, run, spill->totals.data, spill->totals.size);
}

/* Moves the slots from `first` on to a new run. */
static fc_status write_run(fc_key_spill *spill, size_t first, fc_error *err) {
    const size_t count = spill->keys->column->rows - first;
    if (count == 0) return FC_OK;
    size_t *slots = list_slots(spill, first, count);
    fc_key_set_sort(spill->keys, slots, count);
    fc_tape run = {0};
    for (size_t i = 0; i < count; i++)
        write_slot(spill, slots[i], &run);
    fc_tape_rewind(&spill->spool, &run);
    *FC_PUSH(fc_tape, &spill->runs) = run;
    keep_slots(spill, first);
    return spool_status(spill, err);
}

fc_status fc_key_spill_make_room(fc_key_spill *spill, fc_error *err) {
    const size_t bytes = held_bytes(spill), limit = spill->memory->bytes;
    if (spill->keys->is_closed) {
        if (bytes - spill->kept_bytes <= limit / RUNS_IN_MEMORY) return FC_OK;
        return explain(write_run(spill, spill->kept_keys, err), err);
    }
    if (bytes <= limit) return FC_OK;
    spill->keys->is_closed = true;
    spill->kept_keys = spill->keys->column->rows;
    spill->kept_bytes = bytes;
    spill->spool = (fc_spool){.block_bytes = BLOCK_BYTES, .pulse = spill->memory->pulse};
    return FC_OK;
}

/* A run, of which the next key has been read but not its totals. */
typedef struct cursor {
    fc_tape *run;
    fc_buffer *key; /* One for each field. */
} cursor;

typedef struct merger {
    fc_key_spill *spill;
    fc_column *fields;
    size_t field_count;
    cursor *heap;
    size_t count;
} merger;

static void read_bytes(fc_key_spill *spill, fc_tape *run, size_t size, fc_buffer *out) {
    out->size = 0;
    fc_tape_read(&spill->spool, run, fc_buffer_extend(out, size), size);
}

static void read_key(const merger *m, cursor *at) {
    for (size_t i = 0; i < m->field_count; i++) {
        uint32_t size = (uint32_t)m->fields[i].element_size;
        if (m->fields[i].dtype == FC_STR)
            fc_tape_read(&m->spill->spool, at->run, &size, sizeof size);
        read_bytes(m->spill, at->run, size, &at->key[i]);
    }
}

/* Of equal keys, that of the earlier run comes first. */
static bool precedes(const merger *m, const cursor *a, const cursor *b) {
    for (size_t i = 0; i < m->field_count; i++) {
        const int order = fc_key_order(m->fields[i].dtype, fc_buffer_bytes(&a->key[i]),
                                       fc_buffer_bytes(&b->key[i]));
        if (order != 0) return order < 0;
    }
    return a->run < b->run;
}

static void sift_down(merger *m, size_t at) {
    const cursor moved = m->heap[at];
    for (size_t child; (child = 2 * at + 1) < m->count; at = child) {
        if (child + 1 < m->count && precedes(m, &m->heap[child + 1], &m->heap[child])) child++;
        if (!precedes(m, &m->heap[child], &moved)) break;
        m->heap[at] = m->heap[child];
    }
    m->heap[at] = moved;
}

static bool repeats_last_key(const merger *m) {
    const size_t rows = m->spill->keys->column->rows;
    for (size_t i = 0; rows > 0 && i < m->field_count; i++) {
        if (!fc_bytes_equal(fc_key_bytes(&m->fields[i], rows - 1),
                            fc_buffer_bytes(&m->heap->key[i])))
            return false;
    }
    return rows > 0;
}

/* Fills the emptied slots with the next keys in order, each with its whole totals. */
static void merge_batch(merger *m) {
    fc_key_spill *spill = m->spill;
    fc_column *keys = spill->keys->column;
    const size_t slot_bytes = fc_sums_slot_bytes(spill->sums);
    const size_t batch_bytes = fc_key_memory_batch_bytes(spill->memory);
    while (m->count > 0 && spill->spool.fault == FC_OK) {
        cursor *least = m->heap;
        if (!repeats_last_key(m)) {
            if (fc_column_bytes(keys) + keys->rows * slot_bytes > batch_bytes) return;
            for (size_t i = 0; i < m->field_count; i++)
                fc_key_add(&m->fields[i], fc_buffer_bytes(&least->key[i]));
            if (keys->kind == FC_TYPE_STRUCT) fc_column_end_row(keys);
        }
        read_bytes(spill, least->run, slot_bytes, &spill->totals);
        fc_sums_merge_last_slot(spill->sums, keys->rows - 1, spill->totals.data);
        if (least->run->size > 0)
            read_key(m, least);
        else
            *least = m->heap[--m->count];
        sift_down(m, 0);
    }
}

static fc_status report_batch(const merger *m, fc_column *entries, fc_error *err) {
    const size_t count = m->spill->keys->column->rows;
    for (size_t i = 0; i < m->field_count; i++)
        fc_column_append(&entries->children[i], &m->fields[i], 0, count);
    const fc_slots slots = {list_slots(m->spill, 0, count), count};
    const fc_status status = fc_sums_report(m->spill->sums, count, slots, 1, entries, err);
    keep_slots(m->spill, 0);
    return status;
}

static fc_status merge_runs(merger *m, fc_column *entries, fc_error *err) {
    fc_row_mapper mapper = {0};
    fc_status status = FC_OK;
    while (status == FC_OK && m->count > 0) {
        merge_batch(m);
        status = spool_status(m->spill, err);
        if (status == FC_OK) status = report_batch(m, entries, err);
        if (status == FC_OK) status = fc_row_mapper_take(&mapper, entries, err);
    }
    if (status == FC_OK) status = fc_row_mapper_finish(&mapper, entries, err);
    fc_row_mapper_free(&mapper);
    return status;
}

fc_status fc_key_spill_report(fc_key_spill *spill, fc_column *entries, fc_error *err) {
    fc_key_set_free_buckets(spill->keys);
    fc_status status = write_run(spill, spill->kept_keys, err);
    if (status == FC_OK) status = write_run(spill, 0, err);
    if (status != FC_OK) return explain(status, err);

    const size_t run_count = FC_ITEM_COUNT(fc_tape, &spill->runs);
    merger m = {spill, fc_key_fields(spill->keys->column), fc_key_field_count(spill->keys->column),
                fc_alloc(run_count, sizeof(cursor)), run_count};
    fc_buffer *keys = fc_alloc(run_count * m.field_count, sizeof *keys);
    for (size_t i = 0; i < run_count; i++) {
        m.heap[i] = (cursor){&FC_ITEMS(fc_tape, &spill->runs)[i], &keys[i * m.field_count]};
        read_key(&m, &m.heap[i]);
    }
    for (size_t i = run_count / 2; i-- > 0;)
        sift_down(&m, i);
    status = merge_runs(&m, entries, err);

    for (size_t i = 0; i < run_count * m.field_count; i++)
        fc_buffer_free(&keys[i]);
    free(keys);
    free(m.heap);
    fc_key_spill_clear(spill);
    return explain(status, err);
}

void fc_key_spill_clear(fc_key_spill *spill) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_tape, &spill->runs); i++)
        fc_tape_free(&FC_ITEMS(fc_tape, &spill->runs)[i]);
    fc_buffer_free(&spill->runs);
    fc_buffer_free(&spill->slots);
    fc_buffer_free(&spill->totals);
    fc_spool_free(&spill->spool);
}

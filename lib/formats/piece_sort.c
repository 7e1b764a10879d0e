/* Each range of numbers has a tape of pieces. One that came in order is read as it is. Any other is
 * sorted in memory by counting, or first dealt out to narrower ranges if it is too large. */
#include "formats/piece_sort.h"

#include "base/memory.h"
#include "formats/spool.h"

/* A piece begins with a word that has its size above the low bits of its number. */
typedef uint32_t piece_head;
enum { LOW_BITS = 12, WIDEST = 1 << LOW_BITS, MOST_PIECE_BYTES = UINT32_MAX >> LOW_BITS };
enum { FANOUT = 64 };

typedef struct range {
    fc_tape tape;
    uint32_t first, last; /* Numbers. */
    bool is_mixed;        /* The numbers have fallen. Until then: */
    uint32_t too_large;   /* The first number whose whole is too large, plus 1; or 0. */
    uint64_t last_bytes;  /* Of the last number's whole. */
} range;

struct fc_piece_sort {
    fc_piece_sort_limits limits;
    fc_spool spool;
    fc_buffer ranges; /* Rising while pieces are added, and then falling, as a stack. */
    bool is_reading;
    piece_head next_head; /* Read ahead from the top range; or 0. */
    fc_buffer loaded;
};

fc_piece_sort *fc_piece_sort_new(fc_piece_sort_limits limits) {
    fc_piece_sort *sort = fc_alloc(1, sizeof *sort);
    *sort = (fc_piece_sort){.limits = limits, .spool.block_bytes = limits.block_bytes};
    return sort;
}

void fc_piece_sort_free(fc_piece_sort *sort) {
    if (!sort) return;
    for (size_t i = 0; i < FC_ITEM_COUNT(range, &sort->ranges); i++)
        fc_tape_free(&FC_ITEMS(range, &sort->ranges)[i].tape);
    fc_buffer_free(&sort->ranges);
    fc_buffer_free(&sort->loaded);
    fc_spool_free(&sort->spool);
    free(sort);
}

static inline piece_head head_of(uint32_t number, size_t size) {
    return (piece_head)(size << LOW_BITS | number % WIDEST);
}

static inline piece_head head_at(const uint8_t *at) {
    piece_head head;
    memcpy(&head, at, sizeof head);
    return head;
}

static uint32_t number_of(const range *from, piece_head head) {
    return from->first / WIDEST * WIDEST + head % WIDEST;
}

static void write_slowly(fc_spool *spool, fc_tape *tape, uint32_t number, fc_bytes piece) {
    for (size_t done = 0, size; done < piece.size; done += size) {
        size = FC_MIN(piece.size - done, (size_t)MOST_PIECE_BYTES);
        fc_tape_write(spool, tape, &(piece_head){head_of(number, size)}, sizeof(piece_head));
        fc_tape_write(spool, tape, piece.data + done, size);
    }
}

static inline void write_piece(fc_piece_sort *sort, range *to, uint32_t number, fc_bytes piece) {
    to->is_mixed |= number < to->last;
    if (!to->is_mixed) {
        to->last_bytes = (number == to->last ? to->last_bytes : 0) + piece.size;
        if (to->last_bytes > sort->limits.whole_bytes && !to->too_large) to->too_large = number + 1;
    }
    to->last = FC_MAX(to->last, number);

    uint8_t *at = piece.size <= MOST_PIECE_BYTES
                      ? fc_tape_claim(&to->tape, sizeof(piece_head) + piece.size)
                      : NULL;
    if (!at) {
        write_slowly(&sort->spool, &to->tape, number, piece);
        return;
    }
    __builtin_prefetch(at + 64, 1);
    memcpy(at, &(piece_head){head_of(number, piece.size)}, sizeof(piece_head));
    fc_copy_short(at + sizeof(piece_head), piece.data, piece.size);
}

fc_status fc_piece_sort_add(fc_piece_sort *sort, const uint32_t *numbers, const uint8_t *bytes,
                            const size_t *ends, size_t count, fc_error *err) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t number = numbers[i];
        if (number == UINT32_MAX) continue;
        if (number / WIDEST * sizeof(range) == sort->ranges.size)
            *FC_PUSH(range, &sort->ranges) = (range){.first = number};
        write_piece(sort, &FC_ITEMS(range, &sort->ranges)[number / WIDEST], number,
                    (fc_bytes){bytes + ends[i], ends[i + 1] - ends[i]});
    }
    return fc_spool_status(&sort->spool, err);
}

/* Rewinds the rising ranges, and puts those with pieces on the stack. */
static void push_ranges(fc_piece_sort *sort, range *ranges, size_t count) {
    while (count-- > 0) {
        fc_tape_rewind(&sort->spool, &ranges[count].tape);
        if (ranges[count].tape.size) *FC_PUSH(range, &sort->ranges) = ranges[count];
    }
}

static void begin_reading(fc_piece_sort *sort) {
    fc_buffer rising = sort->ranges;
    sort->ranges = (fc_buffer){0};
    push_ranges(sort, FC_ITEMS(range, &rising), FC_ITEM_COUNT(range, &rising));
    fc_buffer_free(&rising);
    sort->is_reading = true;
}

static range *top(const fc_piece_sort *sort) {
    return &FC_ITEMS(range, &sort->ranges)[FC_ITEM_COUNT(range, &sort->ranges) - 1];
}

static void pop(fc_piece_sort *sort) {
    fc_tape_free(&top(sort)->tape);
    sort->ranges.size -= sizeof(range);
}

/* Gives 0 at the end, or after a fault. */
static inline piece_head read_head(fc_piece_sort *sort, range *from) {
    piece_head head = 0;
    if (from->tape.size) fc_tape_read(&sort->spool, &from->tape, &head, sizeof head);
    return sort->spool.fault == FC_OK ? head : 0;
}

static inline void load(fc_piece_sort *sort, range *from, size_t size, fc_buffer *out) {
    fc_tape_read(&sort->spool, &from->tape, fc_buffer_extend(out, size), size);
}

static void split(fc_piece_sort *sort) {
    range *whole = top(sort), parts[FANOUT];
    const uint32_t width = (whole->last - whole->first) / FANOUT + 1;
    for (uint32_t i = 0; i < FANOUT; i++)
        parts[i] = (range){.first = whole->first + i * width};
    for (piece_head head; (head = read_head(sort, whole));) {
        const uint32_t number = number_of(whole, head);
        sort->loaded.size = 0;
        load(sort, whole, head >> LOW_BITS, &sort->loaded);
        write_piece(sort, &parts[(number - whole->first) / width], number,
                    fc_buffer_bytes(&sort->loaded));
    }
    pop(sort);
    push_ranges(sort, parts, FANOUT);
}

static void sort_in_memory(fc_piece_sort *sort, fc_sorted_pieces *out) {
    range *from = top(sort);
    const size_t count = from->last - from->first + 1, low = from->first % WIDEST;
    sort->loaded.size = 0;
    load(sort, from, from->tape.size, &sort->loaded);
    pop(sort);
    if (sort->spool.fault != FC_OK) return;

    const uint8_t *start = sort->loaded.data, *end = start + sort->loaded.size;
    size_t *places = fc_buffer_extend(&out->ends, count * sizeof *places), total = 0;
    memset(places, 0, count * sizeof *places);
    for (const uint8_t *at = start; at < end;) {
        const piece_head head = head_at(at);
        places[head % WIDEST - low] += head >> LOW_BITS;
        at += sizeof head + (head >> LOW_BITS);
    }
    for (size_t i = 0; i < count; i++) {
        const size_t size = places[i];
        places[i] = total;
        total += size;
    }
    /* Each place moves from its whole's start to its end. */
    uint8_t *bytes = fc_buffer_extend(&out->bytes, total);
    for (const uint8_t *at = start; at < end;) {
        const piece_head head = head_at(at);
        const size_t size = head >> LOW_BITS, place = places[head % WIDEST - low];
        places[head % WIDEST - low] = place + size;
        fc_copy_short(bytes + place, at + sizeof head, size);
        at += sizeof head + size;
    }
}

static void read_in_order(fc_piece_sort *sort, fc_sorted_pieces *out) {
    range *from = top(sort);
    piece_head head = sort->next_head ? sort->next_head : read_head(sort, from);
    for (; head && out->bytes.size <= sort->limits.memory_bytes / 4; from->first++) {
        if (from->too_large == from->first + 1) break;
        for (; head && head % WIDEST == from->first % WIDEST; head = read_head(sort, from))
            load(sort, from, head >> LOW_BITS, &out->bytes);
        *FC_PUSH(size_t, &out->ends) = out->bytes.size;
    }
    sort->next_head = head;
    if (!head) pop(sort);
}

fc_status fc_piece_sort_next(fc_piece_sort *sort, fc_pulse pulse, fc_sorted_pieces *out,
                             fc_error *err) {
    sort->spool.pulse = pulse;
    if (!sort->is_reading) begin_reading(sort);
    out->bytes.size = out->ends.size = 0;
    while (sort->ranges.size && sort->spool.fault == FC_OK && out->ends.size == 0) {
        const range *next = top(sort);
        out->first = next->first;
        if (!next->is_mixed && next->too_large == next->first + 1)
            return fc_fail(err, FC_ERR_INPUT, "a whole is too large");
        if (!next->is_mixed)
            read_in_order(sort, out);
        else if (next->tape.size <= sort->limits.memory_bytes)
            sort_in_memory(sort, out);
        else
            split(sort);
    }
    return fc_spool_status(&sort->spool, err);
}

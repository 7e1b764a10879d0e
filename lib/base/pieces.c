#include "base/pieces.h"

#include "base/digest.h"
#include "base/memory.h"

/* Less is copied, since each piece costs whoever writes it a system call. */
#define LEAST_BORROWED_BYTES (64 * FC_KIB)

typedef struct insertion {
    size_t place; /* In `own`. */
    fc_bytes bytes;
} insertion;

void fc_pieces_add(fc_pieces *pieces, fc_bytes bytes) {
    if (bytes.size < LEAST_BORROWED_BYTES) {
        fc_buffer_append(&pieces->own, bytes.data, bytes.size);
        return;
    }
    *FC_PUSH(insertion, &pieces->borrowed) = (insertion){pieces->own.size, bytes};
    pieces->borrowed_bytes += bytes.size;
}

void fc_pieces_clear(fc_pieces *pieces) {
    pieces->own.size = pieces->borrowed.size = pieces->borrowed_bytes = 0;
}

void fc_pieces_free(fc_pieces *pieces) {
    fc_buffer_free(&pieces->own);
    fc_buffer_free(&pieces->borrowed);
    pieces->borrowed_bytes = 0;
}

/* Stretches of `own` alternate with the insertions. */
size_t fc_pieces_count(const fc_pieces *pieces) {
    return 2 * FC_ITEM_COUNT(insertion, &pieces->borrowed) + 1;
}

fc_bytes fc_pieces_at(const fc_pieces *pieces, size_t index) {
    const insertion *all = FC_ITEMS(const insertion, &pieces->borrowed);
    if (index % 2) return all[index / 2].bytes;
    const size_t start = index ? all[index / 2 - 1].place : 0;
    const size_t end =
        index + 1 < fc_pieces_count(pieces) ? all[index / 2].place : pieces->own.size;
    return (fc_bytes){fc_buffer_bytes(&pieces->own).data + start, end - start};
}

uint64_t fc_pieces_digest(const fc_pieces *pieces) {
    if (pieces->borrowed_bytes == 0) return fc_digest(fc_buffer_bytes(&pieces->own));
    fc_digester *digester = fc_digester_new();
    for (size_t i = 0; i < fc_pieces_count(pieces); i++)
        fc_digester_add(digester, fc_pieces_at(pieces, i));
    return fc_digester_finish(digester);
}

fc_bytes fc_pieces_join(fc_pieces *pieces) {
    if (pieces->borrowed_bytes == 0) return fc_buffer_bytes(&pieces->own);
    size_t end = pieces->own.size, shift = pieces->borrowed_bytes;
    fc_buffer_extend(&pieces->own, shift);
    for (size_t i = FC_ITEM_COUNT(insertion, &pieces->borrowed); i-- > 0;) {
        const insertion *each = &FC_ITEMS(const insertion, &pieces->borrowed)[i];
        uint8_t *place = pieces->own.data + each->place;
        memmove(place + shift, place, end - each->place);
        shift -= each->bytes.size;
        memcpy(place + shift, each->bytes.data, each->bytes.size);
        end = each->place;
    }
    pieces->borrowed.size = pieces->borrowed_bytes = 0;
    return fc_buffer_bytes(&pieces->own);
}

static fc_bytes read_within_piece(fc_piece_reader *reader, size_t most) {
    while (reader->rest.size == 0)
        reader->rest = fc_pieces_at(reader->pieces, reader->next++);
    const fc_bytes bytes = {reader->rest.data, FC_MIN(most, reader->rest.size)};
    reader->rest = (fc_bytes){bytes.data + bytes.size, reader->rest.size - bytes.size};
    return bytes;
}

fc_bytes fc_pieces_read(fc_piece_reader *reader, size_t size) {
    reader->joined.size = 0;
    while (reader->joined.size < size) {
        const fc_bytes bytes = read_within_piece(reader, size - reader->joined.size);
        if (bytes.size == size) return bytes;
        fc_buffer_append(&reader->joined, bytes.data, bytes.size);
    }
    return fc_buffer_bytes(&reader->joined);
}

/* A column as the Avro record fedcast.Column (schemas/column.avsc). Equal values give equal bytes.
 */
#ifndef FC_VALUES_COLUMN_CODEC_H
#define FC_VALUES_COLUMN_CODEC_H

#include "base/pieces.h"
#include "values/column.h"
#include "values/wire.h"

/* Appends the encoding of `count` rows, starting at `first`. */
void fc_column_encode(const fc_column *column, size_t first, size_t count, fc_buffer *out);

/* The same, but large elements are borrowed from the column. */
void fc_column_encode_pieces(const fc_column *column, size_t first, size_t count, fc_pieces *out);

/* Appends the encoded rows to `column`, whose type must be assignable from theirs.
 * FC_ERR_CORRUPT: it is not, or the bytes are damaged; the column is then as it was. */
fc_status fc_column_decode(fc_wire *in, fc_column *column, fc_error *err);

/* Replaces the content of `column` with `bytes`, which must be exactly one encoded row. */
fc_status fc_column_decode_one(fc_bytes bytes, fc_column *column, fc_error *err);

/* Adds the elements of a tensor's rows, which lie in the input, to its column's `data`. */
typedef struct fc_element_taker {
    void (*take)(void *context, fc_buffer *data, fc_bytes elements);
    void *context;
} fc_element_taker;

/* As those two, which copy the elements, and so does a NULL `taker`. */
fc_status fc_column_decode_with(fc_wire *in, const fc_element_taker *taker, fc_column *column,
                                fc_error *err);
fc_status fc_column_decode_one_with(fc_bytes bytes, const fc_element_taker *taker,
                                    fc_column *column, fc_error *err);

#endif

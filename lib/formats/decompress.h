/* gzip and zstd as streams. Joined members or frames are one stream. */
#ifndef FC_FORMATS_DECOMPRESS_H
#define FC_FORMATS_DECOMPRESS_H

#include "base/buffer.h"

typedef struct fc_decompressor fc_decompressor;

/* NULL unless `start`, the first four bytes or more of a file, is compressed. */
fc_decompressor *fc_decompressor_new(fc_bytes start);
void fc_decompressor_free(fc_decompressor *self); /* Accepts NULL. */

/* Takes from the front of *in, and appends up to `most` bytes. It appends none only once it has
 * taken all. FC_ERR_INPUT: the stream is damaged. */
fc_status fc_decompressor_step(fc_decompressor *self, fc_bytes *in, size_t most, fc_buffer *out,
                               fc_error *err);

/* Whether the stream may end after what has been taken. */
bool fc_decompressor_is_whole(const fc_decompressor *self);

#endif

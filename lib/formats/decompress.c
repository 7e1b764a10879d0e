#include "formats/decompress.h"

#include "base/memory.h"

#include <endian.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { GZIP_ONLY = 16, LONGEST_WINDOW_BITS = 31 };

struct fc_decompressor {
    ZSTD_DCtx *zstd; /* Or else */
    z_stream gzip;
    bool is_whole;
};

fc_decompressor *fc_decompressor_new(fc_bytes start) {
    uint32_t magic = 0;
    memcpy(&magic, start.data, FC_MIN(start.size, sizeof magic));
    magic = le32toh(magic);
    const bool is_zstd = magic == ZSTD_MAGICNUMBER ||
                         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    if (!is_zstd && (magic & 0xffff) != 0x8b1f) return NULL;

    fc_decompressor *self = fc_alloc(1, sizeof *self);
    if (is_zstd) self->zstd = ZSTD_createDCtx();
    if (is_zstd ? !self->zstd : inflateInit2(&self->gzip, GZIP_ONLY + MAX_WBITS) != Z_OK)
        fc_out_of_memory("a decompressor", 0);
    if (is_zstd) ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, LONGEST_WINDOW_BITS);
    return self;
}

void fc_decompressor_free(fc_decompressor *self) {
    if (!self) return;
    if (!self->zstd) inflateEnd(&self->gzip);
    ZSTD_freeDCtx(self->zstd);
    free(self);
}

/* Both move `pos` past what they have taken and given. */
static fc_status step_zstd(fc_decompressor *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
                           fc_error *err) {
    const size_t left = ZSTD_decompressStream(self->zstd, out, in);
    self->is_whole = left == 0;
    if (!ZSTD_isError(left)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the zstd stream is damaged: %s", ZSTD_getErrorName(left));
}

static fc_status step_gzip(fc_decompressor *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
                           fc_error *err) {
    z_stream *stream = &self->gzip;
    if (self->is_whole) inflateReset(stream);
    stream->next_in = (const uint8_t *)in->src + in->pos;
    stream->avail_in = (uInt)(in->size - in->pos);
    stream->next_out = out->dst;
    stream->avail_out = (uInt)out->size;
    const int code = inflate(stream, Z_NO_FLUSH);
    in->pos = in->size - stream->avail_in;
    out->pos = out->size - stream->avail_out;
    self->is_whole = code == Z_STREAM_END;
    if (code == Z_OK || code == Z_STREAM_END || code == Z_BUF_ERROR) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the gzip stream is damaged: %s",
                   stream->msg ? stream->msg : zError(code));
}

fc_status fc_decompressor_step(fc_decompressor *self, fc_bytes *in, size_t most, fc_buffer *out,
                               fc_error *err) {
    if (self->is_whole && in->size == 0) return FC_OK;
    fc_buffer_reserve(out, most);
    ZSTD_inBuffer from = {in->data, in->size, 0};
    ZSTD_outBuffer to = {out->data + out->size, most, 0};
    fc_status status;
    do {
        status = (self->zstd ? step_zstd : step_gzip)(self, &from, &to, err);
    } while (status == FC_OK && to.pos == 0 && from.pos < from.size);
    *in = (fc_bytes){in->data + from.pos, in->size - from.pos};
    out->size += to.pos;
    return status;
}

bool fc_decompressor_is_whole(const fc_decompressor *self) {
    return self->is_whole;
}

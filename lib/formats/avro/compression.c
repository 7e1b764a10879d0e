#include "formats/avro/compression.h"

#include "base/memory.h"
#include "base/text.h"

#include <endian.h>
#include <limits.h>

#define ZLIB_CONST
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

/* Output grows by this much at a time, so memory follows the data and not what it claims. */
#define STEP_BYTES (64 * FC_KIB)

static fc_status too_large(size_t limit, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "expands beyond the limit of %zu bytes", limit);
}

static fc_status damaged(const char *codec, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "its %s data is damaged", codec);
}

static fc_status expand_deflate(fc_bytes block, size_t limit, fc_buffer *out, fc_error *err) {
    if (block.size > UINT_MAX) return too_large(limit, err);
    z_stream stream = {.next_in = block.data, .avail_in = (uInt)block.size};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) fc_out_of_memory("inflating", 0);
    int result = Z_OK;
    for (out->size = 0; result == Z_OK && out->size <= limit; out->size -= stream.avail_out) {
        stream.next_out = fc_buffer_extend(out, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        result = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    if (out->size > limit) return too_large(limit, err);
    /* Input may be left over: Python's writers leave part of zlib's checksum behind. */
    return result == Z_STREAM_END ? FC_OK : damaged("deflate", err);
}

static fc_status expand_snappy(fc_bytes block, size_t limit, fc_buffer *out, fc_error *err) {
    uint32_t checksum;
    if (block.size < sizeof checksum) return damaged("snappy", err);
    const char *data = (const char *)block.data;
    const size_t stored = block.size - sizeof checksum;
    memcpy(&checksum, data + stored, sizeof checksum);

    size_t size;
    if (snappy_validate_compressed_buffer(data, stored) != SNAPPY_OK ||
        snappy_uncompressed_length(data, stored, &size) != SNAPPY_OK)
        return damaged("snappy", err);
    if (size > limit) return too_large(limit, err);
    out->size = 0;
    if (snappy_uncompress(data, stored, fc_buffer_extend(out, size), &size) != SNAPPY_OK ||
        crc32_z(0, out->data, size) != be32toh(checksum))
        return damaged("snappy", err);
    return FC_OK;
}

static fc_status expand_zstandard(fc_bytes block, size_t limit, fc_buffer *out, fc_error *err) {
    ZSTD_DStream *stream = ZSTD_createDStream();
    if (!stream) fc_out_of_memory("expanding", 0);
    ZSTD_inBuffer input = {block.data, block.size, 0};
    bool finished = false, stuck = false;
    for (out->size = 0; !finished && !stuck && out->size <= limit;) {
        fc_buffer_reserve(out, STEP_BYTES);
        ZSTD_outBuffer output = {out->data + out->size, STEP_BYTES, 0};
        const size_t pending = ZSTD_decompressStream(stream, &output, &input);
        const bool drained = input.pos == input.size;
        out->size += output.pos;
        finished = drained && pending == 0;
        stuck = ZSTD_isError(pending) || (drained && output.pos == 0);
    }
    ZSTD_freeDStream(stream);
    if (out->size > limit) return too_large(limit, err);
    return finished ? FC_OK : damaged("zstandard", err);
}

fc_status fc_avro_expander_find(fc_bytes codec, fc_avro_expander *out, fc_error *err) {
    static const struct {
        const char *name;
        fc_avro_expander expand;
    } codecs[] = {
        {"null", NULL},
        {"deflate", expand_deflate},
        {"snappy", expand_snappy},
        {"zstandard", expand_zstandard},
    };
    for (size_t i = 0; i < FC_COUNT_OF(codecs); i++) {
        if (!fc_bytes_equal(codec, fc_bytes_of(codecs[i].name))) continue;
        *out = codecs[i].expand;
        return FC_OK;
    }
    return fc_fail(err, FC_ERR_INPUT,
                   "the codec %s is not supported; use null, deflate, snappy or zstandard",
                   fc_quote(codec).text);
}

#include "text_support.h"

#include "base/random.h"

#include <zlib.h>
#include <zstd.h>

static void append_gzip(fc_bytes text, fc_buffer *out) {
    z_stream stream = {.next_in = (Bytef *)text.data, .avail_in = (uInt)text.size};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, text.size);
    stream.next_out = fc_buffer_extend(out, stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out->size -= stream.avail_out;
    deflateEnd(&stream);
}

static void append_zstd(fc_bytes text, fc_buffer *out) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    const size_t room = ZSTD_compressBound(text.size);
    const size_t size =
        ZSTD_compress2(context, fc_buffer_extend(out, room), room, text.data, text.size);
    assert_false(ZSTD_isError(size));
    out->size -= room - size;
    ZSTD_freeCCtx(context);
}

static void (*const compressors[])(fc_bytes, fc_buffer *) = {append_gzip, append_zstd};

static fc_status read_all(const char *path, fc_buffer *out, fc_error *err) {
    fc_input input = {0};
    fc_status status = fc_input_open(path, (fc_pulse){0}, &input, err);
    for (; status == FC_OK && input.at < input.end; fc_input_fill(&input, 1)) {
        fc_buffer_append(out, input.at, fc_input_pending(&input).size);
        input.at = input.end;
    }
    status = fc_input_verdict(&input, status, err);
    fc_input_close(&input);
    return status;
}

/* The sizes lie around the reader's block of 256 KiB, before and after unpacking. */
static void joined_streams_read_back_whole(void **state) {
    static const size_t sizes[] = {0, 1, 3, 1000, 262143, 262144, 262145, 524288, 700000};
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++) {
        fc_random random = {seed};
        fc_buffer text = {0}, packed = {0}, got = {0};
        const uint64_t letters = seed / 2 % 2 ? 1 : 90;
        for (uint64_t members = 1 + fc_random_below(&random, 3); members > 0; members--) {
            const size_t size = sizes[fc_random_below(&random, FC_COUNT_OF(sizes))];
            uint8_t *member = fc_buffer_extend(&text, size);
            for (size_t i = 0; i < size; i++)
                member[i] = (uint8_t)(' ' + fc_random_below(&random, letters));
            compressors[seed % 2]((fc_bytes){member, size}, &packed);
        }
        fc_error err;
        fc_test_write_bytes("packed", fc_buffer_bytes(&packed));
        assert_ok(read_all("packed", &got, &err));
        if (!fc_bytes_equal(fc_buffer_bytes(&got), fc_buffer_bytes(&text)))
            fail_with("seed %d: %zu bytes came back as %zu", (int)seed, text.size, got.size);
        fc_buffer_free(&text);
        fc_buffer_free(&packed);
        fc_buffer_free(&got);
    }
}

static void a_cut_or_changed_stream_never_gives_other_clients(void **state) {
    static const char *const names[] = {"c.csv.gz", "c.CSV.zst"};
    static const char whole[] = "a=[{\"x\":1},{\"x\":3}];b=[{\"x\":2}];";
    (void)state;
    for (size_t kind = 0; kind < FC_COUNT_OF(compressors); kind++) {
        const fc_client_source source = {.path = names[kind], .client_column = "u"};
        fc_buffer packed = {0}, got = {0};
        compressors[kind](fc_bytes_of("\xef\xbb\xbfu,x\na,1\nb,2\na,3\n"), &packed);
        for (size_t size = 4; size <= packed.size; size++, got.size = 0) {
            fc_test_write_bytes(source.path, (fc_bytes){packed.data, size});
            describe_clients(&source, "<x=int32>*", &got);
            check_outcome(source.path, fc_buffer_text(&got),
                          size < packed.size ? "!cut short" : whole);
        }
        for (size_t at = 0; at < packed.size; at++, got.size = 0) {
            packed.data[at] ^= 1;
            fc_test_write_bytes(source.path, fc_buffer_bytes(&packed));
            packed.data[at] ^= 1;
            describe_clients(&source, "<x=int32>*", &got);
            check_outcome(source.path, fc_buffer_text(&got),
                          got.size && got.data[0] == '!' ? "!c." : whole);
        }
        fc_buffer_free(&packed);
        fc_buffer_free(&got);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(joined_streams_read_back_whole),
        folder_test(a_cut_or_changed_stream_never_gives_other_clients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "formats/avro/container.h"

#include "formats/avro/compression.h"
#include "formats/number.h"

#include <inttypes.h>
#include <unistd.h>

enum { SYNC_BYTES = 16, MAX_LONG_BYTES = 10, COUNT_DIGITS = 20 };
#define MAGIC "Obj\x01"
#define FULL_BLOCK_BYTES (64 * FC_KIB)

/* Drawn at random once. Other writers draw one for each file, which makes equal files differ. */
static const uint8_t own_sync[SYNC_BYTES] = {0xd3, 0x5e, 0x91, 0x2c, 0xf7, 0x48, 0xab, 0x16,
                                             0x8d, 0xe0, 0x3b, 0xc9, 0x74, 0x0f, 0xb2, 0x67};

struct fc_avro_reader {
    FILE *stream;
    fc_buffer metadata; /* Keys and values in turn, each as Avro `bytes`. */
    uint8_t sync[SYNC_BYTES];
    fc_avro_expander expand;
    fc_buffer stored, expanded;
    uint64_t blocks_read, records_read;
};

static fc_status short_read(FILE *stream, fc_error *err) {
    if (ferror(stream)) return fc_fail_errno(err, FC_ERR_INPUT, "cannot be read");
    return fc_fail(err, FC_ERR_INPUT, "the file is cut short");
}

static fc_status read_long(FILE *stream, int64_t *value, fc_error *err) {
    uint8_t bytes[MAX_LONG_BYTES];
    size_t size = 0;
    for (int byte = 0x80; byte >= 0x80 && size < sizeof bytes; bytes[size++] = (uint8_t)byte) {
        byte = getc(stream);
        if (byte == EOF) return short_read(stream, err);
    }
    fc_wire wire = fc_wire_over((fc_bytes){bytes, size});
    *value = fc_wire_get_long(&wire);
    return wire.broken ? fc_fail(err, FC_ERR_INPUT, "a number is damaged") : FC_OK;
}

static fc_status read_size(FILE *stream, size_t limit, size_t *size, fc_error *err) {
    int64_t value;
    fc_status status = read_long(stream, &value, err);
    if (status != FC_OK) return status;
    if (value < 0 || (uint64_t)value > limit)
        return fc_fail(err, FC_ERR_INPUT, "a size of %" PRId64 " is not in [0, %zu]", value, limit);
    *size = (size_t)value;
    return FC_OK;
}

/* Reads in steps, so that a false size costs no more memory than the file has bytes. */
static fc_status append_bytes(FILE *stream, size_t size, fc_buffer *out, fc_error *err) {
    for (size_t step; size > 0; size -= step) {
        step = FC_MIN(size, FC_MIB);
        if (fread(fc_buffer_extend(out, step), 1, step, stream) != step)
            return short_read(stream, err);
    }
    return FC_OK;
}

static fc_status read_metadata_string(fc_avro_reader *reader, fc_error *err) {
    size_t size;
    fc_status status = read_size(reader->stream, FC_AVRO_MAX_HEADER_BYTES, &size, err);
    if (status != FC_OK) return status;
    if (reader->metadata.size + size > FC_AVRO_MAX_HEADER_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "larger than the limit of %zu bytes",
                       FC_AVRO_MAX_HEADER_BYTES);
    fc_wire_put_long(&reader->metadata, (int64_t)size);
    return append_bytes(reader->stream, size, &reader->metadata, err);
}

static fc_status read_metadata(fc_avro_reader *reader, fc_error *err) {
    for (;;) {
        int64_t count = 0, block_bytes;
        fc_status status = read_long(reader->stream, &count, err);
        if (status == FC_OK && count < 0) status = read_long(reader->stream, &block_bytes, err);
        if (status != FC_OK || count == 0) return status;
        for (; count != 0; count += count < 0 ? 1 : -1) {
            status = read_metadata_string(reader, err);
            if (status == FC_OK) status = read_metadata_string(reader, err);
            if (status != FC_OK) return status;
        }
    }
}

static fc_status read_header(fc_avro_reader *reader, fc_error *err) {
    char magic[sizeof MAGIC - 1];
    if (fread(magic, sizeof magic, 1, reader->stream) != 1 ||
        memcmp(magic, MAGIC, sizeof magic) != 0) {
        if (ferror(reader->stream)) return short_read(reader->stream, err);
        return fc_fail(err, FC_ERR_INPUT, "not an Avro container file");
    }
    fc_status status = read_metadata(reader, err);
    if (status == FC_OK && fread(reader->sync, SYNC_BYTES, 1, reader->stream) != 1)
        status = short_read(reader->stream, err);
    if (status != FC_OK) return fc_wrap(err, status, "header");
    const fc_bytes codec = fc_avro_reader_metadata(reader, "avro.codec");
    return codec.size ? fc_avro_expander_find(codec, &reader->expand, err) : FC_OK;
}

fc_status fc_avro_reader_open(const char *path, fc_avro_reader **out, fc_error *err) {
    *out = NULL;
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!stream) return fc_fail_errno(err, FC_ERR_INPUT, "cannot be opened");
    fc_avro_reader *reader = fc_alloc(1, sizeof *reader);
    reader->stream = stream;
    fc_status status = read_header(reader, err);
    if (status == FC_OK)
        *out = reader;
    else
        fc_avro_reader_close(reader);
    return status;
}

void fc_avro_reader_close(fc_avro_reader *reader) {
    if (!reader) return;
    if (reader->stream != stdin) fclose(reader->stream);
    fc_buffer_free(&reader->metadata);
    fc_buffer_free(&reader->stored);
    fc_buffer_free(&reader->expanded);
    free(reader);
}

fc_bytes fc_avro_reader_metadata(const fc_avro_reader *reader, const char *key) {
    for (fc_wire entries = fc_wire_over(fc_buffer_bytes(&reader->metadata)); entries.left > 0;) {
        const fc_bytes name = fc_wire_get_bytes(&entries), value = fc_wire_get_bytes(&entries);
        if (fc_bytes_equal(name, fc_bytes_of(key))) return value;
    }
    return (fc_bytes){0};
}

static fc_status read_block(fc_avro_reader *reader, fc_wire *records, size_t *count,
                            fc_error *err) {
    size_t size = 0;
    reader->stored.size = 0;
    fc_status status = read_size(reader->stream, FC_AVRO_MAX_BLOCK_BYTES, count, err);
    if (status == FC_OK) status = read_size(reader->stream, FC_AVRO_MAX_BLOCK_BYTES, &size, err);
    if (status == FC_OK)
        status = append_bytes(reader->stream, size + SYNC_BYTES, &reader->stored, err);
    if (status != FC_OK) return status;
    if (memcmp(reader->stored.data + size, reader->sync, SYNC_BYTES) != 0)
        return fc_fail(err, FC_ERR_INPUT, "its sync marker is wrong: the file is damaged");

    fc_bytes bytes = {reader->stored.data, size};
    if (reader->expand) {
        status = reader->expand(bytes, FC_AVRO_MAX_EXPANDED_BYTES, &reader->expanded, err);
        if (status != FC_OK) return status;
        bytes = fc_buffer_bytes(&reader->expanded);
    }
    if (*count > bytes.size || (*count == 0 && bytes.size > 0))
        return fc_fail(err, FC_ERR_INPUT, "claims %zu records in %zu bytes: the file is damaged",
                       *count, bytes.size);
    *records = fc_wire_over(bytes);
    return FC_OK;
}

/* Another program may add records, or copy the header to a sample under its own sync marker. */
static fc_status check_end(const fc_avro_reader *reader, fc_error *err) {
    if (ferror(reader->stream)) return short_read(reader->stream, err);
    const fc_bytes stated = fc_avro_reader_metadata(reader, FC_AVRO_RECORDS_KEY);
    uint64_t records;
    if (memcmp(reader->sync, own_sync, SYNC_BYTES) != 0 ||
        !fc_number_read(stated, false, FC_UINT64, &records) || reader->records_read >= records)
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the file is cut short: it has %" PRIu64 " of its %" PRIu64 " records",
                   reader->records_read, records);
}

fc_status fc_avro_reader_next(fc_avro_reader *reader, fc_wire *records, size_t *count,
                              fc_error *err) {
    *records = (fc_wire){0};
    for (*count = 0; *count == 0;) {
        const int first = getc(reader->stream);
        if (first == EOF) return check_end(reader, err);
        ungetc(first, reader->stream);
        reader->blocks_read++;
        fc_status status = read_block(reader, records, count, err);
        if (status != FC_OK) return fc_wrap(err, status, "block %" PRIu64, reader->blocks_read);
    }
    reader->records_read += *count;
    return FC_OK;
}

static void put_metadata(fc_buffer *out, const char *key, fc_bytes value) {
    fc_wire_put_bytes(out, fc_bytes_of(key));
    fc_wire_put_bytes(out, value);
}

fc_status fc_avro_writer_begin(fc_avro_writer *writer, fc_draft *draft, fc_bytes schema,
                               const fc_avro_metadata *metadata, size_t count, fc_error *err) {
    *writer = (fc_avro_writer){.draft = draft};
    fc_buffer *header = &writer->block;
    fc_buffer_append_text(header, MAGIC);
    fc_wire_begin_array(header, count + 2);
    put_metadata(header, "avro.schema", schema);
    put_metadata(header, "avro.codec", fc_bytes_of("null"));
    for (size_t i = 0; i < count; i++) {
        put_metadata(header, metadata[i].key, metadata[i].value);
        if (strcmp(metadata[i].key, FC_AVRO_RECORDS_KEY) == 0)
            writer->records_at = header->size - COUNT_DIGITS;
    }
    fc_wire_end_array(header);
    fc_buffer_append(header, own_sync, SYNC_BYTES);
    fc_status status = fc_draft_write(draft, fc_buffer_bytes(header), err);
    header->size = 0;
    return status;
}

fc_status fc_avro_writer_end_record(fc_avro_writer *writer, fc_error *err) {
    writer->block_records++;
    writer->records++;
    return writer->block.size < FULL_BLOCK_BYTES ? FC_OK : fc_avro_writer_flush(writer, err);
}

fc_status fc_avro_writer_flush(fc_avro_writer *writer, fc_error *err) {
    if (writer->block_records == 0) return FC_OK;
    fc_buffer head = {0};
    fc_wire_put_long(&head, (int64_t)writer->block_records);
    fc_wire_put_long(&head, (int64_t)writer->block.size);
    fc_buffer_append(&writer->block, own_sync, SYNC_BYTES);
    fc_status status = fc_draft_write(writer->draft, fc_buffer_bytes(&head), err);
    if (status == FC_OK)
        status = fc_draft_write(writer->draft, fc_buffer_bytes(&writer->block), err);
    fc_buffer_free(&head);
    writer->block.size = writer->block_records = 0;
    return status;
}

fc_status fc_avro_writer_finish(fc_avro_writer *writer, fc_error *err) {
    const fc_status status = fc_avro_writer_flush(writer, err);
    if (status != FC_OK || !writer->records_at) return status;
    char digits[COUNT_DIGITS + 1];
    snprintf(digits, sizeof digits, "%0*" PRIu64, COUNT_DIGITS, writer->records);
    FILE *stream = writer->draft->stream;
    if (fflush(stream) == 0 &&
        pwrite(fileno(stream), digits, COUNT_DIGITS, (off_t)writer->records_at) == COUNT_DIGITS)
        return FC_OK;
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", writer->draft->path);
}

void fc_avro_writer_free(fc_avro_writer *writer) {
    fc_buffer_free(&writer->block);
}

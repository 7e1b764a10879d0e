/* Avro's object container files, a block at a time. Records are left to values/wire.h. */
#ifndef FC_FORMATS_AVRO_CONTAINER_H
#define FC_FORMATS_AVRO_CONTAINER_H

#include "base/file.h"
#include "base/memory.h"
#include "values/wire.h"

#define FC_AVRO_MAX_HEADER_BYTES (16 * FC_MIB)
#define FC_AVRO_MAX_BLOCK_BYTES (8 * FC_GIB) /* As stored. */
#define FC_AVRO_MAX_EXPANDED_BYTES FC_GIB    /* Of a compressed block. */

/* Reads the codecs null, deflate, snappy and zstandard, and never seeks. Every failure is
 * FC_ERR_INPUT, and leaves naming the file to the caller. A file that was cut exactly between two
 * blocks is a valid shorter one, unless fc_avro_writer_finish put its length in the header. */
typedef struct fc_avro_reader fc_avro_reader;

fc_status fc_avro_reader_open(const char *path, fc_avro_reader **out, fc_error *err); /* Or "-". */
void fc_avro_reader_close(fc_avro_reader *reader); /* Accepts NULL. */

/* A header entry, such as "avro.schema", borrowed from the reader. Empty if there is none. */
fc_bytes fc_avro_reader_metadata(const fc_avro_reader *reader, const char *key);

/* The next block's records, borrowed until the next call. *count is 0 at the end of the file.
 * Each record must take a byte or more. */
fc_status fc_avro_reader_next(fc_avro_reader *reader, fc_wire *records, size_t *count,
                              fc_error *err);

typedef struct fc_avro_metadata {
    const char *key;
    fc_bytes value;
} fc_avro_metadata;

/* An entry for fc_avro_writer_finish to fill in. Only for a draft that is not written directly. */
#define FC_AVRO_RECORDS_KEY "fedcast.records"
#define FC_AVRO_RECORDS_ENTRY                                                                      \
    { FC_AVRO_RECORDS_KEY, fc_bytes_of("00000000000000000000") }

/* Writes without compression; equal calls give equal bytes. To add a record, append its encoding
 * to `block` and end it. Starts as {0}. */
typedef struct fc_avro_writer {
    fc_buffer block;
    size_t block_records;
    fc_draft *draft;
    uint64_t records;
    size_t records_at; /* Where the header has room for their number, or 0. */
} fc_avro_writer;

/* Writes the header, with `schema` as JSON text and further entries. Borrows `draft`. */
fc_status fc_avro_writer_begin(fc_avro_writer *writer, fc_draft *draft, fc_bytes schema,
                               const fc_avro_metadata *metadata, size_t count, fc_error *err);
fc_status fc_avro_writer_end_record(fc_avro_writer *writer, fc_error *err);

/* Ends the current block. Needed before the draft is committed. */
fc_status fc_avro_writer_flush(fc_avro_writer *writer, fc_error *err);

/* Flushes, and fills in the header's FC_AVRO_RECORDS_ENTRY if it has one. */
fc_status fc_avro_writer_finish(fc_avro_writer *writer, fc_error *err);
void fc_avro_writer_free(fc_avro_writer *writer);

#endif

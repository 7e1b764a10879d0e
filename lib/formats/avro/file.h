/* The records of a user's Avro container, one at a time. */
#ifndef FC_FORMATS_AVRO_FILE_H
#define FC_FORMATS_AVRO_FILE_H

#include "formats/avro/container.h"
#include "formats/avro/schema.h"
#include "formats/source.h"

/* Starts as {0}. Every failure names the file. */
typedef struct fc_avro_file {
    fc_avro_schema *schema;
    size_t record; /* The number of the current one, from 1; or 0 before the first. */
    fc_wire in;    /* At the current record, which the caller reads to its end. */

    const fc_client_source *source;
    fc_avro_reader *reader;
    size_t left_in_block;
} fc_avro_file;

/* Borrows `source`. Close `file` even if this fails. */
fc_status fc_avro_file_open(const fc_client_source *source, fc_avro_file *file, fc_error *err);
void fc_avro_file_close(fc_avro_file *file);

fc_status fc_avro_file_next(fc_avro_file *file, bool *found, fc_error *err);

/* Puts the file and any current record before the message of a failure, and gives `status`. */
fc_status fc_avro_file_locate(const fc_avro_file *file, fc_status status, fc_error *err);

#endif

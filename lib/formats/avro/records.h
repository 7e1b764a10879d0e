/* One Avro datum as a whole client or as a row: a record of a container, or of a topic. */
#ifndef FC_FORMATS_AVRO_RECORDS_H
#define FC_FORMATS_AVRO_RECORDS_H

#include "formats/avro/schema.h"
#include "formats/field_notes.h"

typedef struct fc_avro_records fc_avro_records;

/* Both borrow the schema and the columns. FC_ERR_INPUT names the field that does not match. */

/* For records {client_id, data}, or results {client_id, result}. */
fc_status fc_avro_records_of_clients(const fc_avro_schema *schema, fc_column *ids, fc_column *data,
                                     fc_field_notes *notes, fc_avro_records **out, fc_error *err);

/* For records with each field of `rows`, and the client column unless `ids` is NULL. */
fc_status fc_avro_records_of_rows(const fc_avro_schema *schema, fc_column *ids,
                                  const char *client_column, fc_column *rows, fc_field_notes *notes,
                                  fc_avro_records **out, fc_error *err);
void fc_avro_records_free(fc_avro_records *records); /* Accepts NULL. */

/* Adds a row to each column from `datum`, which has no framing and no bytes to spare; or adds
 * nothing, and FC_ERR_INPUT names the field. Ids are not checked. */
fc_status fc_avro_records_parse(const fc_avro_records *records, fc_bytes datum, fc_error *err);

/* The same from the next bytes of `in`. A failure may leave rows. */
fc_status fc_avro_records_read(const fc_avro_records *records, fc_wire *in, fc_error *err);

/* The record that a schema describes, and which of its fields holds a whole client's data. */
fc_status fc_avro_record_of(const fc_avro_schema *schema, const fc_avro_type **record,
                            fc_error *err);
fc_status fc_avro_find_data(const fc_avro_type *record, size_t *index, fc_error *err);

#endif

/* The values of a topic's records as clients or rows: JSON, or Avro given its schema, either of
 * them with or without Confluent's framing, which is a zero byte and a schema's id in four. */
#ifndef FC_CLIENT_TOPIC_VALUES_H
#define FC_CLIENT_TOPIC_VALUES_H

#include "formats/field_notes.h"

typedef struct fc_topic_values fc_topic_values;

/* The FILE in one of a source's schemas. */
const char *fc_topic_schema_file(const char *option);

/* For rows if the source has a client column, or else for whole clients. Borrows the columns.
 * FC_ERR_INPUT: one of the source's schemas cannot be read, or does not fit them. */
fc_status fc_topic_values_new(const fc_client_source *source, fc_column *ids, fc_column *data,
                              fc_topic_values **out, fc_error *err);
void fc_topic_values_free(fc_topic_values *values); /* Accepts NULL. */

/* Adds a row to each column, unless *is_blank: the value is empty, and no JSON. */
fc_status fc_topic_values_parse(fc_topic_values *values, fc_bytes value, bool *is_blank,
                                fc_error *err);

/* After the last value: notes which fields they had, where no schema says so. */
void fc_topic_values_note(const fc_topic_values *values, fc_field_notes *notes);

#endif

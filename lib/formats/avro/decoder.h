/* Reading users' Avro data into a column. The schema is matched with the type once: records are
 * structs, by field name and with other fields skipped, and arrays are sequences or tensors. A
 * sequence of structs may also be a record with a sequence for each field. */
#ifndef FC_FORMATS_AVRO_DECODER_H
#define FC_FORMATS_AVRO_DECODER_H

#include "formats/avro/schema.h"
#include "formats/field_notes.h"

typedef struct fc_avro_decoder fc_avro_decoder;

/* Borrows `type` and `column`. FC_ERR_INPUT names the field that does not match. */
fc_status fc_avro_decoder_new(const fc_avro_type *type, fc_column *column, fc_field_notes *notes,
                              fc_avro_decoder **out, fc_error *err);
void fc_avro_decoder_free(fc_avro_decoder *decoder); /* Accepts NULL. */

/* Adds one row. FC_ERR_INPUT names the field that does not fit, or is null without `?`. If `in`
 * ends up broken, neither the row nor the status means anything. */
fc_status fc_avro_decode(const fc_avro_decoder *decoder, fc_wire *in, fc_error *err);

#endif

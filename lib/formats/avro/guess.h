/* Finding types from an Avro container: from its schema, with `?` and fixed lengths where all its
 * records show them. The functions are those of formats/format.h. */
#ifndef FC_FORMATS_AVRO_GUESS_H
#define FC_FORMATS_AVRO_GUESS_H

#include "formats/field_guess.h"
#include "formats/source.h"

fc_status fc_avro_fields_guess(const fc_client_source *source, fc_buffer *guesses, fc_error *err);
fc_status fc_avro_client_type_guess(const fc_client_source *source, fc_field_guess *out,
                                    fc_error *err);

#endif

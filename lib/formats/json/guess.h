/* Finding types from a whole JSON file, in memory that grows only with its distinct keys. The
 * functions are those of formats/format.h. */
#ifndef FC_FORMATS_JSON_GUESS_H
#define FC_FORMATS_JSON_GUESS_H

#include "formats/field_guess.h"
#include "formats/source.h"

fc_status fc_json_fields_guess(const fc_client_source *source, fc_buffer *guesses, fc_error *err);

fc_status fc_jsonl_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                     fc_error *err);
fc_status fc_leaf_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                    fc_error *err);
fc_status fc_json_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                    fc_error *err);

#endif

/* Finding types from all the files of a source, for `init` and `db import`. To read a pipe
 * afterwards, call fc_parts_copy_pipes first. */
#ifndef FC_FORMATS_GUESS_H
#define FC_FORMATS_GUESS_H

#include "formats/field_guess.h"
#include "formats/parts.h"

/* Adds an fc_field_guess for each column, the client's too, in order of first appearance. Free them
 * even after a failure. */
fc_status fc_guess_fields(const fc_parts *parts, fc_buffer *guesses, fc_error *err);

/* The type of the data in files of whole clients. The caller owns *out. */
fc_status fc_guess_client_type(const fc_parts *parts, fc_type **out, fc_error *err);

#endif

/* The type of the clients in a file of TFF's ClientData, from all of their examples. */
#ifndef FC_FORMATS_TFF_GUESS_H
#define FC_FORMATS_TFF_GUESS_H

#include "formats/field_guess.h"
#include "formats/source.h"

/* A sequence of structs, with a field for each feature that holds one kind of list and has a name
 * that a field can have. *out has no type if there is none. */
fc_status fc_tff_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                   fc_error *err);

#endif

/* Guessing the type of JSON Lines from a sample. */
#ifndef FC_DB_IMPORT_GUESS_H
#define FC_DB_IMPORT_GUESS_H

#include "base/buffer.h"

#include <fedcast/type.h>

/* The first line's members, but for `key_name` (which may be NULL), each as what holds its values
 * on all lines: bool, int64, float64 or str, with the shape that they share. Lines that cannot be
 * parsed are passed over, for the reader proper to report. */
fc_status fc_import_guess_json(fc_bytes sample, const char *key_name, fc_type **out, fc_error *err);

#endif

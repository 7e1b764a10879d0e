/* Guessing the type of JSON Lines. */
#ifndef FC_DB_IMPORT_GUESS_H
#define FC_DB_IMPORT_GUESS_H

#include "formats/line_reader.h"

#include <fedcast/type.h>

/* Goes through all the lines, and back to the first. Gives the members of any line, but for
 * `key_name` (which may be NULL), each as what holds its values: bool, int64, float64 or str, with
 * the shape that they share. A line that does not fit is left for the reader proper to report. */
fc_status fc_import_guess_json(fc_line_reader *lines, const char *key_name, fc_type **out,
                               fc_error *err);

#endif

/* The type of a CSV file's rows, guessed from the first of them. */
#ifndef FC_TOOL_SAMPLE_TYPE_H
#define FC_TOOL_SAMPLE_TYPE_H

#include <fedcast/type.h>

/* A struct with a field for each column but `client_column`. A column whose name no job could use
 * is left out, with a note on standard error. The caller owns *out. */
fc_status fc_sample_type_guess(const char *path, const char *client_column, fc_type **out,
                               fc_error *err);

#endif

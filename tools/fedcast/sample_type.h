/* The type of a CSV file's rows, guessed from all of them. */
#ifndef FC_TOOL_SAMPLE_TYPE_H
#define FC_TOOL_SAMPLE_TYPE_H

#include <fedcast/type.h>

/* A struct with a field for each column but `client_column`. A column is left out, with a note on
 * standard error, if no job could use its name, or it has numbers and a cell such as NA.
 * FC_ERR_INPUT names that cell if the starter job would average its column. The caller owns *out.
 */
fc_status fc_sample_type_guess(const char *path, const char *client_column, fc_type **out,
                               fc_error *err);

#endif

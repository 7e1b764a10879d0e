/* The files of a small job that works as it is, for `init`. */
#ifndef FC_TOOL_STARTER_H
#define FC_TOOL_STARTER_H

#include "base/buffer.h"

#include <fedcast/job.h>

#define FC_STARTER_SOURCE "job.c"
#define FC_STARTER_LIBRARY "libjob.so"
#define FC_STARTER_SERVER "server.json"

typedef struct fc_starter_file {
    const char *name;
    char *text;
} fc_starter_file;

/* Adds fc_starter_file items, job.json last, whose texts the caller frees. `row` is the type of a
 * client's rows: a struct of one or more named int64, float64, bool or str scalars. */
void fc_starter_add_files(fc_form form, bool is_native, const fc_type *row, fc_buffer *files);

/* The index of the field of `row` that the job averages. */
size_t fc_starter_averaged_column(const fc_type *row);

#endif

/* The files of a small job that works as it is, for `init`. */
#ifndef FC_TOOL_STARTER_H
#define FC_TOOL_STARTER_H

#include "averaged.h"

#include <fedcast/job.h>

#define FC_STARTER_SOURCE "job.c"
#define FC_STARTER_LIBRARY "libjob.so"
#define FC_STARTER_SERVER "server.json"

typedef enum fc_starter_engine {
    FC_STARTER_SQL,
    FC_STARTER_NATIVE,
    FC_STARTER_PYTHON
} fc_starter_engine;

typedef struct fc_starter_file {
    const char *name;
    char *text;
} fc_starter_file;

/* Adds fc_starter_file items, job.json last, whose texts the caller frees. */
void fc_starter_add_files(fc_form form, fc_starter_engine engine, const fc_type *data_type,
                          const fc_averaged *averaged, fc_buffer *files);

#endif

/* Chooses the files of a user's folder that travel: those that are named, and the modules that they
 * import from that folder. Errors are FC_ERR_INPUT. */
#ifndef FC_ENGINE_PYTHON_SOURCES_H
#define FC_ENGINE_PYTHON_SOURCES_H

#include "engine/engine.h"

/* Starts with `folder` set, and the rest zero. */
typedef struct fc_sources {
    const char *folder;
    fc_buffer files; /* fc_bundle_file */
    void *names;     /* A search tree of the files' names. */
    size_t scanned;  /* The files whose imports have been followed. */
    size_t bytes;
} fc_sources;

fc_status fc_sources_add(fc_sources *sources, const fc_python_spec *python, fc_error *err);
void fc_sources_write_bundle(fc_sources *sources, fc_buffer *out);
void fc_sources_free(fc_sources *sources);

#endif

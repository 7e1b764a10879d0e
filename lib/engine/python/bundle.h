/* The files that travel with a job's Python code (schemas/job.avsc). */
#ifndef FC_ENGINE_PYTHON_BUNDLE_H
#define FC_ENGINE_PYTHON_BUNDLE_H

#include "base/buffer.h"
#include "base/memory.h"

#define FC_MAX_BUNDLE_BYTES (256 * FC_MIB)
#define FC_MAX_BUNDLE_FILES 10000

typedef struct fc_bundle_file {
    char *name; /* Relative, with `/` between folders. */
    fc_buffer content;
} fc_bundle_file;

/* Sorts `files`, so that equal ones give equal bytes. */
void fc_bundle_write(fc_bundle_file *files, size_t count, fc_buffer *out);

/* Whether a file of this name stays within the folder that it is unpacked in. */
bool fc_bundle_admits_name(fc_bytes name);

/* FC_ERR_INPUT unless `bundle` is whole, keeps to the limits and holds `file`. */
fc_status fc_bundle_check(fc_bytes bundle, const char *file, fc_error *err);

/* `bundle` has been checked, and `folder` is new. */
fc_status fc_bundle_unpack(fc_bytes bundle, const char *folder, fc_error *err);

#endif

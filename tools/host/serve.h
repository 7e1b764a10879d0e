/* The child's side of engine/child/protocol.h. */
#ifndef FC_HOST_SERVE_H
#define FC_HOST_SERVE_H

#include "base/pieces.h"
#include "engine/child/protocol.h"

typedef struct host_mapping {
    uint8_t *data;
    size_t size;
} host_mapping;

/* A shared value's file. It is mapped by the first request that needs it, which can report a fault.
 */
typedef struct host_value {
    fc_value_file file;
    int descriptor; /* -1 if it did not arrive. */
    uint8_t *data;
    fc_column *column;
} host_value;

/* The file that an argument lies in. */
typedef struct host_source {
    int descriptor;
    const uint8_t *data;
    size_t value_bytes; /* The file's size if it is a shared value's, and otherwise 0. */
} host_source;

typedef struct host_part {
    fc_computation_spec spec;
    fc_computation *computation;
    bool whole_shard;
    fc_column *arguments[FC_MAX_ARGUMENTS];
    size_t argument_count;
    fc_column *results; /* Those that have not been published yet. */
} host_part;

/* Starts with the first four members set, and lasts as long as the process. */
typedef struct host host;
struct host {
    /* Sets the part's `computation` and `whole_shard` from its `spec`. */
    fc_status (*load)(host *self, host_part *part, bool is_beside_job, fc_error *err);
    /* Optional: drops any other mapping of the shared values' files. */
    void (*unmap_values)(host *self);
    const char *code;   /* The library or module, for `load`. */
    const char *folder; /* Optional: removed if the parent has gone and cannot do that. */

    host_mapping files[FC_HOST_FILE_COUNT];
    fc_host_progress *progress;
    fc_buffer parts; /* host_part *, by number; NULL for those that are not loaded. */
    host_part *part; /* The one that is being served. */
    size_t requests; /* So far. The arguments' columns change only between them. */
    fc_column *ids;
    fc_buffer values; /* host_value */
    host_source sources[FC_MAX_ARGUMENTS];

    /* What has not been published yet. */
    fc_host_piece pending;
    fc_failures failures;
    fc_pieces piece;
};

/* Answers requests until one fails or the parent has gone, and then ends the process. */
_Noreturn void host_run(host *self);

fc_status host_open(host *self, fc_error *err);
fc_status host_load(host *self, const fc_host_request *request, fc_error *err);
fc_status host_serve(host *self, const fc_host_request *request, fc_error *err);

/* values.c. Opening takes the descriptor. */
void host_open_value(host *self, const fc_value_file *file, int descriptor);
void host_close_value(host *self, uint64_t serial);

/* Makes `view` show an open value. */
fc_status host_show_value(host *self, uint64_t serial, fc_column *view, host_source *source,
                          fc_error *err);

#endif

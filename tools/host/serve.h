/* The child's side of engine/child/protocol.h. */
#ifndef FC_HOST_SERVE_H
#define FC_HOST_SERVE_H

#include "engine/child/protocol.h"

typedef struct host_mapping {
    uint8_t *data;
    size_t size;
} host_mapping;

typedef struct host_part {
    fc_computation_spec spec;
    fc_computation *computation;
    bool whole_shard;
    fc_column *arguments[FC_MAX_ARGUMENTS];
    size_t argument_count;
    fc_column *results; /* Those that have not been published yet. */
} host_part;

/* Starts with the first three members set, and lasts as long as the process. */
typedef struct host host;
struct host {
    /* Sets the part's `computation` and `whole_shard` from its `spec`. */
    fc_status (*load)(host *self, host_part *part, bool is_beside_job, fc_error *err);
    const char *code;   /* The library or module, for `load`. */
    const char *folder; /* Optional: removed if the parent has gone and cannot do that. */

    host_mapping files[FC_HOST_FILE_COUNT];
    fc_host_progress *progress;
    fc_buffer parts; /* host_part *, by number; NULL for those that are not loaded. */
    host_part *part; /* The one that is being served. */
    size_t requests; /* So far. The arguments' columns change only between them. */
    fc_column *ids;

    /* What has not been published yet. */
    fc_host_piece pending;
    fc_failures failures;
    fc_buffer piece;
};

/* Answers requests until one fails or the parent has gone, and then ends the process. */
_Noreturn void host_run(host *self);

fc_status host_open(host *self, fc_error *err);
fc_status host_load(host *self, const fc_host_request *request, fc_error *err);
fc_status host_serve(host *self, const fc_host_request *request, fc_error *err);

#endif

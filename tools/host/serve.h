/* The child's side of engine/child/protocol.h. */
#ifndef FC_HOST_SERVE_H
#define FC_HOST_SERVE_H

#include "engine/child/protocol.h"

typedef struct host_mapping {
    uint8_t *data;
    size_t size;
} host_mapping;

/* Starts as {0}, and lasts as long as the process. */
typedef struct host {
    fc_computation_spec spec;
    fc_computation *computation;
    bool whole_shard;

    host_mapping files[FC_HOST_FILE_COUNT];
    fc_host_progress *progress;
    fc_column *arguments[FC_MAX_ARGUMENTS];
    size_t argument_count;

    /* What has not been published yet. */
    fc_host_piece pending;
    fc_column *results;
    fc_failures failures;
    fc_buffer piece;
} host;

/* Opens the computation that the parent has described, from the library or module at `path`. */
fc_status host_open(host *self, const char *path, fc_error *err);

fc_status host_serve(host *self, const fc_host_request *request, fc_error *err);

#endif

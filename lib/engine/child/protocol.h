/* What passes between a hosted computation and its child, which are of one build.
 *
 * The child inherits a socket and some memory files. It loads the computation and sends an
 * fc_host_reply; after that it answers each fc_host_request with another. The files outlive it, so
 * its successor needs nothing sent again, and what it had published survives its crash. */
#ifndef FC_ENGINE_CHILD_PROTOCOL_H
#define FC_ENGINE_CHILD_PROTOCOL_H

#include "engine/engine.h"

#include <stdatomic.h>

#define FC_HOST_PROGRAM "fedcast-host"
#define FC_HOST_GREETING "--serve=" FC_VERSION /* The child's first argument. */

enum {
    FC_HOST_PROGRESS, /* An fc_host_progress; the only file that the child maps to write. */
    FC_HOST_SPEC,     /* Avro: engine, whether from the job's folder, type, symbol, graph. */
    FC_HOST_SEEDS,
    FC_HOST_RESULTS,   /* Pieces, each an fc_host_piece and its bytes. */
    FC_HOST_ARGUMENTS, /* A column image (host_image.h) for each argument. */
    FC_HOST_FILE_COUNT = FC_HOST_ARGUMENTS + FC_MAX_ARGUMENTS
};

/* The child's descriptors. */
#define FC_HOST_SOCKET_FD 3
#define FC_HOST_FILE_FD(file) (4 + (file))

#define FC_HOST_WHOLE_SHARD SIZE_MAX

typedef struct fc_host_progress {
    atomic_size_t running;     /* A call's number, or FC_HOST_WHOLE_SHARD. */
    atomic_size_t published;   /* The bytes of whole pieces, since the request. */
    atomic_bool is_publishing; /* Its memory then holds copies that are no call's. */
    atomic_bool lacked_memory; /* It crashed just after it was refused memory. */
    fc_versions versions;      /* Written once, on loading. */
} fc_host_progress;

typedef struct fc_host_request {
    size_t first, end; /* The calls to make, numbered as the rows in the arguments' files. */
    size_t file_sizes[FC_HOST_FILE_COUNT];
    size_t argument_count;
    uint64_t digests[FC_MAX_ARGUMENTS];
    int64_t round;
    size_t byte_budget;  /* For this request's results; 0 is no limit. */
    size_t memory_bytes; /* As in fc_calls, and so is blames_shortage. */
    bool shared[FC_MAX_ARGUMENTS];
    fc_secret secret;
    bool seeded, has_secret, stop_at_failure, blames_shortage;
    bool careful; /* Makes calls one by one, and publishes each before it starts the next. */
} fc_host_request;

/* The outcome of the next `calls` calls. Its bytes are Avro: for each failure, its position in the
 * piece and its cause with a closing NUL; then the column of the other calls' results. */
typedef struct fc_host_piece {
    size_t calls, failures, size;
    size_t result_bytes; /* Once they are decoded. */
} fc_host_piece;

/* Unless it reports an error, only `status` is sent. */
typedef struct fc_host_reply {
    int32_t status;
    fc_error error;
} fc_host_reply;

/* The declared type of one of `count` arguments. */
static inline const fc_type *fc_host_argument_type(const fc_type *function, size_t index,
                                                   size_t count) {
    const fc_type *parameter = fc_type_parameter(function);
    return count == 1 ? parameter : fc_type_child(parameter, index);
}

#endif

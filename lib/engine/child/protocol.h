/* What passes between a hosted computation and its child, which are of one build.
 *
 * The child inherits a socket and some memory files, and answers each fc_host_request with an
 * fc_host_reply. A request has it load one of a job's parts, or make calls of one that it has
 * loaded. The files outlive it, so its successor needs nothing sent again, and what it had
 * published survives its crash.
 *
 * A large context or state is not copied to those files. The child is sent the descriptor of its
 * own file (values/shared_value.h) once, and is told when to let go of it. Neither has a reply. */
#ifndef FC_ENGINE_CHILD_PROTOCOL_H
#define FC_ENGINE_CHILD_PROTOCOL_H

#include "base/headroom.h"
#include "engine/engine.h"

#include <signal.h>
#include <stdatomic.h>

#define FC_HOST_PROGRAM "fedcast-host"
#define FC_HOST_GREETING "--serve=" FC_VERSION /* The child's first argument. */

enum {
    FC_HOST_PROGRESS, /* An fc_host_progress; the only file that the child maps to write. */
    FC_HOST_SPECS,    /* A description (description.h) of each part, each on a page of its own. */
    FC_HOST_SEEDS,
    FC_HOST_IDS,       /* A column image (values/image.h). */
    FC_HOST_RESULTS,   /* Pieces, each an fc_host_piece and its bytes. */
    FC_HOST_ARGUMENTS, /* A column image for each argument. */
    /* The same for small arguments with a digest, so that other parts' calls leave a context in
       place. */
    FC_HOST_KEPT_ARGUMENTS = FC_HOST_ARGUMENTS + FC_MAX_ARGUMENTS,
    FC_HOST_FILE_COUNT = FC_HOST_KEPT_ARGUMENTS + FC_MAX_ARGUMENTS
};

static inline int fc_host_argument_file(size_t index, uint64_t digest) {
    return (digest ? FC_HOST_KEPT_ARGUMENTS : FC_HOST_ARGUMENTS) + (int)index;
}

/* The child's descriptors. */
#define FC_HOST_SOCKET_FD 3
#define FC_HOST_FILE_FD(file) (4 + (file))

#define FC_HOST_WHOLE_SHARD SIZE_MAX

/* Tells the child that it has printed (prints.h). Without a handler it is ignored. */
#define FC_HOST_PRINT_SIGNAL SIGURG

typedef struct fc_host_slow_call {
    size_t call;
    int64_t duration_us;
} fc_host_slow_call;

typedef struct fc_host_progress {
    atomic_size_t running;     /* A call's number, or FC_HOST_WHOLE_SHARD. */
    atomic_size_t published;   /* The bytes of whole pieces, since the request. */
    atomic_bool is_publishing; /* Its memory then holds copies that are no call's. */
    atomic_bool lacked_memory; /* It crashed just after it was refused memory. */
    fc_versions versions;      /* Of the part that was last loaded. */

    bool is_piped;                                     /* The parent reads what it prints. */
    atomic_bool has_printed;                           /* Since its process began. */
    atomic_uint reads;                                 /* Of that pipe; a futex. */
    fc_host_slow_call slowest[FC_SLOWEST_CLIENTS + 1]; /* Since the request, in no order. */
} fc_host_progress;

typedef enum fc_host_request_kind {
    FC_HOST_WORK,
    FC_HOST_OPEN_VALUE, /* The descriptor comes with it. */
    FC_HOST_CLOSE_VALUE,
} fc_host_request_kind;

typedef struct fc_host_request {
    fc_host_request_kind kind;
    fc_value_file value; /* To open or close. All that follows is for work. */

    size_t part;         /* Its number, which the parent chooses. */
    fc_span description; /* Unless empty, the part is to be loaded from these bytes of the specs. */
    bool is_beside_job;  /* What does not load is then the job's fault, not this worker's. */

    size_t first, end; /* The calls to make, numbered as the rows in the arguments' files. */
    size_t file_sizes[FC_HOST_FILE_COUNT];
    size_t argument_count;
    uint64_t digests[FC_MAX_ARGUMENTS];
    uint64_t serials[FC_MAX_ARGUMENTS]; /* Of those that lie in an open value's file, or 0. */
    int64_t round;
    size_t byte_budget;                      /* For this request's results; 0 is no limit. */
    size_t memory_bytes, server_value_limit; /* As in fc_calls, and so is blames_shortage. */
    bool shared[FC_MAX_ARGUMENTS];
    fc_secret secret;
    bool seeded, has_ids, has_secret, stop_at_failure, blames_shortage, is_timed;
    bool careful; /* Makes calls one by one, and publishes each before it starts the next. */
} fc_host_request;

/* The outcome of the next `calls` calls. Its bytes are Avro: for each failure, its position in the
 * piece and its cause with a closing NUL; then the column of the other calls' results. */
typedef struct fc_host_piece {
    size_t calls, failures, size;
    size_t result_bytes; /* Once they are decoded. */
} fc_host_piece;

/* Whether a result's memory is given back, on both sides, as it is handed over. The next call must
 * then fault its pages in again, which a client's call, unlike a server's, soon does. */
static inline bool fc_host_moves_result(size_t server_value_limit, size_t bytes) {
    return bytes >= (server_value_limit ? FC_SMALL_BYTES : 4 * FC_SMALL_BYTES);
}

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

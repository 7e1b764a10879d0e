/* A child process that serves hosted computations, and the memory files that outlive it. */
#ifndef FC_ENGINE_CHILD_PROCESS_H
#define FC_ENGINE_CHILD_PROCESS_H

#include "engine/budget.h"
#include "engine/child/prints.h"

#include <sys/types.h>

typedef struct fc_child_file {
    int fd;
    uint8_t *data; /* Mapped, unless `size` is 0. */
    size_t size;
} fc_child_file;

/* A computation, as a child is asked to serve it. */
typedef struct fc_child_part {
    const fc_computation_spec *spec;
    fc_engine_policy policy;
    uint64_t id; /* fc_computation_digest(spec) */
} fc_child_part;

/* What a child has of one part. */
typedef struct fc_child_entry {
    uint64_t id;
    fc_span description; /* In the file of specs. */
    bool is_loaded;      /* By the running process. */
    bool has_served;     /* Likewise. */
    fc_versions versions;
    size_t held_bytes; /* What its calls have left in the process's memory. */
} fc_child_entry;

/* For one thread at a time. */
typedef struct fc_child {
    size_t index; /* Among the children that serve the job in this process. */
    fc_child_file files[FC_HOST_FILE_COUNT];
    uint64_t kept[FC_MAX_ARGUMENTS]; /* Names what the files of kept arguments hold, or is 0. */
    fc_host_progress *progress;
    fc_child_entry *entries;
    size_t entry_count, current; /* `current` is the entry that requests are for. */

    size_t
        first_call; /* Of the request under way, if the process is new to the part; or SIZE_MAX. */

    pid_t pid; /* 0 while none runs. */
    int socket;
    fc_prints prints;
    fc_buffer open_values; /* uint64_t: the serials of those that the process has been sent. */
    char program[256];     /* For messages. */
    char *folder;          /* Of the running process; may be NULL. */
    char fate[160];        /* How the last one ended, such as "crashed with SIGSEGV (...)". */
    fc_overrun overrun;    /* If it ended for memory, this stands in for `fate`. */
    bool was_killed;       /* By SIGKILL, which is how the kernel takes memory back. */
    size_t loaded_bytes;   /* Its memory that no call of the current part has taken. */
    fc_child_file results; /* Our own view of that file, which the child only writes to. */
} fc_child;

/* Makes the files, but no process yet. */
fc_status fc_child_new(size_t index, fc_child **out, fc_error *err);
void fc_child_free(fc_child *child); /* Accepts NULL. */

/* Makes a file's mapping at least `size` bytes long. */
fc_status fc_child_reserve(fc_child_file *file, size_t size, fc_error *err);

/* Makes `part` the current one. Unless that is so already, it starts the process and waits until it
 * has loaded the part. Of `calls` it uses only the pulse, the log and the timesheet. */
fc_status fc_child_load(fc_child *child, const fc_child_part *part, const fc_calls *calls,
                        fc_error *err);
void fc_child_kill(fc_child *child); /* If it runs. */

/* Has the running process serve a request, which numbers `calls` from 0. FC_ERR_COMPUTE: it died or
 * overran the time or memory of one of `calls`, as `fate` or `overrun` says. After any failure the
 * process is gone. */
fc_status fc_child_ask(fc_child *child, const fc_host_request *request, const fc_calls *calls,
                       fc_error *err);

/* sending.c. Sends a request, after the files of the values that it names and the process lacks. */
bool fc_child_send(fc_child *child, const fc_host_request *request, const fc_calls *calls);

/* Has the process let go of a value's file, if a request has given it that. It does not wait. */
void fc_child_close_value(fc_child *child, uint64_t serial);

/* The first `size` bytes of the results, until the next call. NULL if there are fewer, or if
 * `overrun` says that there is no room. */
const uint8_t *fc_child_view_results(fc_child *child, size_t size);

/* Gives their memory back. */
void fc_child_drop_results(fc_child *child);

/* The same for the results and for the arguments without a digest, where they are large. */
void fc_child_drop_large_files(fc_child *child);

#endif

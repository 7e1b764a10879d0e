/* The child process of a hosted computation, and the memory files that outlive it. */
#ifndef FC_ENGINE_CHILD_PROCESS_H
#define FC_ENGINE_CHILD_PROCESS_H

#include "engine/budget.h"
#include "engine/child/protocol.h"

#include <sys/types.h>

typedef struct fc_child_file {
    int fd;
    uint8_t *data; /* Mapped, unless `size` is 0. */
    size_t size;
} fc_child_file;

typedef struct fc_child {
    const fc_computation_spec *spec;
    fc_engine_policy policy;
    fc_child_file files[FC_HOST_FILE_COUNT];
    fc_host_progress *progress;
    pid_t pid; /* 0 while none runs. */
    int socket;
    char fate[160];        /* How the last one ended, such as "crashed with SIGSEGV (...)". */
    fc_overrun overrun;    /* If it ended for memory, this stands in for `fate`. */
    bool was_killed;       /* By SIGKILL, which is how the kernel takes memory back. */
    size_t loaded_bytes;   /* Its memory before any call. */
    fc_child_file results; /* Our own view of that file, which the child only writes to. */
} fc_child;

/* Makes the files, but no process yet. Close the child even after a failure. */
fc_status fc_child_open(const fc_computation_spec *spec, const fc_engine_policy *policy,
                        fc_child *child, fc_error *err);
void fc_child_close(fc_child *child);

/* Makes a file's mapping at least `size` bytes long. */
fc_status fc_child_reserve(fc_child_file *file, size_t size, fc_error *err);

/* Starts the process, unless it runs, and waits until it has loaded the computation. */
fc_status fc_child_start(fc_child *child, fc_pulse pulse, fc_error *err);
void fc_child_kill(fc_child *child); /* If it runs. */

/* Has the running process serve a request. FC_ERR_COMPUTE: it died or overran the time or memory of
 * one of `calls`, as `fate` or `overrun` says. After any failure the process is gone. */
fc_status fc_child_ask(fc_child *child, const fc_host_request *request, const fc_calls *calls,
                       fc_error *err);

/* The first `size` bytes of the results, until the next call. NULL if there are fewer, or if
 * `overrun` says that there is no room. */
const uint8_t *fc_child_view_results(fc_child *child, size_t size);

/* Gives their memory back. */
void fc_child_drop_results(fc_child *child);

#endif

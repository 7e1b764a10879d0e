/* What a child prints, on its way to the log.
 *
 * Its standard output and error are one pipe, which the parent reads while it waits for a reply.
 * A child that has printed does not begin a call until the pipe is empty (tools/host/prints.c), so
 * what the pipe holds is from the call that is running. */
#ifndef FC_ENGINE_CHILD_PRINTS_H
#define FC_ENGINE_CHILD_PRINTS_H

#include "engine/child/protocol.h"

#include <sys/types.h>

/* A longer line is cut. */
#define FC_PRINT_LINE_BYTES (8 * FC_KIB)

/* What one child may log at once, and then in each second. A line counts as at least the third. */
#define FC_PRINT_BURST_BYTES (16 * FC_MIB)
#define FC_PRINT_BYTES_PER_SECOND (512 * FC_KIB)
#define FC_PRINT_LEAST_BYTES 128

/* Starts as {0}, and serves one process after another. */
typedef struct fc_prints {
    int pipe; /* Our end, or 0. */
    fc_host_progress *progress;
    fc_buffer chunk;

    size_t call;      /* That the next three are from. */
    fc_buffer line;   /* Not ended yet. */
    size_t cut_bytes; /* Of that line. */
    fc_buffer latest; /* The last of the dropped lines, each with its newline. */

    int64_t debt_bytes, debt_ms; /* What has been logged beyond the rate, as of that time. */
    size_t dropped_lines;        /* Not reported yet. */
} fc_prints;

/* Before a process starts. The caller hands it *output, which is lifted, and closes that. */
fc_status fc_prints_open(fc_prints *prints, fc_host_progress *progress, int *output, fc_error *err);
void fc_prints_follow(fc_prints *prints, pid_t pid); /* Once it has started. */
void fc_prints_free(fc_prints *prints);

/* These three surround a request, and accept prints that were never opened. Lines go to the log of
 * `calls`, which are numbered as the child numbers them. */
void fc_prints_begin(fc_prints *prints, const fc_calls *calls);
/* Gives whether `socket` has become readable within `wait_ms`. */
bool fc_prints_await(fc_prints *prints, const fc_calls *calls, int socket, int wait_ms);
void fc_prints_end(fc_prints *prints, const fc_calls *calls, bool has_died);

#endif

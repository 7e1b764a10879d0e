/* Starting a child's process: its command, environment, descriptors and signals. */
#ifndef FC_ENGINE_CHILD_LAUNCH_H
#define FC_ENGINE_CHILD_LAUNCH_H

#include "engine/child/protocol.h"

#include <sys/types.h>

/* Starts as {0}. It owns its texts. */
typedef struct fc_launch {
    fc_buffer arguments;   /* char *. The first is the program, which is looked for on the PATH. */
    fc_buffer environment; /* char *, each NAME=VALUE. They replace this process's own. */
    char *folder;          /* Optional: made for the child, and to be removed when it has ended. */
    bool has_terminal;     /* It reads our standard input, and gets the terminal's signals. */
    int output;            /* Lifted: where it prints, or 0 for our standard error. */
    const char *advice;    /* Optional and static: what to do if the program cannot be started. */
} fc_launch;

void fc_launch_add_argument(fc_launch *launch, const char *text);
void fc_launch_set(fc_launch *launch, const char *name, const char *value); /* The first counts. */
void fc_launch_free(fc_launch *launch); /* Also removes the folder, unless it has been taken. */

/* Moves a new descriptor above those of a child, so that handing one over overwrites no other. */
int fc_launch_lift(int fd);

/* `files` has FC_HOST_FILE_COUNT lifted descriptors. The caller closes *socket. */
fc_status fc_launch_start(fc_launch *launch, const int *files, pid_t *pid, int *socket,
                          fc_error *err);

#endif

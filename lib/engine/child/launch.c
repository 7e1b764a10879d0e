#include "engine/child/launch.h"

#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIRST_FREE_FD FC_HOST_FILE_FD(FC_HOST_FILE_COUNT)

int fc_launch_lift(int fd) {
    if (fd < 0 || fd >= FIRST_FREE_FD) return fd;
    const int lifted = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FREE_FD);
    close(fd);
    return lifted;
}

void fc_launch_add_argument(fc_launch *launch, const char *text) {
    *FC_PUSH(char *, &launch->arguments) = fc_strdup(text);
}

static void add_unless_set(fc_launch *launch, const char *entry) {
    const size_t name_size = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < FC_ITEM_COUNT(char *, &launch->environment); i++) {
        if (strncmp(FC_ITEMS(char *, &launch->environment)[i], entry, name_size) == 0) return;
    }
    *FC_PUSH(char *, &launch->environment) = fc_strdup(entry);
}

void fc_launch_set(fc_launch *launch, const char *name, const char *value) {
    char *entry = fc_format("%s=%s", name, value);
    add_unless_set(launch, entry);
    free(entry);
}

static void free_texts(fc_buffer *texts) {
    for (size_t i = 0; i < FC_ITEM_COUNT(char *, texts); i++)
        free(FC_ITEMS(char *, texts)[i]);
    fc_buffer_free(texts);
}

void fc_launch_free(fc_launch *launch) {
    free_texts(&launch->arguments);
    free_texts(&launch->environment);
    if (launch->output) close(launch->output);
    if (launch->folder) fc_folder_remove(launch->folder);
    free(launch->folder);
}

static void complete_environment(fc_launch *launch) {
    for (char **entry = environ; entry && *entry; entry++)
        add_unless_set(launch, *entry);
    /* Workers are the parallelism; BLAS threads on top would fight them, and may change sums. */
    add_unless_set(launch, "OPENBLAS_NUM_THREADS=1");
    add_unless_set(launch, "OMP_NUM_THREADS=1");
    /* TensorFlow is talkative, and oneDNN announces itself whatever the level. */
    add_unless_set(launch, "TF_CPP_MIN_LOG_LEVEL=3");
    add_unless_set(launch, "TF_ENABLE_ONEDNN_OPTS=0");
    *FC_PUSH(char *, &launch->environment) = NULL;
}

static void hand_over_descriptors(const fc_launch *launch, const int *files, int socket,
                                  posix_spawn_file_actions_t *actions) {
    if (!launch->has_terminal)
        posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (launch->output) posix_spawn_file_actions_adddup2(actions, launch->output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(actions, socket, FC_HOST_SOCKET_FD);
    for (int i = 0; i < FC_HOST_FILE_COUNT; i++)
        posix_spawn_file_actions_adddup2(actions, files[i], FC_HOST_FILE_FD(i));
    posix_spawn_file_actions_addclosefrom_np(actions, FIRST_FREE_FD);
}

/* A session of its own keeps the terminal's signals away. */
static void reset_signals(const fc_launch *launch, posix_spawnattr_t *attributes) {
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                             (launch->has_terminal ? 0 : POSIX_SPAWN_SETSID));
}

fc_status fc_launch_start(fc_launch *launch, const int *files, pid_t *pid, int *socket,
                          fc_error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot create a socket");
    ends[1] = fc_launch_lift(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    hand_over_descriptors(launch, files, ends[1], &actions);
    reset_signals(launch, &attributes);
    complete_environment(launch);
    *FC_PUSH(char *, &launch->arguments) = NULL;

    char *const *arguments = FC_ITEMS(char *, &launch->arguments);
    pid_t started;
    const int problem = posix_spawnp(&started, arguments[0], &actions, &attributes, arguments,
                                     FC_ITEMS(char *, &launch->environment));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (problem) {
        close(ends[0]);
        return fc_fail(err, FC_ERR_UNEQUIPPED, "cannot start %s: %s%s%s", arguments[0],
                       strerror(problem), launch->advice ? "; " : "",
                       launch->advice ? launch->advice : "");
    }
    *pid = started;
    *socket = ends[0];
    return FC_OK;
}

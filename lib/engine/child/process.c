#include "engine/child/process.h"

#include "engine/child/paths.h"
#include "values/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_MS 20
#define LOAD_TIMEOUT_MS 120000
#define LOAD_ATTEMPTS 2
#define LOW_MEMORY_BYTES (128 * FC_MIB) /* More than a process can fill in one tick. */
#define FIRST_FREE_FD FC_HOST_FILE_FD(FC_HOST_FILE_COUNT)

/* Moves a new descriptor above those of the child, so that handing one over overwrites no other. */
static int lift(int fd) {
    if (fd < 0 || fd >= FIRST_FREE_FD) return fd;
    const int lifted = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FREE_FD);
    close(fd);
    return lifted;
}

fc_status fc_child_reserve(fc_child_file *file, size_t size, fc_error *err) {
    if (size <= file->size) return FC_OK;
    const fc_status status = fc_headroom_check(size - file->size, err);
    if (status != FC_OK) return fc_wrap(err, status, "cannot hand a value to the computation");
    size += size / 2; /* Pages cost nothing until they are used. */
    void *data = MAP_FAILED;
    if (ftruncate(file->fd, (off_t)size) == 0)
        data = file->size ? mremap(file->data, file->size, size, MREMAP_MAYMOVE)
                          : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
    if (data == MAP_FAILED)
        return fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot share %zu bytes of memory", size);
    file->data = data;
    file->size = size;
    return FC_OK;
}

const uint8_t *fc_child_view_results(fc_child *child, size_t size) {
    fc_child_file *view = &child->results;
    if (size <= view->size) return view->data;
    const int fd = child->files[FC_HOST_RESULTS].fd;
    struct stat about;
    if (fstat(fd, &about) != 0 || size > (size_t)about.st_size) return NULL;
    void *data = view->size ? mremap(view->data, view->size, size, MREMAP_MAYMOVE)
                            : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED) {
        child->overrun = FC_SHORT_OF_MEMORY;
        return NULL;
    }
    view->size = size;
    return view->data = data;
}

void fc_child_drop_results(fc_child *child) {
    if (child->results.size) munmap(child->results.data, child->results.size);
    child->results = (fc_child_file){0};
    const int fd = child->files[FC_HOST_RESULTS].fd;
    struct stat about;
    if (fstat(fd, &about) == 0)
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, about.st_size);
}

static fc_status write_spec(fc_child *child, fc_error *err) {
    const fc_computation_spec *spec = child->spec;
    fc_buffer bytes = {0};
    fc_wire_put_long(&bytes, spec->engine);
    fc_wire_put_long(&bytes, spec->library_path != NULL);
    fc_wire_put_bytes(&bytes, fc_bytes_of(fc_type_compact(spec->type)));
    fc_wire_put_bytes(&bytes, fc_bytes_of(spec->symbol ? spec->symbol : ""));
    fc_wire_put_bytes(&bytes, fc_buffer_bytes(&spec->graph));
    const fc_status status = fc_child_reserve(&child->files[FC_HOST_SPEC], bytes.size, err);
    if (status == FC_OK) memcpy(child->files[FC_HOST_SPEC].data, bytes.data, bytes.size);
    fc_buffer_free(&bytes);
    return status;
}

fc_status fc_child_open(const fc_computation_spec *spec, const fc_engine_policy *policy,
                        fc_child *child, fc_error *err) {
    *child = (fc_child){.spec = spec, .policy = *policy};
    for (size_t i = 0; i < FC_HOST_FILE_COUNT; i++) {
        const int fd = lift(memfd_create("fedcast", MFD_CLOEXEC | MFD_ALLOW_SEALING));
        if (fd >= 0) child->files[i].fd = fd;
        /* If the child could shrink a file, our next use of its mapping would be a SIGBUS. */
        if (fd < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0)
            return fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot create shared memory");
    }
    fc_child_file *progress = &child->files[FC_HOST_PROGRESS];
    const fc_status status = fc_child_reserve(progress, sizeof *child->progress, err);
    if (status != FC_OK) return status;
    child->progress = (fc_host_progress *)progress->data;
    return write_spec(child, err);
}

void fc_child_close(fc_child *child) {
    fc_child_kill(child);
    if (child->results.size) munmap(child->results.data, child->results.size);
    for (size_t i = 0; i < FC_HOST_FILE_COUNT; i++) {
        if (child->files[i].size) munmap(child->files[i].data, child->files[i].size);
        if (child->files[i].fd) close(child->files[i].fd);
    }
}

static void describe_end(int status, char *fate, size_t size) {
    const char *name = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : NULL;
    if (WIFEXITED(status))
        snprintf(fate, size, "exited with status %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGKILL)
        snprintf(fate, size, "was ended by SIGKILL, perhaps for lack of memory");
    else if (name)
        snprintf(fate, size, "crashed with SIG%s (%s)", name, sigdescr_np(WTERMSIG(status)));
    else
        snprintf(fate, size, "crashed with signal %d", WTERMSIG(status));
}

/* Gives whether the process has ended, and if so notes how. */
static bool reap(fc_child *child, int options) {
    int status = 0;
    pid_t ended;
    do
        ended = waitpid(child->pid, &status, options);
    while (ended < 0 && errno == EINTR);
    if (ended == 0) return false;
    child->was_killed = ended > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    if (ended > 0)
        describe_end(status, child->fate, sizeof child->fate);
    else /* This program ignores SIGCHLD, or waits for any child. */
        snprintf(child->fate, sizeof child->fate, "ended its process");
    child->overrun = atomic_exchange(&child->progress->lacked_memory, false) ? FC_SHORT_OF_MEMORY
                                                                             : FC_NO_OVERRUN;
    close(child->socket);
    child->pid = 0;
    return true;
}

void fc_child_kill(fc_child *child) {
    if (!child->pid || reap(child, WNOHANG)) return;
    kill(-child->pid, SIGKILL); /* With whatever it started. */
    reap(child, 0);
}

/* Workers are the parallelism; BLAS threads on top would fight them, and may change sums. */
static void list_environment(fc_buffer *list) {
    for (char **entry = environ; entry && *entry; entry++)
        *FC_PUSH(const char *, list) = *entry;
    if (!getenv("OPENBLAS_NUM_THREADS")) *FC_PUSH(const char *, list) = "OPENBLAS_NUM_THREADS=1";
    if (!getenv("OMP_NUM_THREADS")) *FC_PUSH(const char *, list) = "OMP_NUM_THREADS=1";
    /* TensorFlow is talkative, and oneDNN announces itself whatever the level. */
    if (!getenv("TF_CPP_MIN_LOG_LEVEL")) *FC_PUSH(const char *, list) = "TF_CPP_MIN_LOG_LEVEL=3";
    if (!getenv("TF_ENABLE_ONEDNN_OPTS")) *FC_PUSH(const char *, list) = "TF_ENABLE_ONEDNN_OPTS=0";
    *FC_PUSH(const char *, list) = NULL;
}

static void hand_over_descriptors(const fc_child *child, int socket,
                                  posix_spawn_file_actions_t *actions) {
    posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(actions, socket, FC_HOST_SOCKET_FD);
    for (int i = 0; i < FC_HOST_FILE_COUNT; i++)
        posix_spawn_file_actions_adddup2(actions, child->files[i].fd, FC_HOST_FILE_FD(i));
    posix_spawn_file_actions_addclosefrom_np(actions, FIRST_FREE_FD);
}

/* A session of its own keeps the terminal's signals away. */
static void detach_signals(posix_spawnattr_t *attributes) {
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

static fc_status spawn(fc_child *child, char *program, char *code, fc_error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot create a socket");
    ends[1] = lift(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    fc_buffer environment = {0};
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    hand_over_descriptors(child, ends[1], &actions);
    detach_signals(&attributes);
    list_environment(&environment);

    char *const arguments[] = {program, FC_HOST_GREETING, code, NULL};
    pid_t pid;
    const int problem = posix_spawn(&pid, program, &actions, &attributes, arguments,
                                    FC_ITEMS(char *, &environment));
    fc_buffer_free(&environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (problem) {
        close(ends[0]);
        errno = problem;
        return fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot start %s", program);
    }
    child->pid = pid;
    child->socket = ends[0];
    return FC_OK;
}

static fc_status read_reply(fc_child *child, fc_error *err) {
    fc_host_reply reply;
    const ssize_t size = recv(child->socket, &reply, sizeof reply, MSG_DONTWAIT);
    if (size == sizeof reply.status && reply.status == FC_OK) return FC_OK;
    fc_child_kill(child);
    if (size != sizeof reply) return FC_ERR_COMPUTE;
    const bool known = reply.status == FC_ERR_INPUT || reply.status == FC_ERR_EXHAUSTED;
    return fc_fail(err, known ? reply.status : FC_ERR_UNEQUIPPED, "%.*s",
                   (int)sizeof reply.error.message, reply.error.message);
}

/* Users' code allocates as it likes, so its process is watched, and ended before the kernel would
 * choose a victim of its own. */
static fc_overrun check_memory(const fc_child *child, const fc_calls *calls) {
    const size_t now = fc_private_bytes(child->pid);
    const size_t taken = now - FC_MIN(now, child->loaded_bytes);
    if (calls->memory_bytes && taken > calls->memory_bytes &&
        !atomic_load(&child->progress->is_publishing))
        return FC_OVER_MEMORY_BOUND;
    const bool is_short = taken > LOW_MEMORY_BYTES && fc_headroom_of_machine() < LOW_MEMORY_BYTES;
    return is_short ? FC_SHORT_OF_MEMORY : FC_NO_OVERRUN;
}

/* Time is counted in ticks that we saw go by, so that a pause of the whole machine or container is
 * held against no call. */
static fc_status await_reply(fc_child *child, const fc_calls *calls, const char *timeout_name,
                             fc_error *err) {
    size_t watched = atomic_load(&child->progress->running);
    int64_t waited_ms = 0;
    for (;;) {
        if (!fc_pulse_beat(calls->pulse)) {
            fc_child_kill(child);
            return fc_fail(err, FC_ERR_STOPPED, "the computation was stopped");
        }
        const int64_t before_ms = fc_monotonic_ms();
        struct pollfd socket = {.fd = child->socket, .events = POLLIN};
        if (poll(&socket, 1, TICK_MS) > 0) return read_reply(child, err);
        /* A process that it forked may be holding the socket open. */
        if (reap(child, WNOHANG)) return FC_ERR_COMPUTE;

        const size_t running = atomic_load(&child->progress->running);
        const int64_t tick_ms = fc_monotonic_ms() - before_ms;
        waited_ms = running == watched ? waited_ms + FC_MIN(tick_ms, 10 * (int64_t)TICK_MS) : 0;
        watched = running;
        const fc_overrun overrun = check_memory(child, calls);
        if (overrun) {
            fc_child_kill(child);
            child->overrun = overrun;
            return FC_ERR_COMPUTE;
        }
        if (calls->timeout_ms && waited_ms > calls->timeout_ms) {
            fc_child_kill(child);
            child->was_killed = false;
            snprintf(child->fate, sizeof child->fate, "timed out after %" PRId64 " ms (%s)",
                     calls->timeout_ms, timeout_name);
            return FC_ERR_COMPUTE;
        }
    }
}

fc_status fc_child_start(fc_child *child, fc_pulse pulse, fc_error *err) {
    if (child->pid) return FC_OK;
    char *program = NULL, *code = NULL;
    /* Checked for every process, since the library may have been replaced during the run. */
    fc_status status = fc_hosted_find_code(child->spec, &child->policy, &code, err);
    if (status != FC_OK) goto done;
    status = fc_hosted_find_program(&program, err);
    if (status != FC_OK) goto done;
    const fc_calls loading = {.timeout_ms = LOAD_TIMEOUT_MS, .pulse = pulse};
    for (int attempt = 0; attempt < LOAD_ATTEMPTS; attempt++) {
        status = spawn(child, program, code, err);
        if (status == FC_OK) status = await_reply(child, &loading, "the limit on loading", err);
        if (status == FC_OK) child->loaded_bytes = fc_private_bytes(child->pid);
        if (status != FC_ERR_COMPUTE) goto done;
    }
    /* What fails beside the job is the job's fault; another worker may load what this one cannot.
     */
    status = fc_fail(err, child->spec->library_path ? FC_ERR_INPUT : FC_ERR_UNEQUIPPED,
                     "%s %s while loading %s", program, child->fate, code);
done:
    free(code);
    free(program);
    return status;
}

fc_status fc_child_ask(fc_child *child, const fc_host_request *request, const fc_calls *calls,
                       fc_error *err) {
    atomic_store(&child->progress->running, request->first);
    atomic_store(&child->progress->published, 0);
    child->overrun = FC_NO_OVERRUN;
    if (send(child->socket, request, sizeof *request, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) {
        fc_child_kill(child);
        return FC_ERR_COMPUTE;
    }
    return await_reply(child, calls, fc_calls_timeout_flag(calls), err);
}

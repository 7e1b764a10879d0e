#include "engine/child/process.h"

#include "base/file.h"
#include "engine/child/description.h"
#include "engine/child/paths.h"
#include "engine/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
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

static void drop_content(int fd) {
    struct stat about;
    if (fstat(fd, &about) == 0)
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, about.st_size);
}

void fc_child_drop_results(fc_child *child) {
    if (child->results.size) munmap(child->results.data, child->results.size);
    child->results = (fc_child_file){0};
    drop_content(child->files[FC_HOST_RESULTS].fd);
}

void fc_child_drop_large_files(fc_child *child) {
    if (child->results.size >= FC_SMALL_BYTES) fc_child_drop_results(child);
    for (size_t i = 0; i < FC_MAX_ARGUMENTS; i++) {
        const fc_child_file *file = &child->files[fc_host_argument_file(i, 0)];
        if (file->size >= FC_SMALL_BYTES) drop_content(file->fd);
    }
}

static fc_status make_files(fc_child *child, fc_error *err) {
    for (size_t i = 0; i < FC_HOST_FILE_COUNT; i++) {
        const int fd = fc_launch_lift(memfd_create("fedcast", MFD_CLOEXEC | MFD_ALLOW_SEALING));
        if (fd >= 0) child->files[i].fd = fd;
        /* If the child could shrink a file, our next use of its mapping would be a SIGBUS. */
        if (fd < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0)
            return fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot create shared memory");
    }
    fc_child_file *progress = &child->files[FC_HOST_PROGRESS];
    const fc_status status = fc_child_reserve(progress, sizeof *child->progress, err);
    child->progress = (fc_host_progress *)progress->data;
    return status;
}

fc_status fc_child_new(size_t index, fc_child **out, fc_error *err) {
    fc_child *child = fc_alloc(1, sizeof *child);
    child->index = index;
    const fc_status status = make_files(child, err);
    *out = status == FC_OK ? child : NULL;
    if (status != FC_OK) fc_child_free(child);
    return status;
}

void fc_child_free(fc_child *child) {
    if (!child) return;
    fc_child_kill(child);
    if (child->results.size) munmap(child->results.data, child->results.size);
    for (size_t i = 0; i < FC_HOST_FILE_COUNT; i++) {
        if (child->files[i].size) munmap(child->files[i].data, child->files[i].size);
        if (child->files[i].fd) close(child->files[i].fd);
    }
    fc_prints_free(&child->prints);
    fc_buffer_free(&child->open_values);
    free(child->entries);
    free(child);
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

static void forget_process(fc_child *child) {
    close(child->socket);
    child->pid = 0;
    child->open_values.size = 0;
    for (size_t i = 0; i < child->entry_count; i++) {
        child->entries[i].is_loaded = child->entries[i].has_served = false;
        child->entries[i].held_bytes = 0;
    }
    if (child->folder) fc_folder_remove(child->folder);
    free(child->folder);
    child->folder = NULL;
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
    forget_process(child);
    return true;
}

void fc_child_kill(fc_child *child) {
    if (!child->pid || reap(child, WNOHANG)) return;
    /* With whatever it started, unless it has the terminal and so no group of its own. */
    if (kill(-child->pid, SIGKILL) != 0) kill(child->pid, SIGKILL);
    reap(child, 0);
}

static fc_status prepare_host_launch(const char *code, fc_launch *launch, fc_error *err) {
    char *program;
    const fc_status status = fc_hosted_find_program(&program, err);
    if (status != FC_OK) return status;
    fc_launch_add_argument(launch, program);
    fc_launch_add_argument(launch, FC_HOST_GREETING);
    fc_launch_add_argument(launch, code);
    free(program);
    return FC_OK;
}

static fc_status spawn(fc_child *child, const fc_child_part *part, const char *code,
                       fc_error *err) {
    const fc_engine *engine = fc_engine_of(part->spec);
    fc_launch launch = {0};
    char index[24];
    snprintf(index, sizeof index, "%zu", child->index);
    fc_launch_set(&launch, "FEDCAST_CHILD_INDEX", index);
    fc_status status = engine->prepare_launch
                           ? engine->prepare_launch(part->spec, &part->policy, code, &launch, err)
                           : prepare_host_launch(code, &launch, err);
    if (status == FC_OK && part->policy.log.write && !launch.has_terminal)
        status = fc_prints_open(&child->prints, child->progress, &launch.output, err);
    if (status != FC_OK) goto done;
    int files[FC_HOST_FILE_COUNT];
    for (size_t i = 0; i < FC_HOST_FILE_COUNT; i++)
        files[i] = child->files[i].fd;
    status = fc_launch_start(&launch, files, &child->pid, &child->socket, err);
    if (status != FC_OK) goto done;
    fc_prints_follow(&child->prints, child->pid);
    snprintf(child->program, sizeof child->program, "%s", *FC_ITEMS(char *, &launch.arguments));
    child->folder = launch.folder;
    launch.folder = NULL;
done:
    fc_launch_free(&launch);
    return status;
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

static void note_time(const fc_child *child, const fc_calls *calls, size_t call,
                      int64_t duration_us) {
    fc_calls_note_time(calls, call, duration_us, call == child->first_call);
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
        if (fc_prints_await(&child->prints, calls, child->socket, TICK_MS))
            return read_reply(child, err);
        /* A process that it forked may be holding the socket open. */
        if (reap(child, WNOHANG)) return FC_ERR_COMPUTE;

        const size_t running = atomic_load(&child->progress->running);
        const int64_t tick_ms = fc_monotonic_ms() - before_ms;
        waited_ms = running == watched ? waited_ms + FC_MIN(tick_ms, 10 * (int64_t)TICK_MS) : 0;
        watched = running;
        note_time(child, calls, running, 1000 * waited_ms); /* It may never end. */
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

static fc_status add_entry(fc_child *child, const fc_child_part *part, fc_error *err) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const fc_span last =
        child->entry_count ? child->entries[child->entry_count - 1].description : (fc_span){0};
    const fc_bytes graph = fc_description_graph(part->spec);
    fc_buffer head = {0};
    fc_description_write_head(part->spec, &head);
    const fc_span place = {(last.first + last.count + page - 1) / page * page,
                           head.size + graph.size};
    fc_child_file *file = &child->files[FC_HOST_SPECS];
    const fc_status status = fc_child_reserve(file, place.first + place.count, err);
    if (status == FC_OK) {
        memcpy(mempcpy(file->data + place.first, head.data, head.size), graph.data, graph.size);
        child->entries = fc_realloc(child->entries, child->entry_count + 1, sizeof *child->entries);
        child->entries[child->entry_count++] =
            (fc_child_entry){.id = part->id, .description = place};
    }
    fc_buffer_free(&head);
    return status;
}

/* A call is held to account only for what its own part has taken. */
static void switch_to(fc_child *child, size_t entry) {
    if (child->pid && entry != child->current) {
        const size_t now = fc_private_bytes(child->pid);
        child->entries[child->current].held_bytes = now - FC_MIN(now, child->loaded_bytes);
        child->loaded_bytes = now - FC_MIN(now, child->entries[entry].held_bytes);
    }
    child->current = entry;
}

static fc_status send_and_await(fc_child *child, const fc_host_request *request,
                                const fc_calls *calls, const char *timeout_name, fc_error *err) {
    fc_status status = FC_ERR_COMPUTE;
    fc_prints_begin(&child->prints, calls);
    if (fc_child_send(child, request, calls))
        status = await_reply(child, calls, timeout_name, err);
    else
        fc_child_kill(child);
    fc_prints_end(&child->prints, calls, !child->pid);
    return status;
}

static bool is_beside_job(const fc_computation_spec *spec) {
    return spec->library_path || spec->python.folder;
}

static fc_status ask_to_load(fc_child *child, const fc_child_part *part, const fc_calls *calls,
                             fc_error *err) {
    fc_child_entry *entry = &child->entries[child->current];
    fc_host_request request;
    memset(&request, 0, sizeof request); /* Its padding is sent too. */
    request.part = child->current;
    request.description = entry->description;
    request.is_beside_job = is_beside_job(part->spec);
    /* A person may be stepping through it. */
    const fc_calls loading = {.timeout_ms = part->policy.in_process ? 0 : LOAD_TIMEOUT_MS,
                              .pulse = calls->pulse,
                              .log = calls->log};
    fc_timesheet_enter(calls->timesheet, FC_ACTIVITY_LOADING);
    const fc_status status = send_and_await(child, &request, &loading, "the limit on loading", err);
    fc_timesheet_leave(calls->timesheet, FC_ACTIVITY_LOADING);
    if (status != FC_OK) return status;
    entry->is_loaded = true;
    entry->versions = child->progress->versions;
    entry->versions.text[sizeof entry->versions.text - 1] = '\0';
    child->loaded_bytes = fc_private_bytes(child->pid);
    return FC_OK;
}

fc_status fc_child_load(fc_child *child, const fc_child_part *part, const fc_calls *calls,
                        fc_error *err) {
    size_t entry = 0;
    while (entry < child->entry_count && child->entries[entry].id != part->id)
        entry++;
    fc_status status = entry < child->entry_count ? FC_OK : add_entry(child, part, err);
    if (status != FC_OK) return status;
    switch_to(child, entry);
    if (child->entries[entry].is_loaded) return FC_OK;

    char *code = NULL;
    /* Checked each time, since the library may have been replaced during the run. */
    status = fc_hosted_find_code(part->spec, &part->policy, &code, err);
    if (status != FC_OK) goto done;
    for (int attempt = 0; attempt < LOAD_ATTEMPTS; attempt++) {
        status = child->pid ? FC_OK : spawn(child, part, code, err);
        if (status == FC_OK) status = ask_to_load(child, part, calls, err);
        if (status != FC_ERR_COMPUTE) goto done;
    }
    /* What fails beside the job is the job's fault; another worker may load what this one cannot.
     */
    status = fc_fail(err, is_beside_job(part->spec) ? FC_ERR_INPUT : FC_ERR_UNEQUIPPED,
                     "%s %s while loading %s", child->program, child->fate,
                     part->spec->python.file ? part->spec->python.file : code);
done:
    free(code);
    return status;
}

fc_status fc_child_ask(fc_child *child, const fc_host_request *request, const fc_calls *calls,
                       fc_error *err) {
    atomic_store(&child->progress->running, request->first);
    atomic_store(&child->progress->published, 0);
    child->overrun = FC_NO_OVERRUN;
    child->first_call = child->entries[child->current].has_served ? SIZE_MAX : request->first;
    child->entries[child->current].has_served = true;
    fc_host_slow_call *slowest = child->progress->slowest;
    memset(slowest, 0, sizeof child->progress->slowest);
    const fc_status status =
        send_and_await(child, request, calls, fc_calls_timeout_flag(calls), err);
    for (size_t i = 0; i < FC_COUNT_OF(child->progress->slowest); i++)
        note_time(child, calls, slowest[i].call, slowest[i].duration_us);
    return status;
}

#include "queue/embedded/folder.h"

#include "base/clock.h"
#include "base/file.h"
#include "queue/embedded/kept.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define TEMPORARY_PREFIX "fedcast-queue-"
#define SIGNALS_FILE "signals"

enum { LOCK_TIMEOUT_MS = 30000, LOCK_RETRY_MS = 20, FILE_MODE = 0660, FOLDER_MODE = 0770 };

void fc_signal_raise(fc_signal *signal) {
    atomic_fetch_add(signal, 1);
    syscall(SYS_futex, signal, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void fc_signal_wait(fc_signal *signal, uint32_t seen, int64_t wait_ms) {
    const struct timespec wait = {.tv_nsec = FC_MIN(wait_ms, FC_SIGNAL_MAX_WAIT_MS) * 1000000};
    syscall(SYS_futex, signal, FUTEX_WAIT, seen, &wait, NULL, 0);
}

static bool is_shared(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && (about.st_mode & S_ISGID) && (about.st_mode & S_IWGRP);
}

/* In a shared folder, one member's umask must not shut the others out. */
static bool make_folder(int at, const char *path, bool shares) {
    if (mkdirat(at, path, FOLDER_MODE) != 0) return errno == EEXIST;
    return !shares || fchmodat(at, path, S_ISGID | FOLDER_MODE, 0) == 0;
}

bool fc_queue_subfolder_make(const fc_queue_folder *folder, const char *path) {
    return make_folder(folder->root, path, folder->is_shared);
}

int fc_queue_file_open(const fc_queue_folder *folder, const char *path, int flags) {
    flags |= O_CLOEXEC;
    if (!folder->is_shared) return openat(folder->root, path, flags | O_CREAT, FILE_MODE);
    const int file = openat(folder->root, path, flags | O_CREAT | O_EXCL, FILE_MODE);
    if (file < 0) return errno == EEXIST ? openat(folder->root, path, flags) : -1;
    fchmod(file, FILE_MODE);
    return file;
}

/* Makes `path` and the folders above it that are missing, and puts their names on the disk. */
static fc_status make_path(const char *path, fc_error *err) {
    if (access(path, F_OK) == 0) return FC_OK;
    char *copy = fc_strdup(path);
    const char *parent = dirname(copy);
    fc_status status = strcmp(parent, path) == 0 ? FC_OK : make_path(parent, err);
    if (status == FC_OK)
        status = make_folder(AT_FDCWD, path, is_shared(parent))
                     ? fc_folder_sync(parent, err)
                     : fc_fail_errno(err, FC_ERR_SYSTEM, "cannot make the folder %s", path);
    free(copy);
    return status;
}

fc_status fc_claims_open(const fc_queue_folder *folder, int *claims, fc_error *err) {
    *claims = fc_queue_file_open(folder, SIGNALS_FILE, O_RDWR);
    if (*claims >= 0) return FC_OK;
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s/" SIGNALS_FILE, folder->path);
}

bool fc_claim_take(int claims, int64_t number) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = number, .l_len = 1};
    return fcntl(claims, F_OFD_SETLK, &lock) == 0;
}

void fc_claims_drop(int claims, int64_t first, int64_t count) {
    struct flock lock = {.l_type = F_UNLCK, .l_start = first, .l_len = count};
    fcntl(claims, F_OFD_SETLK, &lock);
}

bool fc_claims_held_elsewhere(int claims, int64_t first, int64_t count) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = first, .l_len = count};
    return fcntl(claims, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* The kernel's own waiting for a lock has no timeout, hence the signal. */
fc_status fc_queue_folder_lock(fc_queue_folder *folder, fc_error *err) {
    const int64_t deadline_ms = fc_monotonic_ms() + LOCK_TIMEOUT_MS;
    do {
        const uint32_t seen = folder->signals->unlocked;
        if (fc_claim_take(folder->locks, 0)) return FC_OK;
        if (errno != EAGAIN && errno != EACCES)
            return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot lock the queue in %s", folder->path);
        fc_signal_wait(&folder->signals->unlocked, seen, LOCK_RETRY_MS);
    } while (fc_monotonic_ms() < deadline_ms);
    return fc_fail(err, FC_ERR_UNAVAILABLE,
                   "another process has kept the queue in %s locked for %d s; is it paused?",
                   folder->path, LOCK_TIMEOUT_MS / 1000);
}

void fc_queue_folder_unlock(fc_queue_folder *folder) {
    fc_claims_drop(folder->locks, 0, 1);
    fc_signal_raise(&folder->signals->unlocked);
}

static int open_folder(const char *path) {
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* A temporary queue's folder is locked before it gets its signals and until it is gone, so one
 * with signals and no lock belonged to a process that was killed. */
static void remove_if_abandoned(const char *path) {
    const int root = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (root < 0) return;
    struct stat about;
    if (fstat(root, &about) == 0 && about.st_uid == geteuid() &&
        faccessat(root, SIGNALS_FILE, F_OK, 0) == 0 && flock(root, LOCK_EX | LOCK_NB) == 0)
        fc_folder_remove(path);
    close(root);
}

static void sweep_temporaries(const char *parent) {
    DIR *listing = opendir(parent);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) != 0) continue;
        char *path = fc_format("%s/%s", parent, entry->d_name);
        remove_if_abandoned(path);
        free(path);
    }
    closedir(listing);
}

static fc_status check_local(const char *path, fc_error *err) {
    static const uint32_t shared[] = {
        NFS_SUPER_MAGIC,  SMB_SUPER_MAGIC,         CIFS_SUPER_MAGIC,      SMB2_SUPER_MAGIC,
        CEPH_SUPER_MAGIC, AFS_SUPER_MAGIC,         AFS_FS_MAGIC,          CODA_SUPER_MAGIC,
        V9FS_MAGIC,       0x0BD00BD0 /* Lustre */, 0x47504653 /* GPFS */,
    };
    struct statfs about;
    if (statfs(path, &about) != 0) return fc_fail_errno(err, FC_ERR_SYSTEM, "%s", path);
    for (size_t i = 0; i < FC_COUNT_OF(shared); i++) {
        if ((uint32_t)about.f_type == shared[i])
            return fc_fail(err, FC_ERR_INPUT,
                           "%s is on a network file system; the embedded queue needs a local "
                           "disk, and several hosts need Kafka",
                           path);
    }
    return FC_OK;
}

static fc_status open_temporary(const char *parent, fc_queue_folder *folder, fc_error *err) {
    sweep_temporaries(parent);
    fc_kept_folders_sweep(parent);
    folder->path = fc_format("%s/" TEMPORARY_PREFIX "XXXXXX", parent);
    folder->temporary = mkdtemp(folder->path) != NULL;
    if (folder->temporary) folder->root = open_folder(folder->path);
    if (folder->root >= 0 && flock(folder->root, LOCK_EX) == 0) return FC_OK;
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot make a temporary queue in %s", parent);
}

static fc_status open_named(const char *parent, const char *name_space, fc_queue_folder *folder,
                            fc_error *err) {
    folder->path = fc_format("%s/%s", parent, name_space);
    const fc_status status =
        folder->read_only || folder->must_exist ? FC_OK : make_path(folder->path, err);
    if (status != FC_OK) return status;
    folder->is_shared = is_shared(folder->path);
    folder->root = open_folder(folder->path);
    if (folder->root >= 0 || (folder->read_only && errno == ENOENT)) return FC_OK;
    return fc_fail_errno(err, errno == ENOTDIR ? FC_ERR_INPUT : FC_ERR_SYSTEM,
                         "cannot open the queue folder %s", folder->path);
}

static fc_status prepare_parent(const char *path, bool read_only, fc_error *err) {
    struct stat about;
    if (stat(path, &about) == 0) {
        if (S_ISDIR(about.st_mode)) return FC_OK;
        return fc_fail(err, FC_ERR_INPUT, "%s is a file, but a queue needs a folder", path);
    }
    if (errno != ENOENT || !*path)
        return fc_fail_errno(err, FC_ERR_INPUT, "cannot open the queue folder \"%s\"", path);
    if (read_only) return fc_fail(err, FC_ERR_INPUT, "the queue folder %s does not exist", path);
    return make_path(path, err);
}

/* Where there are no signals to read yet, a reader gets some that are never raised, and so polls.
 */
static void *map_signals_to_read(const fc_queue_folder *folder) {
    const int file = openat(folder->root, SIGNALS_FILE, O_RDONLY | O_CLOEXEC);
    struct stat about;
    const bool whole =
        file >= 0 && fstat(file, &about) == 0 && (size_t)about.st_size >= sizeof(fc_signals);
    void *memory = mmap(NULL, sizeof(fc_signals), PROT_READ,
                        MAP_SHARED | (whole ? 0 : MAP_ANONYMOUS), whole ? file : -1, 0);
    if (file >= 0) close(file);
    return memory;
}

static fc_status map_signals(fc_queue_folder *folder, fc_error *err) {
    void *memory = MAP_FAILED;
    if (folder->read_only) {
        memory = map_signals_to_read(folder);
    } else {
        fc_status status = fc_claims_open(folder, &folder->locks, err);
        if (status != FC_OK) return status;
        /* Touching a hole of a mapped file on a full disk would end the process. */
        errno = posix_fallocate(folder->locks, 0, sizeof(fc_signals));
        if (errno == 0)
            memory = mmap(NULL, sizeof(fc_signals), PROT_READ | PROT_WRITE, MAP_SHARED,
                          folder->locks, 0);
    }
    if (memory == MAP_FAILED)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot map %s/" SIGNALS_FILE, folder->path);
    folder->signals = memory;
    return FC_OK;
}

static fc_status prepare_named(const fc_queue_options *options, fc_queue_folder *folder,
                               fc_error *err) {
    char *here = options->folder[0] == '/' ? NULL : getcwd(NULL, 0);
    folder->named_path = fc_format("%s%s%s/%s", here ? here : "", here ? "/" : "", options->folder,
                                   options->name_space);
    free(here);
    if (!options->must_exist) return prepare_parent(options->folder, options->read_only, err);
    char *index_path = fc_format("%s/" FC_INDEX_FILE, folder->named_path);
    const fc_status status =
        access(index_path, F_OK) == 0
            ? FC_OK
            : fc_fail_errno(err, FC_ERR_GONE, "the queue is gone: %s", index_path);
    free(index_path);
    return status;
}

static bool leads_to(const char *path, int file) {
    struct stat named, held;
    if (stat(path, &named) != 0) return errno != ENOENT && errno != ENOTDIR;
    return fstat(file, &held) != 0 || (named.st_ino == held.st_ino && named.st_dev == held.st_dev);
}

bool fc_queue_folder_is_in_place(fc_queue_folder *folder) {
    if (folder->temporary) return true;
    if (folder->index < 0) {
        /* Closing any other kind of descriptor would drop SQLite's locks on the file. */
        const int found = open(folder->index_path, O_PATH | O_CLOEXEC);
        if (found >= 0 && !atomic_compare_exchange_strong(&folder->index, &(int){-1}, found))
            close(found);
    }
    return (folder->index < 0 || leads_to(folder->index_path, folder->index)) &&
           (folder->root < 0 || leads_to(folder->named_path, folder->root));
}

fc_status fc_queue_folder_open(const fc_queue_options *options, fc_queue_folder *folder,
                               fc_error *err) {
    *folder = (fc_queue_folder){.name_space = fc_strdup(options->name_space),
                                .read_only = options->read_only,
                                .must_exist = options->must_exist,
                                .root = -1,
                                .locks = -1,
                                .index = -1};
    const char *given = options->folder ? options->folder : fc_temp_root();
    fc_status status = options->folder ? prepare_named(options, folder, err) : FC_OK;
    if (status != FC_OK) return status;
    char *parent = realpath(given, NULL);
    if (!parent) return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot keep a queue in %s", given);

    status = check_local(parent, err);
    if (status == FC_OK)
        status = options->folder ? open_named(parent, options->name_space, folder, err)
                                 : open_temporary(parent, folder, err);
    free(parent);
    if (status != FC_OK) return status;
    folder->index_path = fc_format("%s/" FC_INDEX_FILE, folder->path);
    return map_signals(folder, err);
}

void fc_queue_folder_close(fc_queue_folder *folder) {
    if (folder->signals) munmap(folder->signals, sizeof(fc_signals));
    if (folder->locks >= 0) close(folder->locks);
    const bool is_kept = folder->kept_path && rename(folder->path, folder->kept_path) == 0;
    if (folder->temporary && !is_kept) fc_folder_remove(folder->path);
    if (folder->root >= 0) close(folder->root);
    if (folder->index >= 0) close(folder->index);
    free(folder->path);
    free(folder->index_path);
    free(folder->named_path);
    free(folder->name_space);
    free(folder->kept_path);
}

static bool has_entry(const char *folder, const char *name) {
    char *path = fc_format("%s/%s", folder, name);
    const bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

fc_status fc_path_check_outside_queues(const char *flag, const char *output, fc_error *err) {
    char *path = fc_path_of_output(output);
    bool is_inside = false;
    for (char *slash; path && !is_inside && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        is_inside = has_entry(path, FC_INDEX_FILE) && has_entry(path, SIGNALS_FILE);
    }
    free(path);
    if (!is_inside) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s %s lies among the files of an embedded queue", flag,
                   output);
}

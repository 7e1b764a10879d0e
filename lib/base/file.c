#include "base/file.h"

#include "base/memory.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <linux/limits.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"
enum { MAX_LINKS = 40 };

fc_status fc_file_read(const char *path, size_t limit, fc_buffer *out, fc_error *err) {
    FILE *file = fopen(path, "rbe");
    if (!file) return fc_fail_errno(err, FC_ERR_INPUT, "%s", path);
    struct stat about;
    const size_t start = out->size, step = 64 * FC_KIB;
    bool too_long = fstat(fileno(file), &about) == 0 && (uint64_t)about.st_size > limit;
    for (size_t got = step; got == step && !too_long;) {
        fc_buffer_reserve(out, step);
        got = fread(out->data + out->size, 1, step, file);
        out->size += got;
        too_long = out->size - start > limit;
    }
    fc_status status = FC_OK;
    if (ferror(file))
        status = fc_fail_errno(err, FC_ERR_INPUT, "%s", path);
    else if (too_long)
        status = fc_fail(err, FC_ERR_INPUT, "%s: larger than the limit of %zu bytes", path, limit);
    fclose(file);
    return status;
}

bool fc_path_has_extension(const char *path, const char *extension) {
    const size_t path_size = strlen(path), size = strlen(extension);
    return path_size >= size && strcasecmp(path + path_size - size, extension) == 0;
}

static bool are_one_file(const char *left, const char *right) {
    struct stat a, b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static char *folder_of(const char *path) {
    return fc_format("%.*s.", (int)(basename(path) - path), path);
}

/* Renaming over a symbolic link would replace the link instead of the file that it names, which
 * need not exist yet. */
static char *without_links(const char *path) {
    char *target = fc_strdup(path), link[PATH_MAX];
    for (int i = 0; i < MAX_LINKS; i++) {
        const ssize_t size = readlink(target, link, sizeof link);
        if (size <= 0) break;
        const int folder_size = link[0] == '/' ? 0 : (int)(basename(target) - target);
        char *next = fc_format("%.*s%.*s", folder_size, target, (int)size, link);
        free(target);
        target = next;
    }
    return target;
}

static bool are_one_place(const char *left, const char *right) {
    char *a = folder_of(left), *b = folder_of(right);
    const bool same = strcmp(basename(left), basename(right)) == 0 && are_one_file(a, b);
    free(a);
    free(b);
    return same;
}

bool fc_path_replaces(const char *output, const char *other) {
    if (!output || !other || strcmp(output, "-") == 0) return false;
    if (strcmp(other, "-") == 0) other = "/dev/stdin";
    struct stat written;
    if (stat(output, &written) == 0) return S_ISREG(written.st_mode) && are_one_file(output, other);
    char *left = without_links(output), *right = without_links(other);
    const bool same = are_one_place(left, right);
    free(left);
    free(right);
    return same;
}

char *fc_path_of_output(const char *output) {
    struct stat about;
    if (!output || strcmp(output, "-") == 0 ||
        (stat(output, &about) == 0 && !S_ISREG(about.st_mode)))
        return NULL;
    char *target = without_links(output), *folder = folder_of(target);
    char *real = realpath(folder, NULL);
    char *path = real ? fc_format("%s/%s", real[1] ? real : "", basename(target)) : NULL;
    free(real);
    free(folder);
    free(target);
    return path;
}

char *fc_path_within(const char *output, const char *folder) {
    char *path = fc_path_of_output(output), *inside = NULL;
    for (const char *slash = path; slash && !inside; slash = strchr(slash + 1, '/')) {
        char *above = fc_strndup(path, (size_t)(slash + 1 - path));
        if (are_one_file(above, folder)) inside = fc_strdup(slash + 1);
        free(above);
    }
    free(path);
    return inside;
}

/* The descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, or -1. */
static int descriptor_named(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
    for (size_t i = 0; i < FC_COUNT_OF(folders); i++)
        if (strncmp(path, folders[i], strlen(folders[i])) == 0)
            return (int)strtol(basename(path), NULL, 10);
    return -1;
}

bool fc_path_is_standard_output(const char *path) {
    return path && (strcmp(path, "-") == 0 || descriptor_named(path) == STDOUT_FILENO);
}

static bool is_written_directly(const char *path, const struct stat *about) {
    return !S_ISREG(about->st_mode) || descriptor_named(path) >= 0;
}

bool fc_path_is_stream(const char *output) {
    struct stat about;
    return strcmp(output, "-") == 0 ||
           (stat(output, &about) == 0 && is_written_directly(output, &about));
}

/* Takes the descriptor, which may be -1. */
static FILE *stream_over(int descriptor, const char *mode) {
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, mode);
    if (!stream && descriptor >= 0) close(descriptor);
    return stream;
}

fc_status fc_draft_open(const char *path, fc_draft *draft, fc_error *err) {
    if (strcmp(path, "-") == 0) {
        *draft = (fc_draft){.stream = stdout, .path = fc_strdup("standard output")};
        return FC_OK;
    }
    struct stat about;
    const bool exists = stat(path, &about) == 0;
    if (exists && is_written_directly(path, &about)) {
        /* A regular file was opened by the shell, and others may write to it before and after us.
         */
        *draft = (fc_draft){.path = fc_strdup(path)};
        draft->stream = S_ISREG(about.st_mode)
                            ? stream_over(fcntl(descriptor_named(path), F_DUPFD_CLOEXEC, 0), "wb")
                            : fopen(path, "wbe");
    } else {
        *draft = (fc_draft){.path = without_links(path)};
        draft->draft_path =
            fc_format("%s.%08" PRIx32 ".part", draft->path, (uint32_t)fc_random_nonce());
        const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
        draft->stream = stream_over(open(draft->draft_path, flags, exists ? 0600 : 0666), "w+b");
    }
    if (draft->stream) return FC_OK;
    fc_status status = fc_fail_errno(err, FC_ERR_INPUT, "cannot write %s", path);
    fc_draft_close(draft);
    return status;
}

fc_status fc_draft_write(fc_draft *draft, fc_bytes bytes, fc_error *err) {
    if (bytes.size && fwrite(bytes.data, 1, bytes.size, draft->stream) != bytes.size)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", draft->path);
    /* The disk works meanwhile, so that the commit has little left to wait for. */
    draft->unsynced_bytes += bytes.size;
    if (draft->draft_path && draft->unsynced_bytes >= 2 * FC_MIB) {
        sync_file_range(fileno(draft->stream), 0, 0, SYNC_FILE_RANGE_WRITE);
        draft->unsynced_bytes = 0;
    }
    return FC_OK;
}

/* Where `path` has no list, the one that the draft inherited from its folder goes. */
static bool copy_acl(const char *path, int descriptor) {
    char *acl = fc_alloc(XATTR_SIZE_MAX, 1);
    const ssize_t size = getxattr(path, ACL_ATTRIBUTE, acl, XATTR_SIZE_MAX);
    const bool done = size > 0 ? fsetxattr(descriptor, ACL_ATTRIBUTE, acl, (size_t)size, 0) == 0
                               : fremovexattr(descriptor, ACL_ATTRIBUTE) == 0 || errno == ENODATA ||
                                     errno == ENOTSUP;
    free(acl);
    return done;
}

/* Gives the draft the owner and permissions of the file at `path`, if there is one. The group's
 * rights are dropped if they would go to other people. */
static void copy_permissions(const char *path, int descriptor) {
    struct stat old;
    if (stat(path, &old) != 0) return;
    const bool same_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                            fchown(descriptor, (uid_t)-1, old.st_gid) == 0;
    fchmod(descriptor, old.st_mode & (same_group && copy_acl(path, descriptor) ? 0777 : 0707));
}

fc_status fc_draft_commit(fc_draft *draft, fc_error *err) {
    if (fflush(draft->stream) != 0 || ferror(draft->stream))
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", draft->path);
    if (!draft->draft_path) return FC_OK;
    copy_permissions(draft->path, fileno(draft->stream));
    if (fsync(fileno(draft->stream)) != 0 || rename(draft->draft_path, draft->path) != 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", draft->path);
    free(draft->draft_path);
    draft->draft_path = NULL;

    char *folder = folder_of(draft->path);
    const fc_status status = fc_folder_sync(folder, err);
    free(folder);
    return fc_wrap(err, status, "%s", draft->path);
}

void fc_draft_close(fc_draft *draft) {
    if (draft->stream && draft->stream != stdout) fclose(draft->stream);
    if (draft->stream && draft->draft_path) unlink(draft->draft_path);
    free(draft->draft_path);
    free(draft->path);
    *draft = (fc_draft){0};
}

const char *fc_temp_root(void) {
    const char *root = getenv("TMPDIR");
    return root && *root ? root : "/tmp";
}

fc_status fc_temp_file(FILE **out, fc_error *err) {
    char *path = fc_format("%s/fedcast-XXXXXX", fc_temp_root());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0) unlink(path);
    free(path);
    if (descriptor < 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot make a file in %s (TMPDIR)",
                             fc_temp_root());
    *out = fdopen(descriptor, "w+b");
    if (!*out) fc_out_of_memory("a stream", 0);
    return FC_OK;
}

fc_status fc_temp_folder(char **path, fc_error *err) {
    *path = fc_format("%s/fedcast-XXXXXX", fc_temp_root());
    if (mkdtemp(*path)) return FC_OK;
    free(*path);
    *path = NULL;
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot make a folder in %s", fc_temp_root());
}

fc_status fc_folder_create(const char *path, fc_error *err) {
    fc_status status = FC_OK;
    char *prefix = fc_format("%s/", path);
    for (char *slash = prefix; status == FC_OK && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            status = fc_fail_errno(err, FC_ERR_SYSTEM, "cannot make the folder %s", prefix);
    }
    free(prefix);
    return status;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void fc_folder_remove(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

fc_status fc_folder_sync(const char *folder, fc_error *err) {
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool done = descriptor < 0 ? errno == EACCES : fsync(descriptor) == 0 || errno == EINVAL;
    const fc_status status =
        done ? FC_OK : fc_fail_errno(err, FC_ERR_SYSTEM, "cannot sync the folder %s", folder);
    if (descriptor >= 0) close(descriptor);
    return status;
}

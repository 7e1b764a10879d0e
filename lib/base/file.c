#include "base/file.h"

#include "base/memory.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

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

static bool are_one_place(const char *left, const char *right) {
    char *a = folder_of(left), *b = folder_of(right);
    const bool same = strcmp(basename(left), basename(right)) == 0 && are_one_file(a, b);
    free(a);
    free(b);
    return same;
}

bool fc_path_replaces(const char *output, const char *other) {
    if (!output || !other || strcmp(output, "-") == 0) return false;
    struct stat written;
    if (stat(output, &written) != 0) return are_one_place(output, other);
    return S_ISREG(written.st_mode) && are_one_file(output, other);
}

fc_status fc_draft_open(const char *path, fc_draft *draft, fc_error *err) {
    if (strcmp(path, "-") == 0) {
        *draft = (fc_draft){.stream = stdout, .path = fc_strdup("standard output")};
        return FC_OK;
    }
    struct stat about;
    const bool exists = stat(path, &about) == 0;
    if (exists && !S_ISREG(about.st_mode)) {
        *draft = (fc_draft){.path = fc_strdup(path), .stream = fopen(path, "wbe")};
    } else {
        /* Renaming over a symbolic link would replace the link instead of what it names. */
        char *target = exists ? realpath(path, NULL) : NULL;
        *draft = (fc_draft){.path = target ? target : fc_strdup(path)};
        draft->draft_path =
            fc_format("%s.%08" PRIx32 ".part", draft->path, (uint32_t)fc_random_nonce());
        draft->stream = fopen(draft->draft_path, "w+bxe");
        if (draft->stream && exists) fchmod(fileno(draft->stream), about.st_mode & 0777);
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

fc_status fc_draft_commit(fc_draft *draft, fc_error *err) {
    bool done = fflush(draft->stream) == 0 && !ferror(draft->stream);
    if (done && draft->draft_path)
        done = fsync(fileno(draft->stream)) == 0 && rename(draft->draft_path, draft->path) == 0;
    if (!done) return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", draft->path);
    free(draft->draft_path);
    draft->draft_path = NULL;
    return FC_OK;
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
    if (!*out) abort();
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

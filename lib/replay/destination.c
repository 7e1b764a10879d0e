#include "replay/destination.h"

#include "base/random.h"
#include "base/text.h"
#include "replay/format.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DIGEST_DIGITS = 16 };

static bool is_own_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static bool is_recorded_file(const char *folder, const char *name) {
    char *path = fc_format("%s/%s", folder, name);
    struct stat about;
    fc_avro_reader *reader = NULL;
    fc_error ignored;
    const bool is_ours = stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
                         fc_recording_file_open(path, &reader, &ignored) == FC_OK;
    fc_avro_reader_close(reader);
    free(path);
    return is_ours;
}

static bool has_only_recorded_libraries(const char *folder) {
    char *path = fc_format("%s/" FC_LIBRARIES_FOLDER, folder);
    DIR *libraries = opendir(path);
    free(path);
    if (!libraries) return false;
    bool is_ours = true;
    for (const struct dirent *entry; is_ours && (entry = readdir(libraries));) {
        const size_t digits = strspn(entry->d_name, "0123456789abcdef");
        is_ours = !is_own_entry(entry) || (digits == DIGEST_DIGITS && !entry->d_name[digits]);
    }
    closedir(libraries);
    return is_ours;
}

/* The name alone does not tell: a user's own clients or results may be clients.avro or output.avro.
 */
static bool belongs_to_recording(const char *folder, const char *name) {
    if (strcmp(name, FC_LIBRARIES_FOLDER) == 0) return has_only_recorded_libraries(folder);
    const char *extension = strchr(name, '.');
    if (!extension || strcmp(extension, ".avro") != 0) return false;
    const fc_bytes stem = {(const uint8_t *)name, (size_t)(extension - name)};
    bool is_known = fc_bytes_equal(stem, fc_bytes_of(FC_MANIFEST_NAME));
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        is_known |= fc_bytes_equal(stem, fc_bytes_of(fc_topic_name(topic)));
    return is_known && is_recorded_file(folder, name);
}

/* A rename would replace even a folder that its owner has made read-only. */
static fc_status check_replaceable(const char *path, fc_error *err) {
    DIR *folder = access(path, W_OK) == 0 ? opendir(path) : NULL;
    if (!folder && errno == ENOENT) return FC_OK;
    if (!folder) return fc_fail_errno(err, FC_ERR_INPUT, "cannot record to %s", path);
    const bool is_recording = is_recorded_file(path, FC_MANIFEST_NAME ".avro");
    fc_status status = FC_OK;
    for (const struct dirent *entry; status == FC_OK && (entry = readdir(folder));) {
        if (is_own_entry(entry) && !(is_recording && belongs_to_recording(path, entry->d_name)))
            status = fc_fail(err, FC_ERR_INPUT,
                             "%s holds %s, which is not part of a recording: name a new or empty "
                             "folder",
                             path, fc_quote(fc_bytes_of(entry->d_name)).text);
    }
    closedir(folder);
    return status;
}

/* Renaming needs the folder's own name: not a link's, and with no slash after it. */
static char *own_name(const char *path) {
    char *real = realpath(path, NULL);
    if (real) return real;
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    return fc_strndup(path, size);
}

fc_status fc_destination_add_folder(const char *path, fc_error *err) {
    if (mkdir(path, S_IRWXU) == 0 || errno == EEXIST) return FC_OK;
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot make the folder %s", path);
}

fc_status fc_destination_add_file(const char *path, fc_draft *draft, fc_error *err) {
    const fc_status status = fc_draft_open(path, draft, err);
    if (status != FC_OK) return status;
    /* It fails only where files have no modes of their own. */
    fchmod(fileno(draft->stream), S_IRUSR | S_IWUSR);
    return FC_OK;
}

fc_status fc_destination_open(const char *path, fc_destination *destination, fc_error *err) {
    *destination = (fc_destination){0};
    if (!*path) return fc_fail(err, FC_ERR_INPUT, "the recording's folder has an empty name");
    const fc_status status = check_replaceable(path, err);
    if (status != FC_OK) return status;
    char *own = destination->path = own_name(path);
    destination->parent = fc_format("%.*s.", (int)(basename(own) - own), own);
    destination->draft_path = fc_format("%s.%08" PRIx32 ".part", own, (uint32_t)fc_random_nonce());
    if (fc_folder_create(destination->parent, err) != FC_OK) return FC_ERR_INPUT;
    return fc_destination_add_folder(destination->draft_path, err) == FC_OK ? FC_OK : FC_ERR_INPUT;
}

/* The earlier recording is moved aside, not removed, until the new one has its name on disk. */
static fc_status replace(const fc_destination *destination, fc_error *err) {
    fc_status status = check_replaceable(destination->path, err);
    if (status != FC_OK) return status;
    char *aside = fc_format("%s.old", destination->draft_path);
    if (rename(destination->path, aside) == 0 &&
        rename(destination->draft_path, destination->path) == 0) {
        status = fc_folder_sync(destination->parent, err);
        if (status == FC_OK) fc_folder_remove(aside);
    } else {
        status = fc_fail_errno(err, FC_ERR_SYSTEM, "cannot replace %s", destination->path);
        rename(aside, destination->path);
    }
    free(aside);
    return status;
}

static fc_status rename_draft(const fc_destination *destination, fc_error *err) {
    if (rename(destination->draft_path, destination->path) == 0)
        return fc_folder_sync(destination->parent, err);
    if (errno == ENOTEMPTY || errno == EEXIST) return replace(destination, err);
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", destination->path);
}

fc_status fc_destination_commit(fc_destination *destination, fc_error *err) {
    struct stat earlier;
    const bool existed = stat(destination->path, &earlier) == 0;
    fc_status status = fc_folder_sync(destination->draft_path, err);
    if (status != FC_OK) return status;
    status = rename_draft(destination, err);
    if (status != FC_OK || !existed) return status;
    /* What a mode allows its group must not pass to another group. */
    const bool has_same_group = chown(destination->path, (uid_t)-1, earlier.st_gid) == 0;
    chmod(destination->path, earlier.st_mode & (has_same_group ? ALLPERMS : S_IRWXU));
    return FC_OK;
}

void fc_destination_close(fc_destination *destination) {
    if (destination->draft_path) fc_folder_remove(destination->draft_path);
    free(destination->draft_path);
    free(destination->parent);
    free(destination->path);
    *destination = (fc_destination){0};
}

fc_status fc_destination_check(const char *path, fc_error *err) {
    fc_destination trial;
    const fc_status status = fc_destination_open(path, &trial, err);
    fc_destination_close(&trial);
    return status;
}

#include "replay/destination.h"

#include "base/random.h"
#include "base/text.h"
#include "replay/format.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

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

static bool belongs_to_recording(const char *name) {
    const char *extension = strchr(name, '.');
    if (!extension) return strcmp(name, FC_LIBRARIES_FOLDER) == 0;
    const fc_bytes stem = {(const uint8_t *)name, (size_t)(extension - name)};
    bool is_known = fc_bytes_equal(stem, fc_bytes_of(FC_MANIFEST_NAME));
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        is_known |= fc_bytes_equal(stem, fc_bytes_of(fc_topic_name(topic)));
    return is_known && strcmp(extension, ".avro") == 0;
}

static fc_status check_replaceable(const char *path, fc_error *err) {
    DIR *folder = opendir(path);
    if (!folder && errno == ENOENT) return FC_OK;
    if (!folder) return fc_fail_errno(err, FC_ERR_INPUT, "cannot record to %s", path);
    const bool is_recording = is_recorded_file(path, FC_MANIFEST_NAME ".avro");
    fc_status status = FC_OK;
    for (const struct dirent *entry; status == FC_OK && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) continue;
        if (!is_recording || !belongs_to_recording(name))
            status = fc_fail(err, FC_ERR_INPUT,
                             "%s holds %s, which is not part of a recording: name a new or empty "
                             "folder",
                             path, fc_quote(fc_bytes_of(name)).text);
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

fc_status fc_destination_open(const char *path, fc_destination *destination, fc_error *err) {
    *destination = (fc_destination){0};
    if (!*path) return fc_fail(err, FC_ERR_INPUT, "the recording's folder has an empty name");
    fc_status status = check_replaceable(path, err);
    if (status != FC_OK) return status;
    destination->path = own_name(path);
    destination->draft_path =
        fc_format("%s.%08" PRIx32 ".part", destination->path, (uint32_t)fc_random_nonce());
    return fc_folder_create(destination->draft_path, err) == FC_OK ? FC_OK : FC_ERR_INPUT;
}

/* The earlier recording is moved aside, not removed, until the new one has its name. */
static fc_status replace(const fc_destination *destination, fc_error *err) {
    fc_status status = check_replaceable(destination->path, err);
    if (status != FC_OK) return status;
    char *aside = fc_format("%s.old", destination->draft_path);
    if (rename(destination->path, aside) == 0 &&
        rename(destination->draft_path, destination->path) == 0) {
        fc_folder_remove(aside);
    } else {
        status = fc_fail_errno(err, FC_ERR_SYSTEM, "cannot replace %s", destination->path);
        rename(aside, destination->path);
    }
    free(aside);
    return status;
}

fc_status fc_destination_commit(fc_destination *destination, fc_error *err) {
    if (rename(destination->draft_path, destination->path) == 0) return FC_OK;
    if (errno == ENOTEMPTY || errno == EEXIST) return replace(destination, err);
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", destination->path);
}

void fc_destination_close(fc_destination *destination) {
    if (destination->draft_path) fc_folder_remove(destination->draft_path);
    free(destination->draft_path);
    free(destination->path);
    *destination = (fc_destination){0};
}

fc_status fc_destination_check(const char *path, fc_error *err) {
    fc_destination trial;
    const fc_status status = fc_destination_open(path, &trial, err);
    fc_destination_close(&trial);
    return status;
}

#include "formats/tensors/shards.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/tensors/safetensors.h"
#include "formats/tensors/tensor_set.h"

#include <dirent.h>
#include <sys/stat.h>

#define MAX_INDEX_BYTES (64 * FC_MIB)
#define SHARD_EXTENSION ".safetensors"

/* An entry is the pair [tensor's name, shard's name]. */
typedef struct shards {
    fc_tensor_set set;
    char *folder;           /* Empty, or with its slash. */
    const char *shard_name; /* Of the one that is open. */
    fc_tensor_set *shard;
} shards;

static void close_shard(shards *self) {
    if (self->shard) self->shard->free(self->shard);
    self->shard = NULL;
}

static fc_status open_shard(shards *self, const char *name, fc_error *err) {
    if (self->shard && strcmp(self->shard_name, name) == 0) return FC_OK;
    close_shard(self);
    char *path = fc_format("%s%s", self->folder, name);
    const fc_status status = fc_safetensors_open(path, &self->shard, err);
    free(path);
    self->shard_name = name;
    if (status != FC_OK) close_shard(self);
    return status;
}

static fc_status locate(fc_tensor_set *set, json_t *entry, fc_tensor_file **file,
                        fc_stored_tensor *tensor, fc_error *err) {
    shards *self = (shards *)set;
    const char *name = json_string_value(json_array_get(entry, 0));
    const char *shard = json_string_value(json_array_get(entry, 1));
    fc_status status = open_shard(self, shard, err);
    if (status == FC_OK) status = fc_tensor_set_locate(self->shard, name, file, tensor, err);
    return fc_wrap(err, status, "shard %s", fc_quote(fc_bytes_of(shard)).text);
}

static void free_shards(fc_tensor_set *set) {
    shards *self = (shards *)set;
    close_shard(self);
    json_decref(set->entries);
    free(self->folder);
    free(self);
}

/* Links are followed, since Hugging Face's cache is made of them. */
static fc_status list_tensors(json_t *map, json_t *entries, fc_error *err) {
    if (!json_is_object(map)) return fc_fail(err, FC_ERR_INPUT, "it has no object \"weight_map\"");
    const char *name;
    json_t *shard;
    json_object_foreach(map, name, shard) {
        if (!json_is_string(shard) || strchr(json_string_value(shard), '/'))
            return fc_fail(err, FC_ERR_INPUT,
                           "tensor %s: a shard must be named as a file beside the index",
                           fc_quote(fc_bytes_of(name)).text);
        json_object_set_new(entries, name, json_pack("[sO]", name, shard));
    }
    return FC_OK;
}

static fc_status read_index(const char *path, json_t *entries, fc_error *err) {
    fc_tensor_file file;
    json_t *index = NULL;
    json_error_t problem;
    fc_status status = fc_tensor_file_open(path, &file, err);
    if (status != FC_OK) goto done;
    if (file.size > MAX_INDEX_BYTES) {
        status = fc_fail(err, FC_ERR_INPUT, "the index is over %zu bytes", MAX_INDEX_BYTES);
        goto done;
    }
    index = json_loadf(file.stream, JSON_REJECT_DUPLICATES, &problem);
    status = index ? list_tensors(json_object_get(index, "weight_map"), entries, err)
                   : fc_fail(err, FC_ERR_INPUT, "line %d of the index is damaged: %s", problem.line,
                             fc_quote(fc_bytes_of(problem.text)).text);
done:
    json_decref(index);
    fc_tensor_file_close(&file);
    return status;
}

static fc_status open_index(const char *path, fc_tensor_set **out, fc_error *err) {
    const char *slash = strrchr(path, '/');
    shards *self = fc_alloc(1, sizeof *self);
    *self = (shards){.set = {.entries = json_object(), .locate = locate, .free = free_shards},
                     .folder = fc_strndup(path, slash ? (size_t)(slash + 1 - path) : 0)};
    *out = &self->set;
    return read_index(path, self->set.entries, err);
}

/* Counts the folder's files with the extension. The caller frees *path, which is of one of them. */
static size_t find_files(const char *folder, const char *extension, char **path) {
    size_t count = 0;
    DIR *items = opendir(folder);
    for (const struct dirent *item; items && (item = readdir(items));) {
        if (item->d_name[0] == '.' || !fc_path_has_extension(item->d_name, extension)) continue;
        if (count++ == 0) *path = fc_format("%s/%s", folder, item->d_name);
    }
    if (items) closedir(items);
    return count;
}

bool fc_shards_is_folder(const char *path) {
    char *found = NULL;
    const bool has_file = find_files(path, FC_SHARDS_EXTENSION, &found) > 0 ||
                          find_files(path, SHARD_EXTENSION, &found) > 0;
    free(found);
    return has_file;
}

static fc_status open_folder(const char *folder, fc_tensor_set **out, fc_error *err) {
    char *path = NULL;
    const size_t indexes = find_files(folder, FC_SHARDS_EXTENSION, &path);
    const size_t count = indexes ? indexes : find_files(folder, SHARD_EXTENSION, &path);
    fc_status status;
    if (count == 1)
        status = indexes ? open_index(path, out, err) : fc_safetensors_open(path, out, err);
    else
        status = fc_fail(
            err, FC_ERR_INPUT, "the folder has %zu files named *%s%s; name the file to read", count,
            indexes ? FC_SHARDS_EXTENSION : SHARD_EXTENSION, indexes ? "" : ", and no index");
    free(path);
    return status;
}

static fc_status open_shards(const char *path, fc_tensor_set **out, fc_error *err) {
    struct stat about;
    const bool is_folder = stat(path, &about) == 0 && S_ISDIR(about.st_mode);
    return is_folder ? open_folder(path, out, err) : open_index(path, out, err);
}

fc_status fc_shards_read(const char *path, fc_column *value, fc_error *err) {
    return fc_tensor_set_read(open_shards, path, value, err);
}

fc_status fc_shards_find(const char *path, const char *name, fc_tensor_file *file,
                         fc_stored_tensor *tensor, fc_error *err) {
    return fc_tensor_set_find(open_shards, path, name, file, tensor, err);
}

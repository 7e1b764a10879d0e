#include "formats/parts.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/file_name.h"
#include "formats/format.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FOLDER_LEVELS = 32 };

typedef struct entry {
    size_t path, copy; /* Offsets in `texts`; `copy` is 0 unless the file is a pipe's copy. */
    uint32_t folders_start, folders_end; /* Within the path. */
} entry;

typedef struct identity {
    dev_t device;
    ino_t inode;
    size_t index;
} identity;

typedef struct listing {
    fc_parts *parts;
    fc_buffer identities;
    size_t root_size; /* Of the path of the folder that the user named, with its slash. */
} listing;

size_t fc_parts_count(const fc_parts *parts) {
    return FC_ITEM_COUNT(entry, &parts->entries);
}

static size_t keep_text(fc_parts *parts, const char *text) {
    fc_buffer_append(&parts->texts, text, strlen(text) + 1);
    return parts->texts.size - strlen(text) - 1;
}

static const char *path_of(const fc_parts *parts, size_t index) {
    return (const char *)parts->texts.data + FC_ITEMS(const entry, &parts->entries)[index].path;
}

static fc_status add_file(listing *self, const char *path, const struct stat *about,
                          fc_error *err) {
    const size_t index = fc_parts_count(self->parts);
    if (index == FC_MAX_SOURCE_FILES)
        return fc_fail(err, FC_ERR_INPUT, "%s: there are more files than the limit of %d", path,
                       FC_MAX_SOURCE_FILES);
    const char *slash = strrchr(path, '/');
    const bool has_folders = slash && (self->root_size || (about && S_ISREG(about->st_mode)));
    const size_t end = has_folders ? (size_t)(slash + 1 - path) : 0;
    const size_t start = self->root_size ? self->root_size : end;
    *FC_PUSH(entry, &self->parts->entries) =
        (entry){keep_text(self->parts, path), 0, (uint32_t)start, (uint32_t)end};
    if (about)
        *FC_PUSH(identity, &self->identities) = (identity){about->st_dev, about->st_ino, index};
    return FC_OK;
}

static bool has_entry(const char *folder, const char *name) {
    char *path = fc_format("%s%s", folder, name);
    const bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

static fc_status check_is_whole(const char *folder, fc_error *err) {
    if (has_entry(folder, "_delta_log") || has_entry(folder, ".hoodie"))
        return fc_fail(err, FC_ERR_INPUT,
                       "%s is a Delta or Hudi table, whose files include deleted rows; export it "
                       "as plain Parquet",
                       folder);
    if (has_entry(folder, "_temporary") && !has_entry(folder, "_SUCCESS"))
        return fc_fail(err, FC_ERR_INPUT,
                       "%s has _temporary and no _SUCCESS, so the job that writes it has not "
                       "finished",
                       folder);
    return FC_OK;
}

static int is_shown(const struct dirent *item) {
    return item->d_name[0] != '_' && item->d_name[0] != '.';
}

static int compare_names(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static fc_status add_folder(listing *self, const char *folder, size_t level, fc_error *err);

static fc_status add_item(listing *self, const char *folder, const char *name, size_t level,
                          fc_error *err) {
    struct stat about;
    char *path = fc_format("%s%s", folder, name), *inner = fc_format("%s/", path);
    fc_status status = FC_OK;
    if (!fc_pulse_beat(self->parts->source.pulse))
        status = fc_fail(err, FC_ERR_STOPPED, "stopped while reading %s", folder);
    else if (stat(path, &about) != 0)
        status = fc_fail_errno(err, FC_ERR_INPUT, "%s", path);
    else if (!S_ISDIR(about.st_mode))
        status = add_file(self, path, &about, err);
    else if (strchr(name, '='))
        status = add_folder(self, inner, level + 1, err);
    else
        status = fc_fail(err, FC_ERR_INPUT,
                         "%s holds the folder %s, which is not named FIELD=VALUE; name the "
                         "folders to read, one by one",
                         folder, fc_quote(fc_bytes_of(name)).text);
    free(inner);
    free(path);
    return status;
}

/* `folder` ends with a slash. */
static fc_status add_folder(listing *self, const char *folder, size_t level, fc_error *err) {
    if (level > MOST_FOLDER_LEVELS)
        return fc_fail(err, FC_ERR_INPUT, "folders nest deeper than the limit of %d: %s",
                       MOST_FOLDER_LEVELS, folder);
    fc_status status = check_is_whole(folder, err);
    if (status != FC_OK) return status;
    struct dirent **items;
    const int count = scandir(folder, &items, is_shown, compare_names);
    if (count < 0) return fc_fail_errno(err, FC_ERR_INPUT, "%s", folder);
    for (int i = 0; i < count; i++) {
        if (status == FC_OK) status = add_item(self, folder, items[i]->d_name, level, err);
        free(items[i]);
    }
    free((void *)items);
    return status;
}

static bool has_known_extension(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    return fc_file_format_stem(name).size < fc_file_name_without_compression(name).size;
}

/* A README beside the parts would be read as one, in the format that is left when none is known. */
static fc_status refuse_strangers(const fc_parts *parts, size_t first, fc_error *err) {
    const char *known = NULL, *stranger = NULL;
    for (size_t i = first; !parts->source.format && i < fc_parts_count(parts); i++)
        *(has_known_extension(path_of(parts, i)) ? &known : &stranger) = path_of(parts, i);
    if (!known || !stranger) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s is not named like a part, as %s is; move it, or begin its name with _",
                   stranger, known);
}

static fc_status add_path(listing *self, const char *path, fc_error *err) {
    struct stat about;
    self->root_size = 0;
    if (self->parts->source.reader) return add_file(self, path, NULL, err);
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &about) : stat(path, &about)) != 0)
        return fc_fail_errno(err, FC_ERR_INPUT, "%s", fc_input_name(path));
    if (!S_ISDIR(about.st_mode) || strcmp(path, "-") == 0) return add_file(self, path, &about, err);

    const size_t before = fc_parts_count(self->parts);
    char *folder = fc_format("%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");
    self->root_size = strlen(folder);
    const fc_status status = add_folder(self, folder, 0, err);
    free(folder);
    if (status != FC_OK) return status;
    if (fc_parts_count(self->parts) > before) return refuse_strangers(self->parts, before, err);
    return fc_fail(err, FC_ERR_INPUT, "the folder %s has no file to read", path);
}

static int compare_identities(const void *left, const void *right) {
    const identity *a = left, *b = right;
    if (a->device != b->device) return a->device < b->device ? -1 : 1;
    if (a->inode != b->inode) return a->inode < b->inode ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* Its rows would count twice. */
static fc_status refuse_repeats(const listing *self, fc_error *err) {
    identity *all = FC_ITEMS(identity, &self->identities);
    const size_t count = FC_ITEM_COUNT(identity, &self->identities);
    if (count < 2 || self->parts->source.is_client_per_file) return FC_OK;
    qsort(all, count, sizeof *all, compare_identities);
    for (size_t i = 1; i < count; i++) {
        if (all[i].device == all[i - 1].device && all[i].inode == all[i - 1].inode)
            return fc_fail(err, FC_ERR_INPUT, "%s is the same file as %s, and would be read twice",
                           fc_input_name(path_of(self->parts, all[i].index)),
                           fc_input_name(path_of(self->parts, all[i - 1].index)));
    }
    return FC_OK;
}

static size_t measure_shared_folders(const fc_parts *parts) {
    fc_bytes shared = fc_parts_named_folders(parts, 0);
    for (size_t i = 1; i < fc_parts_count(parts); i++) {
        const fc_bytes own = fc_parts_named_folders(parts, i);
        size_t size = 0;
        for (size_t at = 0; at < FC_MIN(shared.size, own.size) && own.data[at] == shared.data[at];
             at++)
            if (own.data[at] == '/') size = at + 1;
        shared.size = size;
    }
    return shared.size;
}

fc_status fc_parts_list(const fc_client_source *source, fc_parts *parts, fc_error *err) {
    parts->source = *source;
    listing self = {.parts = parts};
    fc_status status = add_path(&self, source->path, err);
    for (size_t i = 0; status == FC_OK && i < source->more_paths.count; i++)
        status = add_path(&self, source->more_paths.items[i], err);
    if (status == FC_OK) status = refuse_repeats(&self, err);
    if (status == FC_OK) parts->shared_folders_size = measure_shared_folders(parts);
    fc_buffer_free(&self.identities);
    return status;
}

void fc_parts_free(fc_parts *parts) {
    for (size_t i = 0; i < FC_ITEM_COUNT(FILE *, &parts->copies); i++)
        fclose(FC_ITEMS(FILE *, &parts->copies)[i]);
    fc_buffer_free(&parts->copies);
    fc_buffer_free(&parts->entries);
    fc_buffer_free(&parts->texts);
}

static fc_status copy_pipe(fc_parts *parts, size_t index, fc_error *err) {
    FILE *copy;
    const fc_status status = fc_input_copy(path_of(parts, index), parts->source.pulse, &copy, err);
    if (status != FC_OK) return status;
    *FC_PUSH(FILE *, &parts->copies) = copy;
    char *path = fc_format("/proc/self/fd/%d", fileno(copy));
    FC_ITEMS(entry, &parts->entries)[index].copy = keep_text(parts, path);
    free(path);
    return FC_OK;
}

static bool is_uncopied_pipe(const fc_parts *parts, size_t index) {
    if (parts->source.reader || FC_ITEMS(const entry, &parts->entries)[index].copy) return false;
    struct stat about;
    const char *path = path_of(parts, index);
    return strcmp(path, "-") == 0 || (stat(path, &about) == 0 && !S_ISREG(about.st_mode));
}

bool fc_parts_can_be_read_again(const fc_parts *parts) {
    for (size_t i = 0; i < fc_parts_count(parts); i++)
        if (is_uncopied_pipe(parts, i)) return false;
    return true;
}

fc_status fc_parts_copy_pipes(fc_parts *parts, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_parts_count(parts); i++)
        if (is_uncopied_pipe(parts, i)) status = copy_pipe(parts, i, err);
    return status;
}

fc_client_source fc_parts_file(const fc_parts *parts, size_t index) {
    const size_t copy = FC_ITEMS(const entry, &parts->entries)[index].copy;
    fc_client_source file = parts->source;
    file.more_paths = (fc_texts){0};
    file.is_part = fc_parts_count(parts) > 1 || strcmp(file.path, path_of(parts, index)) != 0;
    file.path = copy ? (const char *)parts->texts.data + copy : path_of(parts, index);
    if (copy) file.name = fc_input_name(path_of(parts, index));
    return file;
}

fc_bytes fc_parts_folders(const fc_parts *parts, size_t index) {
    const entry *part = &FC_ITEMS(const entry, &parts->entries)[index];
    return (fc_bytes){parts->texts.data + part->path + part->folders_start,
                      part->folders_end - part->folders_start};
}

fc_bytes fc_parts_named_folders(const fc_parts *parts, size_t index) {
    const entry *part = &FC_ITEMS(const entry, &parts->entries)[index];
    return (fc_bytes){parts->texts.data + part->path, part->folders_start};
}

size_t fc_parts_locate(const fc_buffer *ends, size_t *place) {
    const size_t *end = FC_ITEMS(const size_t, ends);
    size_t index = 0;
    while (index < FC_ITEM_COUNT(size_t, ends) && end[index] < *place)
        index++;
    if (index) *place -= end[index - 1];
    return index;
}

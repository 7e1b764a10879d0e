#include "engine/python/sources.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/python/bundle.h"
#include "engine/python/imports.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <search.h>
#include <sys/stat.h>

/* The file type bits of what a name leads to, or 0. */
static mode_t kind_of(const fc_sources *sources, const char *name, size_t *size) {
    char *path = fc_format("%s/%s", sources->folder, name);
    struct stat about;
    const bool exists = stat(path, &about) == 0;
    free(path);
    if (exists && size) *size = (size_t)about.st_size;
    return exists ? about.st_mode & S_IFMT : 0;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

static fc_status add_file(fc_sources *sources, const char *name, fc_error *err) {
    if (tfind(name, &sources->names, compare_texts)) return FC_OK;
    size_t size = 0;
    const mode_t kind = kind_of(sources, name, &size);
    if ((kind && kind != S_IFREG) || !fc_bundle_admits_name(fc_bytes_of(name)))
        return fc_fail(err, FC_ERR_INPUT, "%s is not a file within %s",
                       fc_quote(fc_bytes_of(name)).text, sources->folder);
    const size_t room = FC_MAX_BUNDLE_BYTES - sources->bytes;
    if (size > room || FC_ITEM_COUNT(fc_bundle_file, &sources->files) == FC_MAX_BUNDLE_FILES)
        return fc_fail(
            err, FC_ERR_INPUT,
            "with %s, the files that travel with the job pass the limit of %zu MiB or %d "
            "files; give large data as --server, --clients or --db",
            fc_quote(fc_bytes_of(name)).text, FC_MAX_BUNDLE_BYTES / FC_MIB, FC_MAX_BUNDLE_FILES);
    fc_bundle_file *file = FC_PUSH(fc_bundle_file, &sources->files);
    *file = (fc_bundle_file){.name = fc_strdup(name)};
    if (!tsearch(file->name, &sources->names, compare_texts)) fc_out_of_memory("a file's name", 0);
    char *path = fc_format("%s/%s", sources->folder, name);
    const fc_status status = fc_file_read(path, room, &file->content, err);
    free(path);
    sources->bytes += file->content.size;
    return status;
}

/* Such as .git, .env, caches and virtual or conda environments. */
static bool stays_behind(const fc_sources *sources, const char *name) {
    const char *last = basename(name);
    char *venv = fc_format("%s/pyvenv.cfg", name), *conda = fc_format("%s/conda-meta", name);
    const bool stays = last[0] == '.' || strcmp(last, "__pycache__") == 0 ||
                       kind_of(sources, venv, NULL) || kind_of(sources, conda, NULL);
    free(venv);
    free(conda);
    return stays;
}

typedef enum folder_reach { ITS_MODULES, ALL_WITHIN } folder_reach;

/* Links to folders are not followed: they may lead anywhere, also in a circle. */
static fc_status add_folder(fc_sources *sources, const char *name, folder_reach reach,
                            fc_error *err) {
    char *path = fc_format("%s/%s", sources->folder, name);
    DIR *folder = opendir(path);
    fc_status status = folder ? FC_OK : fc_fail_errno(err, FC_ERR_INPUT, "cannot list %s", path);
    for (const struct dirent *entry; status == FC_OK && folder && (entry = readdir(folder));) {
        char *inner = fc_format("%s/%s", name, entry->d_name);
        struct stat about;
        const bool is_folder =
            fstatat(dirfd(folder), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(about.st_mode);
        const bool travels = !stays_behind(sources, inner) &&
                             (reach == ALL_WITHIN || fc_path_has_extension(inner, ".py"));
        if (travels && is_folder)
            status = add_folder(sources, inner, reach, err);
        else if (travels && kind_of(sources, inner, NULL) == S_IFREG)
            status = add_file(sources, inner, err);
        free(inner);
    }
    if (folder) closedir(folder);
    free(path);
    return status;
}

static fc_status add_if_present(fc_sources *sources, const char *stem, const char *ending,
                                fc_error *err) {
    char *name = fc_format("%s%s", stem, ending);
    const fc_status status =
        kind_of(sources, name, NULL) == S_IFREG ? add_file(sources, name, err) : FC_OK;
    free(name);
    return status;
}

/* Adds a module and the packages above it, as far as the folder has them. */
static fc_status add_module(fc_sources *sources, const char *importer, const char *module,
                            fc_error *err) {
    const size_t dots = strspn(module, ".");
    size_t base = dots ? strlen(importer) : 0;
    for (size_t i = 0; i < dots; i++) {
        const char *slash = memrchr(importer, '/', base);
        if (!slash) return FC_OK;
        base = (size_t)(slash - importer);
    }
    fc_buffer stem = {0};
    fc_buffer_append(&stem, importer, base);
    fc_status status = FC_OK;
    for (const char *rest = module + dots; status == FC_OK && *rest; rest += strspn(rest, ".")) {
        if (stem.size && kind_of(sources, fc_buffer_text(&stem), NULL) != S_IFDIR) break;
        if (*rest == '*') { /* The package's __all__ may name any of them. */
            if (stem.size) status = add_folder(sources, fc_buffer_text(&stem), ITS_MODULES, err);
            break;
        }
        const size_t size = strcspn(rest, ".");
        fc_buffer_printf(&stem, "%s%.*s", stem.size ? "/" : "", (int)size, rest);
        rest += size;
        status = add_if_present(sources, fc_buffer_text(&stem), ".py", err);
        if (status == FC_OK)
            status = add_if_present(sources, fc_buffer_text(&stem), "/__init__.py", err);
    }
    fc_buffer_free(&stem);
    return status;
}

static fc_status follow_imports(fc_sources *sources, size_t index, fc_error *err) {
    const fc_bundle_file file = FC_ITEMS(fc_bundle_file, &sources->files)[index];
    fc_buffer names = {0};
    fc_python_list_imports(fc_buffer_bytes(&file.content), &names);
    fc_status status = FC_OK;
    for (size_t at = 0; status == FC_OK && at < names.size;) {
        const char *module = (const char *)names.data + at;
        status = add_module(sources, file.name, module, err);
        at += strlen(module) + 1;
    }
    fc_buffer_free(&names);
    return status;
}

/* What is named outright travels, whatever it is. */
static fc_status add_match(fc_sources *sources, const char *name, bool is_outright, fc_error *err) {
    if (!is_outright && stays_behind(sources, name)) return FC_OK;
    if (kind_of(sources, name, NULL) == S_IFDIR) return add_folder(sources, name, ALL_WITHIN, err);
    return add_file(sources, name, err);
}

static fc_status add_include(fc_sources *sources, const char *include, fc_error *err) {
    const char *start = include + (strncmp(include, "./", 2) == 0 ? 2 : 0);
    size_t size = strlen(start);
    if (size > 1 && start[size - 1] == '/') size--;
    if (!fc_bundle_admits_name((fc_bytes){(const uint8_t *)start, size}))
        return fc_fail(err, FC_ERR_INPUT, "it must name something within %s", sources->folder);
    fc_buffer pattern = {0};
    for (const char *at = sources->folder; *at; at++)
        fc_buffer_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    fc_buffer_printf(&pattern, "/%.*s", (int)size, start);
    glob_t found = {0};
    fc_status status = FC_OK;
    if (glob(fc_buffer_text(&pattern), 0, NULL, &found) != 0)
        status = fc_fail(err, FC_ERR_INPUT, "nothing in %s matches it", sources->folder);
    for (size_t i = 0; status == FC_OK && i < found.gl_pathc; i++)
        status = add_match(sources, found.gl_pathv[i] + strlen(sources->folder) + 1,
                           !strpbrk(start, "*?["), err);
    globfree(&found);
    fc_buffer_free(&pattern);
    return status;
}

fc_status fc_sources_add(fc_sources *sources, const fc_python_spec *python, fc_error *err) {
    fc_status status = add_file(sources, python->file, err);
    for (size_t i = 0; status == FC_OK && i < python->include_count; i++) {
        status = add_include(sources, python->includes[i], err);
        fc_wrap(err, status, "include %s", fc_quote(fc_bytes_of(python->includes[i])).text);
    }
    for (; status == FC_OK && sources->scanned < FC_ITEM_COUNT(fc_bundle_file, &sources->files);
         sources->scanned++) {
        const char *name = FC_ITEMS(fc_bundle_file, &sources->files)[sources->scanned].name;
        if (fc_path_has_extension(name, ".py") || strcmp(name, python->file) == 0)
            status = follow_imports(sources, sources->scanned, err);
    }
    return status;
}

void fc_sources_write_bundle(fc_sources *sources, fc_buffer *out) {
    fc_bundle_write(FC_ITEMS(fc_bundle_file, &sources->files),
                    FC_ITEM_COUNT(fc_bundle_file, &sources->files), out);
}

void fc_sources_free(fc_sources *sources) {
    tdestroy(sources->names, free);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_bundle_file, &sources->files); i++)
        fc_buffer_free(&FC_ITEMS(fc_bundle_file, &sources->files)[i].content);
    fc_buffer_free(&sources->files);
}

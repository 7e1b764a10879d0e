#include "runner/equipment.h"

#include "base/text.h"
#include "engine/child/paths.h"
#include "engine/registry.h"

#include <dirent.h>
#include <fnmatch.h>

static bool has_engine(const fc_engine_policy *policy, fc_engine_kind kind) {
    const fc_engine *engine = fc_engines[kind];
    if (!engine->find_code) return true;
    char *path = NULL;
    fc_error ignored;
    const bool is_found =
        engine->keys[FC_KEY_LIBRARY]
            ? policy->plugin_dir_count > 0 && fc_hosted_find_program(&path, &ignored) == FC_OK
            : fc_hosted_find_code(&(fc_computation_spec){.engine = kind}, policy, &path,
                                  &ignored) == FC_OK;
    free(path);
    return is_found;
}

void fc_equipment_list_engines(const fc_engine_policy *policy, fc_buffer *out) {
    size_t count = 0;
    for (fc_engine_kind kind = 0; kind < FC_ENGINE_COUNT; kind++)
        if (has_engine(policy, kind))
            fc_buffer_printf(out, "%s%s", count++ ? ", " : "", fc_engines[kind]->name);
}

static int is_library(const struct dirent *file) {
    return fnmatch("*.so", file->d_name, 0) == 0 || fnmatch("*.so.*", file->d_name, 0) == 0;
}

void fc_equipment_list_libraries(const fc_engine_policy *policy, fc_buffer *out) {
    size_t total = 0;
    for (size_t folder = 0; folder < policy->plugin_dir_count; folder++) {
        struct dirent **files = NULL;
        const int count = scandir(policy->plugin_dirs[folder], &files, is_library, alphasort);
        for (int i = 0; i < count; i++) {
            if (total++ < FC_LISTED_LIBRARIES) {
                fc_text_append_printable(out, fc_bytes_of(policy->plugin_dirs[folder]));
                fc_buffer_append_text(out, "/");
                fc_text_append_printable(out, fc_bytes_of(files[i]->d_name));
                fc_buffer_append_text(out, "\n");
            }
            free(files[i]);
        }
        free((void *)files);
    }
    if (total > FC_LISTED_LIBRARIES)
        fc_buffer_printf(out, "and %zu more\n", total - FC_LISTED_LIBRARIES);
}

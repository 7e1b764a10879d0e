#include "base/installed.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static const char build_tree[] = FC_BUILD_TREE "/";

static char *find_in(const char *folder, const char *subfolder, const char *name, int mode) {
    char *candidate = fc_format("%s/%s/%s", folder, subfolder, name);
    char *path = access(candidate, mode) == 0 ? realpath(candidate, NULL) : NULL;
    free(candidate);
    return path;
}

static char *find_near(const char *file, const char *installed_folder, const char *name, int mode) {
    char real[PATH_MAX];
    if (!realpath(file, real)) return NULL;
    /* Only what lies in the build tree may run that tree's code. */
    const bool built_here = strncmp(real, build_tree, sizeof build_tree - 1) == 0;
    const char *folder = dirname(real);
    char *path = find_in(folder, ".", name, mode);
    if (!path) path = find_in(folder, installed_folder, name, mode);
    if (!path && built_here) path = find_in(build_tree, ".", name, mode);
    return path;
}

char *fc_installed_find(const char *name, int mode) {
    char *path = find_near("/proc/self/exe", FC_LIBEXEC_FROM_BIN, name, mode);
    Dl_info library;
    /* A bare name is a program's argv[0], which says nothing of where it is. */
    if (!path && dladdr(build_tree, &library) && strchr(library.dli_fname, '/'))
        path = find_near(library.dli_fname, FC_LIBEXEC_FROM_LIB, name, mode);
    return path;
}

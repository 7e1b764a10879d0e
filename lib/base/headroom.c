#include "base/headroom.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#define MARGIN_BYTES (4 * FC_SMALL_BYTES) /* For what is small, and its copies. */

/* Where a version of cgroups keeps its figures. */
typedef struct cgroup_files {
    const char *mark; /* Comes before the group's path in /proc/self/cgroup. */
    const char *root, *limit, *usage, *cache_labels[2];
} cgroup_files;

static const cgroup_files cgroup_versions[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", {"inactive_file ", "active_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_inactive_file ", "total_active_file "}},
};

static size_t less(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

/* The number after `label` at the start of a line, times `unit`; otherwise `absent`. */
static size_t read_number(const char *folder, const char *name, const char *label, size_t unit,
                          size_t absent) {
    char line[PATH_MAX + NAME_MAX];
    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "re");
    if (!file) return absent;
    size_t result = absent;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) != 0) continue;
        char *start = line + strlen(label), *end;
        const size_t number = strtoull(start, &end, 10);
        if (end > start) result = number * unit;
        break;
    }
    fclose(file);
    return result;
}

/* Cached files count as used, but give way. */
static size_t left_in_group(const cgroup_files *files, const char *folder) {
    const size_t limit = read_number(folder, files->limit, "", 1, SIZE_MAX);
    if (limit > SIZE_MAX / 4) return SIZE_MAX;
    size_t used = read_number(folder, files->usage, "", 1, 0);
    for (size_t i = 0; i < FC_COUNT_OF(files->cache_labels); i++)
        used = less(used, read_number(folder, "memory.stat", files->cache_labels[i], 1, 0));
    return less(limit, used);
}

/* Any group above may have the limit, and a container may see its own group as the root. */
static size_t left_in_groups(const cgroup_files *files, const char *group) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", files->root, (int)strcspn(group, "\n"), group);
    size_t left = SIZE_MAX;
    for (; strlen(folder) >= strlen(files->root); *strrchr(folder, '/') = '\0') {
        const size_t here = left_in_group(files, folder);
        left = FC_MIN(left, here);
    }
    return left;
}

size_t fc_headroom_of_machine(void) {
    size_t left = read_number("/proc", "meminfo", "MemAvailable:", FC_KIB, SIZE_MAX);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return left;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        for (size_t i = 0; i < FC_COUNT_OF(cgroup_versions); i++) {
            const cgroup_files *files = &cgroup_versions[i];
            const char *mark = strstr(line, files->mark);
            const size_t here = mark ? left_in_groups(files, mark + strlen(files->mark)) : SIZE_MAX;
            left = FC_MIN(left, here);
        }
    }
    fclose(groups);
    return left;
}

static size_t left_under_limit(int resource, const char *label) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
    return less(limit.rlim_cur, read_number("/proc/self", "status", label, FC_KIB, 0));
}

size_t fc_headroom(void) {
    const size_t machine = fc_headroom_of_machine();
    const size_t data = left_under_limit(RLIMIT_DATA, "VmData:");
    const size_t addresses = left_under_limit(RLIMIT_AS, "VmSize:");
    return less(FC_MIN(machine, FC_MIN(data, addresses)), MARGIN_BYTES);
}

fc_status fc_headroom_check(size_t bytes, fc_error *err) {
    if (bytes < FC_SMALL_BYTES) return FC_OK;
    const size_t left = fc_headroom();
    if (bytes <= left) return FC_OK;
    return fc_fail(err, FC_ERR_UNEQUIPPED,
                   "it takes %zu MiB of memory, and this worker has %zu MiB left", bytes / FC_MIB,
                   left / FC_MIB);
}

size_t fc_private_bytes(pid_t process) {
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", (int)process);
    return read_number(folder, "status", "RssAnon:", FC_KIB, 0) +
           read_number(folder, "status", "VmSwap:", FC_KIB, 0);
}

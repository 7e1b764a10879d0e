/* The system's VFS, but for the growth of temporary files. */
#include "engine/sql/meter.h"

#include <libgen.h>
#include <pthread.h>
#include <sqlite3.h>
#include <sys/statvfs.h>

#define VFS_NAME "fedcast-metered"
#define CHECK_EVERY_BYTES (256 * FC_KIB)

/* A call leaves others an eighth of the disk, up to this, or else as much as it has taken. */
#define MOST_LEFT_BYTES FC_GIB
/* A disk that had less than an eighth, up to this, before the call began was full already. */
#define FULL_BYTES (64 * FC_MIB)

/* Follows the system's own struct for a temporary file. */
typedef struct tail {
    const sqlite3_io_methods *system;
    sqlite3_io_methods methods;
    size_t size;
} tail;

/* SQLite keeps its VFSs for the whole process. */
static sqlite3_vfs *system_vfs, metered_vfs;

static tail *tail_of(sqlite3_file *file) {
    return (tail *)(void *)((char *)file + system_vfs->szOsFile);
}

static bool measure_disk(sqlite3_file *file, size_t *free_bytes, size_t *total_bytes) {
    char *name = NULL;
    file->pMethods->xFileControl(file, SQLITE_FCNTL_TEMPFILENAME, &name);
    struct statvfs disk;
    const bool is_known = name && statvfs(dirname(name), &disk) == 0 && disk.f_blocks > 0;
    sqlite3_free(name);
    if (!is_known) return false;
    *free_bytes = disk.f_bavail * disk.f_frsize;
    *total_bytes = disk.f_blocks * disk.f_frsize;
    return true;
}

static bool take_disk(fc_budget *budget, sqlite3_file *file, size_t bytes) {
    const size_t before = budget->disk;
    budget->disk += bytes;
    if (budget->disk_bytes && budget->disk > budget->disk_bytes)
        return fc_budget_refuse(budget, FC_OVER_DISK_BOUND);
    size_t left, total;
    if (before / CHECK_EVERY_BYTES == budget->disk / CHECK_EVERY_BYTES ||
        !measure_disk(file, &left, &total) ||
        left >= FC_MIN(FC_MIN(total / 8, MOST_LEFT_BYTES), budget->disk))
        return true;
    const bool was_full = left + before < FC_MIN(total / 8, FULL_BYTES);
    return fc_budget_refuse(budget, was_full ? FC_DISK_UNUSABLE : FC_SHORT_OF_DISK);
}

static int write_file(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset) {
    tail *own = tail_of(file);
    fc_budget *budget = fc_sql_meter_budget();
    const size_t end = (size_t)offset + (size_t)size;
    if (budget && end > own->size) {
        const size_t growth = end - own->size;
        own->size = end;
        if (!take_disk(budget, file, growth)) return SQLITE_FULL;
    }
    const int code = own->system->xWrite(file, data, size, offset);
    /* A quota, or a limit on the size of files, does not show beforehand. */
    if (code != SQLITE_OK && budget)
        fc_budget_refuse(budget, budget->disk > FULL_BYTES ? FC_SHORT_OF_DISK : FC_DISK_UNUSABLE);
    return code;
}

static int close_file(sqlite3_file *file) {
    const tail *own = tail_of(file);
    fc_budget *budget = fc_sql_meter_budget();
    if (budget) budget->disk -= FC_MIN(budget->disk, own->size);
    return own->system->xClose(file);
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                     int *out_flags) {
    (void)vfs;
    const int code = system_vfs->xOpen(system_vfs, name, file, flags, out_flags);
    if (name) return code;
    if (code != SQLITE_OK) {
        if (fc_sql_meter_budget()) fc_budget_refuse(fc_sql_meter_budget(), FC_DISK_UNUSABLE);
        return code;
    }
    tail *own = tail_of(file);
    *own = (tail){.system = file->pMethods, .methods = *file->pMethods};
    own->methods.iVersion = 1; /* Later ones let a sort grow and map its file without writing. */
    own->methods.xWrite = write_file;
    own->methods.xClose = close_file;
    file->pMethods = &own->methods;
    return SQLITE_OK;
}

static void register_vfs(void) {
    fc_sql_meter_install();
    system_vfs = sqlite3_vfs_find(NULL);
    metered_vfs = *system_vfs;
    metered_vfs.zName = VFS_NAME;
    metered_vfs.szOsFile += (int)sizeof(tail);
    metered_vfs.xOpen = open_file;
    sqlite3_vfs_register(&metered_vfs, false);
}

const char *fc_sql_meter_vfs(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    return VFS_NAME;
}

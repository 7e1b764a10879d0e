#include "queue/embedded/kept.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <fts.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "fedcast-failed-"
#define MOST_BYTES FC_GIB

enum { MOST_FOLDERS = 16, MOST_SECONDS = 24 * 60 * 60 };

char *fc_kept_folder_make(const char *temporary) {
    char *path =
        fc_format("%.*s/" PREFIX "XXXXXX", (int)(strrchr(temporary, '/') - temporary), temporary);
    if (mkdtemp(path)) return path;
    free(path);
    return NULL;
}

typedef struct kept_folder {
    char *path;
    struct timespec time;
} kept_folder;

static void list_folders(const char *parent, fc_buffer *folders) {
    DIR *listing = opendir(parent);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0 ||
            strlen(entry->d_name) != strlen(PREFIX "XXXXXX"))
            continue;
        char *path = fc_format("%s/%s", parent, entry->d_name);
        struct stat about;
        if (lstat(path, &about) == 0 && S_ISDIR(about.st_mode) && about.st_uid == geteuid())
            *FC_PUSH(kept_folder, folders) = (kept_folder){path, about.st_mtim};
        else
            free(path);
    }
    closedir(listing);
}

static int newest_first(const void *a, const void *b) {
    const struct timespec x = ((const kept_folder *)a)->time, y = ((const kept_folder *)b)->time;
    if (x.tv_sec != y.tv_sec) return x.tv_sec < y.tv_sec ? 1 : -1;
    return (x.tv_nsec < y.tv_nsec) - (x.tv_nsec > y.tv_nsec);
}

static size_t size_of(char *path) {
    size_t bytes = 0;
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk) return 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F) bytes += (size_t)entry->fts_statp->st_size;
    }
    fts_close(walk);
    return bytes;
}

void fc_kept_folders_sweep(const char *parent) {
    fc_buffer list = {0};
    list_folders(parent, &list);
    kept_folder *folders = FC_ITEMS(kept_folder, &list);
    const size_t count = FC_ITEM_COUNT(kept_folder, &list);
    if (count > 0) qsort(folders, count, sizeof *folders, newest_first);
    for (size_t i = 0, kept = 0, room = MOST_BYTES; i < count; i++) {
        const bool may_stay =
            kept < MOST_FOLDERS && time(NULL) - folders[i].time.tv_sec < MOST_SECONDS;
        const size_t bytes = may_stay ? size_of(folders[i].path) : SIZE_MAX;
        if (bytes <= room) {
            kept++;
            room -= bytes;
        } else {
            fc_folder_remove(folders[i].path);
        }
        free(folders[i].path);
    }
    fc_buffer_free(&list);
}

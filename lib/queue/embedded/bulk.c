#include "queue/embedded/bulk.h"

#include "base/clock.h"
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define BULK "bulk"
#define OUTPUT "output"
#define WRITE_OUT_BYTES ((off_t)512 * 1024)

typedef struct lot_path {
    char text[FC_LOT_MAX_RUN_BYTES + 32];
} lot_path;

static lot_path folder_of(const fc_lot *lot) {
    lot_path path;
    snprintf(path.text, sizeof path.text, BULK "/%s", lot->run);
    return path;
}

static lot_path file_of(const fc_lot *lot) {
    lot_path path;
    if (lot->number == FC_OUTPUT_LOT)
        snprintf(path.text, sizeof path.text, BULK "/%s/" OUTPUT, lot->run);
    else
        snprintf(path.text, sizeof path.text, BULK "/%s/%" PRId64, lot->run, lot->number);
    return path;
}

static fc_status fail_to(const char *verb, const fc_queue_folder *folder, const fc_lot *lot,
                         fc_status status, fc_error *err) {
    return fc_fail_errno(err, status, "cannot %s %s/%s", verb, folder->path, file_of(lot).text);
}

bool fc_lot_name(fc_bytes run, int64_t number, fc_lot *lot) {
    if (run.size == 0 || run.size > FC_LOT_MAX_RUN_BYTES || run.data[0] == '.') return false;
    for (size_t i = 0; i < run.size; i++)
        if (run.data[i] <= ' ' || run.data[i] > '~' || run.data[i] == '/') return false;
    memcpy(lot->run, run.data, run.size);
    lot->run[run.size] = '\0';
    lot->number = number;
    return true;
}

fc_status fc_bulk_prepare(const fc_queue_folder *folder, fc_error *err) {
    if (!fc_queue_subfolder_make(folder, BULK))
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot make the folder %s/" BULK, folder->path);
    return folder->temporary ? FC_OK : fc_folder_sync(folder->path, err);
}

fc_status fc_lot_open_to_append(const fc_queue_folder *folder, const fc_lot *lot, int *file,
                                fc_error *err) {
    /* A purge may take the run's folder away again before the file is in it. And what another user
     * has just made is shared only a moment later. */
    for (int tries = 0; tries < 100; tries++) {
        *file = fc_queue_file_open(folder, file_of(lot).text, O_WRONLY | O_APPEND);
        if (*file >= 0) return FC_OK;
        if (errno == EACCES && folder->is_shared)
            fc_sleep_ms(5);
        else if (errno != ENOENT || !fc_queue_subfolder_make(folder, folder_of(lot).text))
            break;
    }
    return fail_to("write", folder, lot, FC_ERR_SYSTEM, err);
}

/* One write to an O_APPEND file is contiguous, but two need not be. So a value that was cut short
 * is written again from its start, which is also how we learn why it was cut. */
fc_status fc_lot_append(const fc_queue_folder *folder, const fc_lot *lot, int file,
                        const struct iovec *values, size_t count, int64_t *positions,
                        fc_error *err) {
    for (size_t done = 0; done < count;) {
        const ssize_t written = writev(file, values + done, (int)(count - done));
        if (written < 0 && errno == EINTR) continue;
        const off_t end = written < 0 ? -1 : lseek(file, 0, SEEK_CUR);
        if (end < 0) return fail_to("write", folder, lot, FC_ERR_SYSTEM, err);
        /* The disk works meanwhile, so that the next commit has little left to wait for. */
        const off_t from = (end - written) / WRITE_OUT_BYTES, to = end / WRITE_OUT_BYTES;
        if (!folder->temporary && to > from)
            sync_file_range(file, from * WRITE_OUT_BYTES, (to - from) * WRITE_OUT_BYTES,
                            SYNC_FILE_RANGE_WRITE);
        for (off_t at = end - written; done < count && (off_t)values[done].iov_len <= end - at;) {
            positions[done] = at;
            at += (off_t)values[done++].iov_len;
        }
    }
    return FC_OK;
}

bool fc_lot_was_removed(int file) {
    struct stat about;
    return fstat(file, &about) == 0 && about.st_nlink == 0;
}

static int open_to_read(const fc_queue_folder *folder, const fc_lot *lot) {
    if (folder->root >= 0) return openat(folder->root, file_of(lot).text, O_RDONLY | O_CLOEXEC);
    /* The folder was made after this read-only handle. */
    char *path = fc_format("%s/%s", folder->path, file_of(lot).text);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    return file;
}

fc_status fc_lot_read(const fc_queue_folder *folder, const fc_lot *lot, int *file, int64_t position,
                      struct iovec value, fc_error *err) {
    if (*file < 0) *file = open_to_read(folder, lot);
    if (*file < 0)
        return fail_to("read", folder, lot, errno == ENOENT ? FC_ERR_CORRUPT : FC_ERR_SYSTEM, err);
    const ssize_t got = pread(*file, value.iov_base, value.iov_len, position);
    if (got < 0) return fail_to("read", folder, lot, FC_ERR_SYSTEM, err);
    if ((size_t)got == value.iov_len) return FC_OK;
    return fc_fail(err, FC_ERR_CORRUPT, "%s/%s has been cut short", folder->path,
                   file_of(lot).text);
}

static bool sync_if_present(int root, const char *path) {
    const int file = openat(root, path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return errno == ENOENT;
    const bool synced = fdatasync(file) == 0;
    close(file);
    return synced;
}

fc_status fc_lots_sync(const fc_queue_folder *folder, const fc_lot *lots, size_t count,
                       fc_error *err) {
    for (size_t i = 0; i < count; i++) {
        const bool is_last = i + 1 == count;
        const bool ends_run = is_last || strcmp(lots[i].run, lots[i + 1].run) != 0;
        const bool synced =
            sync_if_present(folder->root, file_of(&lots[i]).text) &&
            (!ends_run || sync_if_present(folder->root, folder_of(&lots[i]).text)) &&
            (!is_last || sync_if_present(folder->root, BULK));
        if (!synced) return fail_to("write", folder, &lots[i], FC_ERR_SYSTEM, err);
    }
    return FC_OK;
}

static DIR *open_listing(const fc_queue_folder *folder, const char *path) {
    const int file = openat(folder->root, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return file < 0 ? NULL : fdopendir(file);
}

static bool parse_lot_number(const char *name, int64_t *number) {
    char *end;
    *number = strtoll(name, &end, 10);
    if (end != name) return *end == '\0';
    *number = FC_OUTPUT_LOT;
    return strcmp(name, OUTPUT) == 0;
}

void fc_bulk_list_lots(const fc_queue_folder *folder, fc_bytes run, int64_t first, int64_t last,
                       fc_buffer *lots) {
    fc_lot lot;
    DIR *listing = fc_lot_name(run, 0, &lot) ? open_listing(folder, folder_of(&lot).text) : NULL;
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (parse_lot_number(entry->d_name, &lot.number) && lot.number >= first &&
            lot.number <= last)
            *FC_PUSH(fc_lot, lots) = lot;
    }
    closedir(listing);
}

void fc_bulk_list_runs(const fc_queue_folder *folder, fc_buffer *lots) {
    DIR *listing = open_listing(folder, BULK);
    if (!listing) return;
    fc_lot lot;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fc_lot_name(fc_bytes_of(entry->d_name), 0, &lot)) *FC_PUSH(fc_lot, lots) = lot;
    closedir(listing);
}

int64_t fc_bulk_newest_ms(const fc_queue_folder *folder, fc_bytes run) {
    fc_buffer lots = {0};
    int64_t newest_ms = 0;
    fc_bulk_list_lots(folder, run, FC_OUTPUT_LOT, INT64_MAX, &lots);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_lot, &lots); i++) {
        struct stat about;
        if (fstatat(folder->root, file_of(&FC_ITEMS(fc_lot, &lots)[i]).text, &about, 0) != 0)
            continue;
        newest_ms =
            FC_MAX(newest_ms, about.st_mtim.tv_sec * 1000 + about.st_mtim.tv_nsec / 1000000);
    }
    fc_buffer_free(&lots);
    return newest_ms;
}

fc_status fc_lot_remove(const fc_queue_folder *folder, const fc_lot *lot, uint64_t *freed_bytes,
                        fc_error *err) {
    const lot_path path = file_of(lot);
    struct stat about;
    if (fstatat(folder->root, path.text, &about, 0) != 0 || unlinkat(folder->root, path.text, 0))
        return errno == ENOENT ? FC_OK : fail_to("remove", folder, lot, FC_ERR_SYSTEM, err);
    *freed_bytes += (uint64_t)about.st_size;
    return FC_OK;
}

void fc_bulk_remove_run_if_empty(const fc_queue_folder *folder, fc_bytes run) {
    fc_lot lot;
    if (fc_lot_name(run, 0, &lot)) unlinkat(folder->root, folder_of(&lot).text, AT_REMOVEDIR);
}

/* Large values, appended to the files bulk/RUN/LOT. A lot is what is freed together: the records of
 * one round, or a run's output. Only the index says which of a file's bytes are values. */
#ifndef FC_QUEUE_EMBEDDED_BULK_H
#define FC_QUEUE_EMBEDDED_BULK_H

#include "queue/embedded/folder.h"

#include <sys/uio.h>

enum { FC_OUTPUT_LOT = -1, FC_LOT_MAX_RUN_BYTES = 200, FC_LOT_MAX_APPEND = 256 };

typedef struct fc_lot {
    char run[FC_LOT_MAX_RUN_BYTES + 1];
    int64_t number; /* The round, or FC_OUTPUT_LOT. */
} fc_lot;

/* Gives false for a run that is no safe name for a folder. Such a run has no bulk files. */
bool fc_lot_name(fc_bytes run, int64_t number, fc_lot *lot);

static inline bool fc_lot_is(const fc_lot *lot, fc_bytes run, int64_t number) {
    return lot->number == number && fc_bytes_equal(fc_bytes_of(lot->run), run);
}

/* Makes bulk/, and puts its name on the disk with all the others in the queue's folder. */
fc_status fc_bulk_prepare(const fc_queue_folder *folder, fc_error *err);

/* Any number of threads and processes may append at once, each through its own descriptor. */
fc_status fc_lot_open_to_append(const fc_queue_folder *folder, const fc_lot *lot, int *file,
                                fc_error *err);
fc_status fc_lot_append(const fc_queue_folder *folder, const fc_lot *lot, int file,
                        const struct iovec *values, size_t count, int64_t *positions,
                        fc_error *err);
bool fc_lot_was_removed(int file);

/* Fills `value`. *file starts as -1, and is left open for more of the same lot.
 * FC_ERR_CORRUPT: the file is missing or too short. */
fc_status fc_lot_read(const fc_queue_folder *folder, const fc_lot *lot, int *file, int64_t position,
                      struct iovec value, fc_error *err);

/* Puts each lot's bytes and its name on the disk, unless it has been removed. */
fc_status fc_lots_sync(const fc_queue_folder *folder, const fc_lot *lots, size_t count,
                       fc_error *err);

/* Appends an fc_lot for each file of `run` with a number from `first` to `last`. */
void fc_bulk_list_lots(const fc_queue_folder *folder, fc_bytes run, int64_t first, int64_t last,
                       fc_buffer *lots);
/* Appends an fc_lot, numbered 0, for each run that has a folder. */
void fc_bulk_list_runs(const fc_queue_folder *folder, fc_buffer *lots);

/* When any of the run's files was last written, or 0. */
int64_t fc_bulk_newest_ms(const fc_queue_folder *folder, fc_bytes run);

/* Adds the file's size to *freed_bytes. */
fc_status fc_lot_remove(const fc_queue_folder *folder, const fc_lot *lot, uint64_t *freed_bytes,
                        fc_error *err);
void fc_bulk_remove_run_if_empty(const fc_queue_folder *folder, fc_bytes run);

#endif

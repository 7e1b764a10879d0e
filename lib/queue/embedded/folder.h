/* A namespace's folder, and how the threads and processes that share it wait for each other.
 *
 *   index.db    every record's key and place, and the small values (embedded_index.h)
 *   bulk/       the large values (embedded_bulk.h)
 *   signals     futex words, and the bytes that stand for locks; its content means nothing */
#ifndef FC_QUEUE_EMBEDDED_FOLDER_H
#define FC_QUEUE_EMBEDDED_FOLDER_H

#include "queue/queue.h"

#include <stdatomic.h>

#define FC_INDEX_FILE "index.db"

/* A count of changes, in memory shared between processes. */
typedef _Atomic uint32_t fc_signal;

/* A process may die between a change and its signal, so nobody sleeps longer than this. */
#define FC_SIGNAL_MAX_WAIT_MS 250

void fc_signal_raise(fc_signal *signal);
void fc_signal_wait(fc_signal *signal, uint32_t seen, int64_t wait_ms); /* May end early. */

typedef struct fc_signals {
    fc_signal unlocked;
    fc_signal topic[FC_TOPIC_COUNT];  /* Its records or its roster changed. */
    fc_signal roster[FC_TOPIC_COUNT]; /* A member came, went or gave up a partition. */
} fc_signals;

typedef struct fc_queue_folder {
    char *path, *index_path; /* Absolute, with the links above the folder resolved. */
    char *named_path;        /* Absolute, as the user gave it. NULL for a temporary queue. */
    char *name_space;
    char *kept_path; /* NULL, or where a temporary queue moves when it is closed. */
    bool temporary, read_only, must_exist;
    bool is_shared; /* It is setgid and its group may write. */
    int root;       /* The folder itself; -1 if it is read-only and missing. */
    int locks;      /* For fc_queue_folder_lock. */
    fc_signals *signals;
    _Atomic int index; /* Keeps the index's inode from being used again; -1 until there is one. */
} fc_queue_folder;

/* Close the folder even if opening it fails. */
fc_status fc_queue_folder_open(const fc_queue_options *options, fc_queue_folder *folder,
                               fc_error *err);
void fc_queue_folder_close(fc_queue_folder *folder);

/* False once the folder's name, or its index's, leads to another file than it first did, or to
 * none. That is all the identity that an embedded queue has, so a copy of it is another queue. */
bool fc_queue_folder_is_in_place(fc_queue_folder *folder);

/* Opens the file at `path` within the folder, and makes it if need be. Gives -1, with errno.
 * What these two make is closed to others, and open to the group if the folder is shared. */
int fc_queue_file_open(const fc_queue_folder *folder, const char *path, int flags);
bool fc_queue_subfolder_make(const fc_queue_folder *folder, const char *path); /* Or finds it. */

/* Excludes other handles, though not other threads of this one. FC_ERR_UNAVAILABLE: its holder
 * kept it for half a minute. */
fc_status fc_queue_folder_lock(fc_queue_folder *folder, fc_error *err);
void fc_queue_folder_unlock(fc_queue_folder *folder);

/* Claims are numbered locks, held by a descriptor from fc_claims_open. The kernel drops them when
 * their process dies. Claim 0 is the folder's own lock. */
fc_status fc_claims_open(const fc_queue_folder *folder, int *claims, fc_error *err);
bool fc_claim_take(int claims, int64_t number);
void fc_claims_drop(int claims, int64_t first, int64_t count);
bool fc_claims_held_elsewhere(int claims, int64_t first, int64_t count); /* Any of them. */

#endif

/* Temporary queues that were kept after their process, each in a private folder of its own. */
#ifndef FC_QUEUE_EMBEDDED_KEPT_H
#define FC_QUEUE_EMBEDDED_KEPT_H

/* Makes such a folder beside `temporary`. The caller frees its path, which is NULL on failure. */
char *fc_kept_folder_make(const char *temporary);

/* Removes this user's that are a day old, and all but the newest 16 or 1 GiB. */
void fc_kept_folders_sweep(const char *parent);

#endif

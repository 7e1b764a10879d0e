/* Refusing, before any work, an output that would replace or spoil another, or what a run reads or
 * records. */
#ifndef FC_CLIENT_KEPT_FILES_H
#define FC_CLIENT_KEPT_FILES_H

#include "client/saving.h"

/* Any text may be NULL. */
typedef struct fc_run_files {
    const char *out; /* The results' file, "-" or topic. */
    fc_saving_paths saved;
    const char *job;       /* Its file or its folder. */
    const char *recording; /* A folder. */
} fc_run_files;

/* Of `inputs` it reads only the paths and save_every. */
fc_status fc_check_files_are_kept(const fc_submission *inputs, const fc_run_files *files,
                                  fc_error *err);

#endif

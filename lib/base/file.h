/* Files that are read whole, appear whole, or never appear. */
#ifndef FC_BASE_FILE_H
#define FC_BASE_FILE_H

#include "base/buffer.h"

#include <stdio.h>

/* Appends a file's content. FC_ERR_INPUT: it cannot be read, or is longer than `limit`. */
fc_status fc_file_read(const char *path, size_t limit, fc_buffer *out, fc_error *err);

/* Whether `path` ends in `extension` (".csv"), in any letter case. */
bool fc_path_has_extension(const char *path, const char *extension);

/* Whether a draft for `output` would replace the file `other`, by any of its names, even if it
 * does not exist yet. Either may be NULL, and as `other`, "-" is standard input's file. */
bool fc_path_replaces(const char *output, const char *other);

/* The absolute name, without links, of the regular file that a draft for `output` would make or
 * replace. The caller frees it. NULL if there is none, or its folder is missing. */
char *fc_path_of_output(const char *output);

/* That name from `folder` on, or NULL unless it lies in that folder at any depth. */
char *fc_path_within(const char *output, const char *folder);

/* Accepts NULL. */
bool fc_path_is_standard_output(const char *path);

/* Whether a draft for `output` would be written directly. */
bool fc_path_is_stream(const char *output);

/* A file that takes its name only once it is complete and on disk. Starts as {0}. A draft that
 * replaces a file is private until the commit gives it that file's owner and permissions. The path
 * "-" is standard output; it, /dev/stdout, /dev/fd/N, devices and pipes are written directly. */
typedef struct fc_draft {
    FILE *stream;
    char *path;
    char *draft_path; /* NULL when written directly. */
    size_t unsynced_bytes;
} fc_draft;

fc_status fc_draft_open(const char *path, fc_draft *draft, fc_error *err);
fc_status fc_draft_write(fc_draft *draft, fc_bytes bytes, fc_error *err);
fc_status fc_draft_commit(fc_draft *draft, fc_error *err);
void fc_draft_close(fc_draft *draft); /* Removes the draft unless it was committed. */

/* $TMPDIR, or /tmp. */
const char *fc_temp_root(void);

/* A nameless read-write file under fc_temp_root(), which even a crash cannot leave behind. */
fc_status fc_temp_file(FILE **out, fc_error *err);

/* A new private folder under fc_temp_root(). The caller frees *path and removes the folder. */
fc_status fc_temp_folder(char **path, fc_error *err);

/* Creates `path` and any missing parents. */
fc_status fc_folder_create(const char *path, fc_error *err);
void fc_folder_remove(const char *path); /* With all that is in it; follows no links. */

/* Puts the folder's list of names on disk, so that what was made or renamed in it outlasts a power
 * cut. A folder that may not be listed, or whose file system cannot sync one, is no failure. */
fc_status fc_folder_sync(const char *folder, fc_error *err);

#endif

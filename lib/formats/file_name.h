/* What a file's name promises about its content. */
#ifndef FC_FORMATS_FILE_NAME_H
#define FC_FORMATS_FILE_NAME_H

#include "base/buffer.h"

/* The last extension of `path`, in lower case and with its dot, if other programs would take it
 * for a format, whether or not fedcast has that format. NULL for a name such as out.txt. */
const char *fc_file_name_format(const char *path);

/* Without any ending of gzip or zstd. */
fc_bytes fc_file_name_without_compression(const char *path);

#endif

/* The files that a source names, in the order in which they are read. */
#ifndef FC_FORMATS_PARTS_H
#define FC_FORMATS_PARTS_H

#include "formats/source.h"

#define FC_MAX_SOURCE_FILES 10000000

/* Starts as {0}. */
typedef struct fc_parts {
    fc_client_source source; /* Borrows what the source does. */
    fc_buffer entries, texts;
    fc_buffer copies;           /* FILE *, of the pipes. */
    size_t shared_folders_size; /* Of what every part's fc_parts_named_folders begins with. */
} fc_parts;

/* A folder stands for its files in name order, without those that begin with `_` or `.`, and for
 * those of its folders that are named FIELD=VALUE. FC_ERR_INPUT: there is none, one is named twice,
 * or the folder's files are known not to be the whole of one table. Free `parts` even then. */
fc_status fc_parts_list(const fc_client_source *source, fc_parts *parts, fc_error *err);
void fc_parts_free(fc_parts *parts);

/* Copies any pipe to a temporary file, so that the parts can be read more than once. */
fc_status fc_parts_copy_pipes(fc_parts *parts, fc_error *err);
bool fc_parts_can_be_read_again(const fc_parts *parts);

size_t fc_parts_count(const fc_parts *parts);

/* One of them as a source of its own. It borrows from `parts`. */
fc_client_source fc_parts_file(const fc_parts *parts, size_t index);

/* The FIELD=VALUE folders above a part, each followed by a slash. */
fc_bytes fc_parts_folders(const fc_parts *parts, size_t index);

/* The folders before those, which the user named. None for a pipe. */
fc_bytes fc_parts_named_folders(const fc_parts *parts, size_t index);

/* Places, such as lines, are counted on from one part to the next. This gives the part of a place,
 * which is above 0, and turns *place into that part's own. `ends` has a size_t for each part that
 * has been read: the last place up to its end. */
size_t fc_parts_locate(const fc_buffer *ends, size_t *place);

#endif

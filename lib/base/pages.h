/* Moving large bytes without holding them twice: each stretch's pages go back to the system as soon
 * as it has been copied. */
#ifndef FC_BASE_PAGES_H
#define FC_BASE_PAGES_H

#include "base/buffer.h"

/* Gives back the whole pages within heap memory, whose content is then lost. free() alone may keep
 * them, in an arena that no other thread draws on. */
void fc_pages_give_back(fc_bytes bytes);

/* Both give false and set errno on failure. The second also gives the bytes' pages back. */
bool fc_pages_write(fc_bytes bytes, int file, size_t offset);
bool fc_pages_move_to_file(fc_bytes bytes, int file, size_t offset);

/* Appends bytes that are a mapping of a memory file from `offset` on, and leaves a hole there. */
void fc_pages_move_from_file(fc_bytes bytes, int file, size_t offset, fc_buffer *to);

#endif

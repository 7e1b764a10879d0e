/* Finds the bytes that give CSV its structure: the separator, quotes, CR and LF. */
#ifndef FC_FORMATS_CSV_MARKS_H
#define FC_FORMATS_CSV_MARKS_H

#include "base/buffer.h"

#define FC_CSV_MARKS_STEP 64

/* Writes their positions, rising, and gives their count. The size of `text` is a multiple of
 * FC_CSV_MARKS_STEP, and `marks` has room for a step more than that. */
size_t fc_csv_find_marks(fc_bytes text, uint8_t separator, bool with_vectors, uint32_t *marks);

#endif

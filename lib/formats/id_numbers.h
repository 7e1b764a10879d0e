/* Numbers ids from 0 in the order in which they first come, for as long as they fit in memory. */
#ifndef FC_FORMATS_ID_NUMBERS_H
#define FC_FORMATS_ID_NUMBERS_H

#include "base/digest.h"
#include "base/random.h"

#include <endian.h>

#define FC_MOST_NUMBERED_IDS ((size_t)3 << 19)
#define FC_NO_ID_NUMBER UINT32_MAX

/* An id of up to this size is its own code. */
#define FC_MOST_SHORT_ID_BYTES 7

/* An id, within a text that is kept apart. */
typedef struct fc_coded_id {
    uint64_t code;
    uint32_t at, size;
} fc_coded_id;

/* Equal ids have equal codes: the bytes of a short one below its size, or a hash below 0xFF. At
 * least 8 bytes can be read from the start of `id`. */
static inline uint64_t fc_id_code(fc_bytes id) {
    uint64_t word, last;
    memcpy(&word, id.data, sizeof word);
    if (id.size > 2 * sizeof word) return fc_digest(id) | UINT64_C(0xFF) << 56;
    if (id.size > FC_MOST_SHORT_ID_BYTES) {
        memcpy(&last, id.data + id.size - sizeof last, sizeof last);
        return fc_random_mix(fc_random_mix(word + id.size) ^ last) | UINT64_C(0xFF) << 56;
    }
    return (le64toh(word) & ((UINT64_C(1) << 8 * id.size) - 1)) | (uint64_t)id.size << 56;
}

typedef struct fc_id_numbers fc_id_numbers;

/* An id takes 8 of `most_bytes`, and its size as well unless it is short. The table that finds them
 * takes up to 8 MiB more. */
fc_id_numbers *fc_id_numbers_new(size_t most_bytes);
void fc_id_numbers_free(fc_id_numbers *numbers); /* Accepts NULL. */

/* Gives the number of each id, which is under 16 MiB. From the first new one for which there is no
 * room, all new ones have FC_NO_ID_NUMBER. So they all first came after those with a number. */
void fc_id_numbers_find(fc_id_numbers *numbers, const uint8_t *text, const fc_coded_id *ids,
                        size_t count, uint32_t *out);

/* Borrowed until the next fc_id_numbers_find. */
fc_bytes fc_id_numbers_id(const fc_id_numbers *numbers, size_t number);

#endif

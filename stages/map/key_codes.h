/* Gives each key a code, an int32 that is not negative, under which the slice table keeps its
 * slice. An int32 key in [0, max_key] is its own code. Other keys are numbered as they appear. */
#ifndef FC_STAGES_MAP_KEY_CODES_H
#define FC_STAGES_MAP_KEY_CODES_H

#include "job/job.h"
#include "values/key_set.h"

typedef struct fc_key_codes {
    bool is_bounded;
    fc_key_set numbered; /* Without a column if keys are their own codes. */
} fc_key_codes;

fc_key_codes fc_key_codes_new(const fc_select_spec *spec);
void fc_key_codes_free(fc_key_codes *codes); /* Accepts {0}. */
void fc_key_codes_clear(fc_key_codes *codes);
size_t fc_key_codes_bytes(const fc_key_codes *codes);

/* Replaces `out` by an int32_t for each element of `keys`: its code, or below 0 if it is out of
 * range. */
void fc_key_codes_assign(fc_key_codes *codes, const fc_column *keys, int64_t max_key,
                         fc_buffer *out);

/* Orders `wanted`, distinct codes, by their keys. */
void fc_key_codes_sort(const fc_key_codes *codes, fc_buffer *wanted);

/* Replaces the content of `keys`, a column of keys, by those of the codes in `wanted`. */
void fc_key_codes_to_keys(const fc_key_codes *codes, const fc_buffer *wanted, fc_column *keys);

#endif

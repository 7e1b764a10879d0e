/* The exact text of decimals, dates, times and UUIDs, which binary formats keep as numbers or
 * bytes. SQL's date functions read the dates and times, and they sort in time order. */
#ifndef FC_FORMATS_LOGICAL_TEXT_H
#define FC_FORMATS_LOGICAL_TEXT_H

#include "base/buffer.h"

#define FC_MAX_DECIMAL_BYTES 256
#define FC_MAX_DECIMAL_SCALE 1000

/* Each function adds one value to a text whose size is 0. */
typedef struct fc_logical_text {
    size_t size;
    char data[FC_MAX_DECIMAL_SCALE + 3 * FC_MAX_DECIMAL_BYTES];
} fc_logical_text;

static inline fc_bytes fc_logical_text_bytes(const fc_logical_text *text) {
    return (fc_bytes){(const uint8_t *)text->data, text->size};
}

/* `unscaled` is big-endian two's complement. FC_ERR_INPUT: it or the scale passes its limit. */
fc_status fc_logical_text_decimal(fc_logical_text *text, fc_bytes unscaled, int64_t scale,
                                  fc_error *err);

/* Days and ticks count from 1970 or from midnight, and a second has 10^places ticks. False outside
 * the years 0 to 9999, or for a time, outside a day. */
bool fc_logical_text_date(fc_logical_text *text, int64_t day);
bool fc_logical_text_time(fc_logical_text *text, int64_t ticks, int places);
bool fc_logical_text_timestamp(fc_logical_text *text, int64_t ticks, int places, bool is_utc);

void fc_logical_text_uuid(fc_logical_text *text, fc_bytes bytes);

#endif

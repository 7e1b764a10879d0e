/* Where a format's reader puts the rows of one file. */
#ifndef FC_FORMATS_ROW_SINK_H
#define FC_FORMATS_ROW_SINK_H

#include "values/column.h"

/* Rows are passed on once they took about this much of the file. */
#define FC_ROW_BATCH_BYTES (32 * FC_KIB)

/* For each row, the reader adds a row to `rows`, whose type says what to read, and one to `ids` if
 * there is such a column. It then calls fc_row_sink_add, which may empty both. A failure of the
 * sink ends the reading; what the reader then does to its message does not matter. */
typedef struct fc_row_sink fc_row_sink;
struct fc_row_sink {
    fc_column *rows;
    fc_column *ids; /* Of `str?`: the client column, if the source names one. The sink checks it. */

    fc_buffer places; /* size_t for each row: its line or record, from 1. They never fall. */
    size_t bytes;
    fc_status (*flush)(fc_row_sink *sink, fc_error *err);
};

/* `bytes` is about what the row took in the file, and above 0. */
static inline fc_status fc_row_sink_add(fc_row_sink *sink, size_t place, size_t bytes,
                                        fc_error *err) {
    *FC_PUSH(size_t, &sink->places) = place;
    sink->bytes += bytes;
    return sink->bytes < FC_ROW_BATCH_BYTES ? FC_OK : sink->flush(sink, err);
}

/* The same for any number of rows that were added together, whose places count up. */
static inline fc_status fc_row_sink_add_many(fc_row_sink *sink, size_t first_place, fc_error *err) {
    const size_t count = sink->rows->rows - FC_ITEM_COUNT(size_t, &sink->places);
    size_t *places = fc_buffer_extend(&sink->places, count * sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[i] = first_place + i;
    return sink->flush(sink, err);
}

#endif

/* Reads a run's clients by their positions in the input, fetching only the pages needed. */
#ifndef FC_STORE_PAGE_READER_H
#define FC_STORE_PAGE_READER_H

#include "store/payload.h"
#include "values/column.h"

typedef struct fc_page_reader fc_page_reader;

/* The shelf is the run's, even if the pages are a data set's. Its queue, and what `run` points to,
 * are borrowed until the reader is freed. `type` is the job's, which may have fewer fields than are
 * stored. */
fc_page_reader *fc_page_reader_new(const fc_shelf *shelf, const fc_run_record *run,
                                   const fc_type *type);
void fc_page_reader_free(fc_page_reader *reader); /* Accepts NULL. */

/* Appends clients from `position` on: at least one, at most `count`, and none beyond that page. */
fc_status fc_page_reader_read(fc_page_reader *reader, int64_t position, size_t count,
                              fc_column *ids, fc_column *data, fc_error *err);

/* Where the page of `position` ends. It reads only the index. */
fc_status fc_page_reader_find_end(fc_page_reader *reader, int64_t position, int64_t *end,
                                  fc_error *err);

/* FC_ERR_GONE unless the index and its first page, the oldest of all, can still be read. */
fc_status fc_pages_check_first(const fc_shelf *shelf, const fc_payload *index, int64_t clients,
                               fc_error *err);

#endif

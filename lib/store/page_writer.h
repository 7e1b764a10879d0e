/* Puts a run's clients on the queue, once, in small pages with an index. */
#ifndef FC_STORE_PAGE_WRITER_H
#define FC_STORE_PAGE_WRITER_H

#include "base/thread.h"
#include "store/payload.h"
#include "values/column.h"

/* The most clients in a page. Shards that are a multiple of it share no page of small clients. */
#define FC_PAGE_CLIENTS 1024

/* Pages that are encoded but not yet stored. */
typedef struct fc_page_pile {
    fc_buffer bytes;
    fc_buffer pages; /* fc_index_entry, with only `clients` and the payload's size. */
} fc_page_pile;

/* Each full pile is stored by a second thread, while the caller reads the clients of the next. */
typedef struct fc_page_writer {
    fc_column *ids, *data; /* The open page: add a client to both, then call ..._added. */

    /* Of all the pages, once the writer is finished. */
    int64_t clients, bytes;
    uint64_t digest;

    size_t most_clients, most_bytes;
    fc_page_pile filling;
    fc_errand errand;

    /* These and `digest` are the errand's while it runs. */
    fc_page_pile storing;
    fc_payload_batch batch;
    fc_buffer pages, nodes; /* fc_index_entry: of the open index node, and of the root. */
    fc_buffer scratch;
} fc_page_writer;

/* `sampled` makes smaller pages, for rounds that read a few clients here and there. A shelf without
 * a queue stores nothing, and only takes the counts and the digest. */
fc_page_writer fc_page_writer_new(const fc_shelf *shelf, const fc_type *type, bool sampled);
void fc_page_writer_free(fc_page_writer *writer);

fc_status fc_page_writer_added(fc_page_writer *writer, fc_error *err);

/* In place of adding clients: takes on all the pages that another writer of this run finished with
 * `index`, and with these counts and digest. */
fc_status fc_page_writer_adopt(fc_page_writer *writer, const fc_payload *index, int64_t clients,
                               int64_t bytes, uint64_t digest, fc_error *err);

/* Stores what is left, and gives the root of the index. */
fc_status fc_page_writer_finish(fc_page_writer *writer, fc_payload *index, fc_error *err);

#endif

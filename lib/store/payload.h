/* The one chunking layer. Bytes too many for a message are stored in chunks, and the message
 * carries their place and digest. */
#ifndef FC_STORE_PAYLOAD_H
#define FC_STORE_PAYLOAD_H

#include "base/pieces.h"
#include "base/random.h"
#include "store/outbox.h"
#include "values/shared_value.h"

/* Where a run's or a data set's payloads lie: FC_TOPIC_BLOBS or FC_TOPIC_CLIENTS. All of it is
 * borrowed. */
typedef struct fc_shelf {
    fc_queue *queue;
    fc_topic topic;
    const char *run;   /* Or a data set's fc_owner. */
    fc_random *nonces; /* For storing. */
} fc_shelf;

/* Up to `inline_limit` bytes stay in *payload, which then borrows them. More are stored, to be
 * freed with `round`. */
fc_status fc_payload_store(const fc_shelf *shelf, int64_t round, fc_bytes bytes,
                           size_t inline_limit, fc_payload *payload, fc_error *err);

/* The same. Pieces that stay in *payload are joined first. */
fc_status fc_payload_store_pieces(const fc_shelf *shelf, int64_t round, fc_pieces *pieces,
                                  size_t inline_limit, fc_payload *payload, fc_error *err);

/* *bytes is borrowed from the payload or from `scratch`, and matches the digest.
 * FC_ERR_GONE: a chunk has been deleted. FC_ERR_UNEQUIPPED: this process has no room for it. */
fc_status fc_payload_load(const fc_shelf *shelf, const fc_payload *payload, fc_buffer *scratch,
                          fc_bytes *bytes, fc_error *err);

/* Loads a payload that is one row of `type`, in little more memory than the value takes. The caller
 * owns *out, which is NULL on failure. */
fc_status fc_payload_load_value(const fc_shelf *shelf, const fc_payload *payload,
                                const fc_type *type, fc_shared_value **out, fc_error *err);

/* Adds the record of one chunk of a stored payload, whose content is `bytes`. */
void fc_payload_add_chunk(const fc_shelf *shelf, const fc_payload *payload, fc_bytes bytes,
                          size_t index, fc_outbox *records);

/* Whether a record's key is that of a payload's first chunk, and if so the payload's nonce. */
bool fc_payload_begins_with(fc_bytes key, uint64_t *nonce);

/* Adds the records of a stored payload, by their keys alone, for fc_queue_release. */
void fc_payload_list_records(const fc_shelf *shelf, const fc_payload *payload, fc_outbox *records);

/* Where a stored payload lies, if no other record came between its chunks. */
fc_stretch fc_payload_stretch(const fc_shelf *shelf, const fc_payload *payload);

/* Stores many payloads with few round trips. Starts with `shelf` and `round`, the rest zero. */
typedef struct fc_payload_batch {
    fc_shelf shelf;
    int64_t round;
    fc_buffer payloads; /* fc_payload, in the order added; complete after a flush. */

    fc_outbox outbox;
    fc_buffer owners; /* size_t for each unsent record: its payload if it is the first chunk. */
    int32_t partition;
} fc_payload_batch;

fc_status fc_payload_batch_add(fc_payload_batch *batch, fc_bytes bytes, fc_error *err);
fc_status fc_payload_batch_flush(fc_payload_batch *batch, fc_error *err);
void fc_payload_batch_free(fc_payload_batch *batch);

#endif

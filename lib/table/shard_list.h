/* The shards that a sum by key has counted, as a chain of ShardLists (schemas/shard_list.avsc). A
 * checkpoint names the newest in place of its accumulator, so a commit costs only what it adds. */
#ifndef FC_TABLE_SHARD_LIST_H
#define FC_TABLE_SHARD_LIST_H

#include "table/changes.h"

/* Adds to `lists` the fc_payload of each list in the chain, newest first; none if `head` is a plain
 * accumulator. FC_ERR_CORRUPT: the chain is damaged, or has more than `most` lists. */
fc_status fc_shard_lists_find(const fc_blobs *blobs, const fc_payload *head, size_t most,
                              fc_buffer *lists, fc_error *err);

/* Replaces *list by a ShardList that borrows nothing. */
fc_status fc_shard_list_load(const fc_blobs *blobs, const fc_payload *payload, fc_message *list,
                             fc_error *err);

fc_status fc_shard_list_store(const fc_blobs *blobs, int64_t exchange, const fc_shard_list *list,
                              fc_payload *payload, fc_error *err);

#endif

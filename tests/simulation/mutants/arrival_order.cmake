# Partials are merged in the order in which they arrive.
set(source stages/collect/collect.c)
set(right [[fc_message_copy(&kept, fc_collector_partial(collector, message->shard));]])
set(wrong [[fc_message_copy(&kept, fc_collector_partial(collector, collector->next.checkpoint.next_shard));]])

# Partials are merged in the order in which they arrive.
set(source stages/collect.c)
set(right [[fc_message_copy(&kept, partial_of(collector, message->shard));]])
set(wrong [[fc_message_copy(&kept, partial_of(collector, collector->next.checkpoint.next_shard));]])

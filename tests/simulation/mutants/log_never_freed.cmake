# Links that are no longer needed stay on the queue.
set(source stages/collect/tables.c)
set(right [[links.size > 0 ||]])
set(wrong [[links.size > 0 &&]])

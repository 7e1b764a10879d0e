# Links that are no longer needed stay on the queue.
set(source stages/collect/tables.c)
set(right [[status == FC_OK && links.size > 0]])
set(wrong [[status != FC_OK && links.size > 0]])

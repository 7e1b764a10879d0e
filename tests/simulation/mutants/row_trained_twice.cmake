# After a failure, write_back reads the rows that its first try wrote.
set(source stages/collect/tables.c)
set(right [[&collector->saved.checkpoint.changes, overlay, err);]])
set(wrong [[collector->saved.checkpoint.pending_changes.size ? &collector->saved.checkpoint.pending_changes : &collector->saved.checkpoint.changes, overlay, err);]])

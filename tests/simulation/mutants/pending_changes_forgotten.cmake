# Each commit within an exchange drops the states of those before it.
set(source stages/collect/tables.c)
set(right [[next->pending_changes.size ? next->pending_changes : next->changes;]])
set(wrong [[next->changes;]])

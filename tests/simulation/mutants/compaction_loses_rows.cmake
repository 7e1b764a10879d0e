# Compacting drops a link without copying the rows that still count.
set(source lib/table/overlay.c)
set(right [[if (use->live_bytes > 0) status = copy_live_rows]])
set(wrong [[if (use->live_bytes < 0) status = copy_live_rows]])

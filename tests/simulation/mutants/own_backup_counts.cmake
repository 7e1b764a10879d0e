# Fan-out counts a backup that went to another lane of the stuck worker, and makes no other.
set(source stages/fanout/recovery.c)
set(right [[if (!is_same_worker && stands(]])
set(wrong [[if ((!is_same_worker || flight->attempts > 0) && stands(]])

# Fan-out takes a stuck worker's own claims for those of a backup.
set(source stages/fanout/recovery.c)
set(right [[if (!is_same_worker && stands(]])
set(wrong [[(void)is_same_worker;
    if (stands(]])

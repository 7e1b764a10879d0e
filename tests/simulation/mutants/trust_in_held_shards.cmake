# A worker drops a task because an old checkpoint says that its shard is held.
set(source lib/runner/slots.c)
set(right [[fc_board_refresh(&runner->board, FC_SCAN_SETTLED, err) : FC_OK;]])
set(wrong [[((void)err, FC_OK) : FC_OK;]])

# A worker drops a task because an old checkpoint says that its shard is held.
set(source lib/runner/runner.c)
set(right [[const fc_status status = fc_board_refresh(&runner->board, FC_SCAN_SETTLED, err);]])
set(wrong [[const fc_status status = ((void)err, FC_OK);]])

# An older worker serves a run whose checkpoints it cannot read.
set(source lib/store/board.c)
set(right [[if (!fc_board_is_too_new(board, id)) *FC_PUSH]])
set(wrong [[if (kind_in_key(record->key, run.text) == FC_MESSAGE_RUN) *FC_PUSH]])

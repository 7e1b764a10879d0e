# A state that is to be saved is freed with its round.
set(source stages/collect/rounds.c)
set(right [[is_saved || is_last ? 0]])
set(wrong [[is_last ? 0]])

# Fan-out issues the whole window again for each of two collectors that take a run over in turn.
set(source stages/fanout/fanout.c)
set(right [[if (is_repeat && flight->is_repeat) continue;]])
set(wrong [[]])
set(seed 44224)

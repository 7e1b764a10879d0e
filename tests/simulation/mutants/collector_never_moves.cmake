# A run stays with a collector that cannot serve it.
set(source stages/collect/takeover.c)
set(right [[refusal->lane_count >= (size_t)lanes ||]])
set(wrong [[lanes > 0 ||]])

# A client whose update is refused gets its new state all the same.
set(source stages/map/shard_outcome.c)
set(right [[else if (is_next(&outcome->refused, refusals, i - failures))
            refusals++;]])
set(wrong [[else if (refusals > 0)
            refusals++;]])

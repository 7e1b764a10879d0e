# A map worker forgets its slices after each shard.
set(source lib/db/received_slices.c)
set(right [[if (version > received->version) fc_slice]])
set(wrong [[if (version >= received->version) fc_slice]])

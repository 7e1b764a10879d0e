# A replica takes a link for applied although it failed halfway.
set(source lib/table/overlay.c)
set(right [[if (status == FC_OK) overlay->serial = changes->serial;]])
set(wrong [[overlay->serial = changes->serial;]])

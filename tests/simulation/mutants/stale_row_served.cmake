# A replica passes over the links that came while it was not asked.
set(source lib/table/overlay.c)
set(right [[FC_MAX(overlay->serial + 1, overlay->oldest);]])
set(wrong [[overlay->serial && !overlay->for_compacting ? FC_MAX(overlay->serial + 1, link.changes.serial) : overlay->oldest;]])

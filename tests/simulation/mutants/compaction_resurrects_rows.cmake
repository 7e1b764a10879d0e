# Compacting also copies rows that have been replaced.
set(source lib/table/overlay.c)
set(right [[status != FC_OK || row.link != at->link || row.page != at->index]])
set(wrong [[status != FC_OK || at->page->is_original]])

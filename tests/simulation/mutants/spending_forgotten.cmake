# A collector that takes a run over counts the privacy that it spends from nothing.
set(source stages/collect/privacy.c)
set(right [[collector->saved.checkpoint.ledger);]])
set(wrong [[fc_buffer_bytes(&collector->ledger));]])

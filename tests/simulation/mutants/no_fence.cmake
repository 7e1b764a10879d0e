# Each collector writes under a name of its own, so none fences the one before.
set(source lib/runner/slots.c)
set(right [[fc_writer_open(runner->options.queue, name.text,]])
set(wrong [[fc_writer_open(runner->options.queue, name.text + fc_random_nonce() % 8,]])

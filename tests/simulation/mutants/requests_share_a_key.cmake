# Two workers' requests for one batch replace each other, and a recording lacks the slices of one.
set(source lib/messages/message.c)
set(right [[m->request.batch, m->request.keys.digest]])
set(wrong [[m->request.batch, UINT64_C(0)]])

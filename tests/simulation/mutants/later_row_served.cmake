# A replica that has gone on answers a late request with the rows that it has now.
set(source lib/runner/scope.c)
set(right [[*overlay = is_ahead ? NULL : slot->overlay;]])
set(wrong [[*overlay = slot->overlay;]])

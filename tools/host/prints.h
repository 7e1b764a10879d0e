/* The child's side of engine/child/prints.h. Calls cost nothing more until something is printed. */
#ifndef FC_HOST_PRINTS_H
#define FC_HOST_PRINTS_H

#include "engine/child/protocol.h"

/* Before any of users' code is loaded. */
void host_watch_prints(fc_host_progress *shared);

void host_await_reader(void);

/* After each call, and before `running` names the next. */
static inline void host_hand_over_prints(const fc_host_progress *progress) {
    if (atomic_load_explicit(&progress->has_printed, memory_order_relaxed)) host_await_reader();
}

#endif

/* How much more memory this process could take. Asking reads a few files of /proc and /sys. */
#ifndef FC_BASE_HEADROOM_H
#define FC_BASE_HEADROOM_H

#include "base/fail.h"
#include "base/memory.h"

#include <sys/types.h>

/* Less than this is taken without asking. */
#define FC_SMALL_BYTES (16 * FC_MIB)

/* The least that the machine and this process's cgroups have left. */
size_t fc_headroom_of_machine(void);

/* The same, within RLIMIT_DATA and RLIMIT_AS too, and less a margin for everything small. */
size_t fc_headroom(void);

/* FC_ERR_UNEQUIPPED unless there is room for `bytes`. */
fc_status fc_headroom_check(size_t bytes, fc_error *err);

/* The memory that a process has written to and shares with no other; 0 if it is gone. */
size_t fc_private_bytes(pid_t process);

#endif

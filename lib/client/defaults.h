/* The one set of defaults, for the command line and the C API alike. */
#ifndef FC_CLIENT_DEFAULTS_H
#define FC_CLIENT_DEFAULTS_H

#include "client/submit.h"

#define FC_DEFAULT_CLIENT_TIMEOUT_MINUTES 10
#define FC_DEFAULT_SERVER_TIMEOUT_HOURS 1
#define FC_DEFAULT_CLIENT_MEMORY_MB 8192
#define FC_DEFAULT_CLIENT_DISK_MB 8192
#define FC_DEFAULT_OUTAGE_MS 60000

/* A submission of `job`, which it borrows, with no inputs yet. */
fc_submission fc_default_submission(const fc_job *job);

/* The cores that this process may use. */
int fc_default_workers(void);

#endif

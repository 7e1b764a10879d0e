#include "client/defaults.h"

#include <sched.h>

int fc_default_workers(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

fc_submission fc_default_submission(const fc_job *job) {
    const int64_t minute_ms = 60000, mib = FC_MIB;
    return (fc_submission){
        .job = job,
        .patience.outage_ms = FC_DEFAULT_OUTAGE_MS,
        .limits = {.client_timeout_ms = minute_ms * FC_DEFAULT_CLIENT_TIMEOUT_MINUTES,
                   .server_timeout_ms = 60 * minute_ms * FC_DEFAULT_SERVER_TIMEOUT_HOURS,
                   .client_memory_bytes = mib * FC_DEFAULT_CLIENT_MEMORY_MB,
                   .client_disk_bytes = mib * FC_DEFAULT_CLIENT_DISK_MB}};
}

/* The type of clients that are stored ahead of any run. */
#ifndef FC_TOOL_CLIENT_TYPE_H
#define FC_TOOL_CLIENT_TYPE_H

#include <fedcast/type.h>

/* Exactly one of --type and a job's path must be given. Without a `step_name`, a job of steps gives
 * the type from which all of them can pick their fields. The caller owns *out. */
fc_status fc_client_type_of(const char *spelled, const char *job_path, const char *step_name,
                            fc_type **out, fc_error *err);

#endif

/* The type of clients that are stored ahead of any run. */
#ifndef FC_TOOL_CLIENT_TYPE_H
#define FC_TOOL_CLIENT_TYPE_H

#include <fedcast/type.h>

/* Exactly one of --type and a job's path must be given. The caller owns *out. */
fc_status fc_client_type_of(const char *spelled, const char *job_path, fc_type **out,
                            fc_error *err);

#endif

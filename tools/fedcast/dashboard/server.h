/* The dashboard's HTTP server, on threads of its own. */
#ifndef FC_DASHBOARD_SERVER_H
#define FC_DASHBOARD_SERVER_H

#include "dashboard/access.h"
#include "dashboard/observer.h"

typedef struct fc_server fc_server;

/* Both are borrowed until it is stopped. *out is NULL on failure. */
fc_status fc_server_start(const fc_access *access, fc_observer *observer, fc_server **out,
                          fc_error *err);
void fc_server_stop(fc_server *server); /* Also frees it. Accepts NULL. */

const char *fc_server_url(const fc_server *server);

#endif

/* What the dashboard answers to each path, apart from HTTP's plumbing. */
#ifndef FC_DASHBOARD_ROUTES_H
#define FC_DASHBOARD_ROUTES_H

#include "dashboard/lookout.h"

#define FC_HEALTH_PATH "/healthz"

typedef struct fc_reply {
    unsigned code;
    const char *type; /* Static. */
    fc_buffer body;   /* The caller frees it. */
} fc_reply;

fc_reply fc_route(fc_lookout *lookout, const char *path);
fc_reply fc_reply_error(unsigned code, const char *message);

#endif

/* What the dashboard answers to each path, apart from HTTP's plumbing. */
#ifndef FC_DASHBOARD_ROUTES_H
#define FC_DASHBOARD_ROUTES_H

#include "dashboard/download.h"

#define FC_HEALTH_PATH "/healthz"

typedef struct fc_http_request {
    const char *path;
    const char *(*argument)(void *context, const char *name); /* Of the query; NULL if not given. */
    void *context;
} fc_http_request;

typedef struct fc_reply {
    unsigned code;
    const char *type;      /* Static. */
    fc_buffer body;        /* The caller frees it. */
    fc_download *download; /* If not NULL, it takes the place of the body. Likewise. */
} fc_reply;

fc_reply fc_route(fc_observer *observer, const fc_http_request *request);
fc_reply fc_reply_error(unsigned code, const char *message);

#endif

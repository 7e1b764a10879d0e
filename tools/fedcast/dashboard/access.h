/* Where the dashboard listens, and whom it lets in. */
#ifndef FC_DASHBOARD_ACCESS_H
#define FC_DASHBOARD_ACCESS_H

#include "base/buffer.h"

#include <netinet/in.h>

#define FC_MIN_TOKEN_BYTES 16
#define FC_MAX_TOKEN_BYTES 1024

typedef union fc_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} fc_address;

typedef struct fc_access {
    fc_address address;
    char token[FC_MAX_TOKEN_BYTES + 1]; /* Empty if none is asked for. */
} fc_access;

/* `listen` is "127.0.0.1:8080", "[::1]:8080" or "localhost:8080". The token comes from the file, or
 * else from `token`; either may be NULL. FC_ERR_INPUT also refuses any address but loopback without
 * a token. */
fc_status fc_access_load(const char *listen, const char *token_file, const char *token,
                         fc_access *access, fc_error *err);

/* Without a token, another site's page could read the dashboard by pointing its own name at
 * loopback. Such a request carries that name as its Host. `host` may be NULL. */
bool fc_access_admits_host(const fc_access *access, const char *host);

/* Takes the same time however much of `offered`, which may be NULL, is right. */
bool fc_access_admits_token(const fc_access *access, const char *offered);

#endif

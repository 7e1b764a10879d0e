#include "dashboard/server.h"

#include "dashboard/routes.h"

#include <microhttpd.h>
#include <netdb.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 128, IDLE_S = 10, DOWNLOAD_BLOCK_BYTES = 32768 };

struct fc_server {
    const fc_access *access;
    fc_observer *observer;
    struct MHD_Daemon *daemon;
    char url[128];
};

static const struct {
    const char *name, *value;
} fixed_headers[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

static const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_token(const fc_server *server, struct MHD_Connection *connection) {
    static const char bearer[] = "Bearer ";
    const char *authorization = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (authorization && strncasecmp(authorization, bearer, strlen(bearer)) == 0)
        return fc_access_admits_token(server->access, authorization + strlen(bearer));
    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(connection, &password);
    const bool is_admitted = fc_access_admits_token(server->access, password);
    MHD_free(user);
    MHD_free(password);
    return is_admitted;
}

static const char *argument(void *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static fc_reply decide(const fc_server *server, struct MHD_Connection *connection,
                       const char *method, const char *path) {
    if (!fc_access_admits_host(server->access, header(connection, MHD_HTTP_HEADER_HOST)))
        return fc_reply_error(MHD_HTTP_FORBIDDEN,
                              "without a token, only localhost and loopback addresses are served");
    if (strcmp(path, FC_HEALTH_PATH) != 0 && !has_token(server, connection))
        return fc_reply_error(MHD_HTTP_UNAUTHORIZED,
                              "give the token, as a bearer token or as any user's password");
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return fc_reply_error(MHD_HTTP_METHOD_NOT_ALLOWED, "the dashboard is read-only");
    return fc_route(server->observer, &(fc_http_request){path, argument, connection});
}

/* After an error the last chunk is not sent, so no client takes the file for a whole one. */
static ssize_t read_download(void *download, uint64_t position, char *block, size_t room) {
    (void)position;
    size_t size;
    fc_error ignored;
    if (fc_download_read(download, block, room, &size, &ignored) != FC_OK)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    return size ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

static void free_download(void *download) {
    fc_download_free(download);
}

/* Takes the reply's body or download. */
static struct MHD_Response *response_of(fc_reply *reply) {
    struct MHD_Response *response =
        reply->download
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, DOWNLOAD_BLOCK_BYTES,
                                                read_download, reply->download, free_download)
            : MHD_create_response_from_buffer(reply->body.size, reply->body.data,
                                              MHD_RESPMEM_MUST_COPY);
    fc_buffer_free(&reply->body);
    if (!response) fc_download_free(reply->download);
    return response;
}

/* The library fixes the parameters' types. */
static enum MHD_Result respond(void *server, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *upload,
                               size_t *upload_size, // NOLINT(readability-non-const-parameter)
                               void **request) {
    (void)version, (void)upload, (void)upload_size, (void)request;
    fc_reply reply = decide(server, connection, method, path);
    struct MHD_Response *response = response_of(&reply);
    if (!response) return MHD_NO;

    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.type);
    for (size_t i = 0; i < FC_COUNT_OF(fixed_headers); i++)
        MHD_add_response_header(response, fixed_headers[i].name, fixed_headers[i].value);
    if (reply.code == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
                                "Basic realm=\"fedcast\"");
    if (reply.code == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const enum MHD_Result result = MHD_queue_response(connection, reply.code, response);
    MHD_destroy_response(response);
    return result;
}

static void set_url(fc_server *server, const fc_address *address) {
    char host[INET6_ADDRSTRLEN] = "", port[8] = "";
    getnameinfo(&address->any, sizeof *address, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(server->url, sizeof server->url,
             address->any.sa_family == AF_INET6 ? "http://[%s]:%s/" : "http://%s:%s/", host, port);
}

/* The library could do this, but would not say why it failed. The caller closes *listener. */
static fc_status listen_on(fc_server *server, int *listener, fc_error *err) {
    fc_address address = server->access->address;
    socklen_t size = sizeof address;
    set_url(server, &address);
    *listener = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*listener < 0 ||
        setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(*listener, &address.any, size) != 0 || listen(*listener, SOMAXCONN) != 0 ||
        getsockname(*listener, &address.any, &size) != 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot listen on %s", server->url);
    set_url(server, &address);
    return FC_OK;
}

fc_status fc_server_start(const fc_access *access, fc_observer *observer, fc_server **out,
                          fc_error *err) {
    fc_server *server = fc_alloc(1, sizeof *server);
    *server = (fc_server){.access = access, .observer = observer};
    int listener;
    fc_status status = listen_on(server, &listener, err);
    if (status == FC_OK) {
        server->daemon =
            MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL,
                             NULL, respond, server, MHD_OPTION_LISTEN_SOCKET, listener,
                             MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                             MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S, MHD_OPTION_END);
        if (!server->daemon) status = fc_fail(err, FC_ERR_SYSTEM, "cannot start the HTTP server");
    }
    *out = status == FC_OK ? server : NULL;
    if (status == FC_OK) return FC_OK;
    if (listener >= 0) close(listener);
    free(server);
    return status;
}

void fc_server_stop(fc_server *server) {
    if (!server) return;
    MHD_stop_daemon(server->daemon);
    free(server);
}

const char *fc_server_url(const fc_server *server) {
    return server->url;
}

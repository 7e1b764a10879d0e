#include "dashboard/access.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

/* Reads a host that is not a name to be resolved. *rest is what follows it. */
static bool parse_host(const char *text, fc_address *address, const char **rest) {
    const bool is_v6 = text[0] == '[';
    const size_t size = strcspn(text + is_v6, is_v6 ? "]" : ":");
    char host[INET6_ADDRSTRLEN] = {0};
    if (size >= sizeof host || (is_v6 && text[1 + size] != ']')) return false;
    memcpy(host, text + is_v6, size);
    *rest = text + size + (is_v6 ? 2 : 0);
    memset(address, 0, sizeof *address);
    address->any.sa_family = is_v6 ? AF_INET6 : AF_INET;
    if (is_v6) return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
    const char *numeric = strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    return inet_pton(AF_INET, numeric, &address->v4.sin_addr) == 1;
}

static bool parse_port(const char *text, fc_address *address) {
    if (text[0] != ':' || !isdigit((unsigned char)text[1])) return false;
    char *end;
    const unsigned long port = strtoul(text + 1, &end, 10);
    if (address->any.sa_family == AF_INET6)
        address->v6.sin6_port = htons((uint16_t)port);
    else
        address->v4.sin_port = htons((uint16_t)port);
    return *end == '\0' && port <= UINT16_MAX;
}

static bool is_loopback(const fc_address *address) {
    if (address->any.sa_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static fc_status set_token(fc_access *access, fc_bytes token, const char *source, fc_error *err) {
    while (token.size > 0 && isspace(token.data[token.size - 1]))
        token.size--;
    bool is_sound = token.size >= FC_MIN_TOKEN_BYTES && token.size <= FC_MAX_TOKEN_BYTES;
    for (size_t i = 0; i < token.size; i++)
        is_sound &= token.data[i] > ' ' && token.data[i] <= '~';
    if (!is_sound)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s: a token is %d to %d printable ASCII characters without spaces, and "
                       "without a byte order mark; `openssl rand -hex 16` makes one",
                       source, FC_MIN_TOKEN_BYTES, FC_MAX_TOKEN_BYTES);
    memcpy(access->token, token.data, token.size);
    return FC_OK;
}

static fc_status read_token(fc_access *access, const char *path, fc_error *err) {
    fc_buffer content = {0};
    fc_status status = fc_file_read(path, FC_MIB, &content, err);
    if (status == FC_OK) status = set_token(access, fc_buffer_bytes(&content), path, err);
    fc_buffer_free(&content);
    return status;
}

fc_status fc_access_load(const char *listen, const char *token_file, const char *token,
                         fc_access *access, fc_error *err) {
    const char *port;
    memset(access, 0, sizeof *access);
    if (!parse_host(listen, &access->address, &port) || !parse_port(port, &access->address))
        return fc_fail(err, FC_ERR_INPUT,
                       "--listen %s: expected an IP address and a port, such as 127.0.0.1:8080 or "
                       "[::1]:8080",
                       fc_quote(fc_bytes_of(listen)).text);
    if (token_file) return read_token(access, token_file, err);
    if (token && *token) return set_token(access, fc_bytes_of(token), "FEDCAST_TOKEN", err);
    if (is_loopback(&access->address)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "--listen %s would show clients' ids to other hosts, so it needs a token: give "
                   "--token-file or set FEDCAST_TOKEN",
                   listen);
}

bool fc_access_admits_host(const fc_access *access, const char *host) {
    fc_address address;
    const char *port;
    if (access->token[0]) return true;
    return host && parse_host(host, &address, &port) && (!*port || parse_port(port, &address)) &&
           is_loopback(&address);
}

bool fc_access_admits_token(const fc_access *access, const char *offered) {
    if (!access->token[0]) return true;
    if (!offered || strlen(offered) > FC_MAX_TOKEN_BYTES) return false;
    /* Both are padded with zeros, so the time does not even tell the token's length. */
    char padded[sizeof access->token] = {0};
    snprintf(padded, sizeof padded, "%s", offered);
    volatile unsigned char difference = 0;
    for (size_t i = 0; i < sizeof padded; i++)
        difference |= (unsigned char)(padded[i] ^ access->token[i]);
    return difference == 0;
}

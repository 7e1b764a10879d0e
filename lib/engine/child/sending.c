/* What goes to a child through its socket: requests, and the files of shared values. */
#include "engine/child/process.h"

#include <sys/socket.h>

/* `file` is a descriptor that goes with it, or -1. */
static bool send_request(const fc_child *child, const fc_host_request *request, int file) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)request, sizeof *request},
                             .msg_iovlen = 1};
    if (file >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &file, sizeof file);
    }
    return sendmsg(child->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

static bool send_value(const fc_child *child, fc_host_request_kind kind, fc_value_file value,
                       int file) {
    fc_host_request request;
    memset(&request, 0, sizeof request); /* Its padding is sent too. */
    request.kind = kind;
    request.value = value;
    return send_request(child, &request, file);
}

/* Gives SIZE_MAX if the process does not have it. */
static size_t find_open_value(const fc_child *child, uint64_t serial) {
    for (size_t i = 0; i < FC_ITEM_COUNT(uint64_t, &child->open_values); i++) {
        if (FC_ITEMS(const uint64_t, &child->open_values)[i] == serial) return i;
    }
    return SIZE_MAX;
}

static bool open_value(fc_child *child, const fc_shared_value *value) {
    fc_value_file file;
    const int descriptor = fc_shared_value_file(value, &file);
    if (find_open_value(child, file.serial) != SIZE_MAX) return true;
    *FC_PUSH(uint64_t, &child->open_values) = file.serial;
    return send_value(child, FC_HOST_OPEN_VALUE, file, descriptor);
}

bool fc_child_send(fc_child *child, const fc_host_request *request, const fc_calls *calls) {
    for (size_t i = 0; i < request->argument_count; i++) {
        if (request->serials[i] && !open_value(child, calls->arguments[i].value)) return false;
    }
    return send_request(child, request, -1);
}

/* If the process has died, its next request finds that out. */
void fc_child_close_value(fc_child *child, uint64_t serial) {
    const size_t index = find_open_value(child, serial);
    if (index == SIZE_MAX) return;
    FC_REMOVE(uint64_t, &child->open_values, index);
    send_value(child, FC_HOST_CLOSE_VALUE, (fc_value_file){.serial = serial}, -1);
}

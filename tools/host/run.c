/* The life of a child: it answers requests, and ends with its parent. */
#include "serve.h"

#include "base/file.h"
#include "prints.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static _Noreturn void end_as_orphan(const host *self) {
    if (self->folder) fc_folder_remove(self->folder);
    kill(-getpid(), SIGKILL); /* We lead a process group, with whatever users' code started. */
    _exit(1);
}

/* PR_SET_PDEATHSIG would fire when the thread that started us ends. The socket closes only with the
 * parent's whole process. */
static void *follow_parent(void *self) {
    struct pollfd socket = {.fd = FC_HOST_SOCKET_FD, .events = POLLRDHUP};
    while (poll(&socket, 1, -1) <= 0) {
    }
    end_as_orphan(self);
}

static fc_status settle_in(host *self, fc_error *err) {
    for (int fd = FC_HOST_SOCKET_FD; fd < FC_HOST_FILE_FD(FC_HOST_FILE_COUNT); fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    pthread_t thread;
    errno = pthread_create(&thread, NULL, follow_parent, self);
    if (errno) return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot start a thread");
    return host_open(self, err);
}

static fc_host_progress *progress; /* For the signal handler. */

/* Code that is refused memory uses NULL or aborts, which a larger machine would have spared it. */
static void note_crash(int signal_number) {
    if (errno == ENOMEM) atomic_store(&progress->lacked_memory, true);
    raise(signal_number);
}

/* A handler that users' code or a sanitizer has set stays. */
static void watch_for_crash(int signal_number) {
    struct sigaction action;
    if (sigaction(signal_number, NULL, &action) != 0 || action.sa_handler != SIG_DFL) return;
    action = (struct sigaction){.sa_handler = note_crash, .sa_flags = (int)SA_RESETHAND};
    sigaction(signal_number, &action, NULL);
}

static void send_reply(const fc_host_reply *reply) {
    const size_t size = reply->status == FC_OK ? sizeof reply->status : sizeof *reply;
    while (send(FC_HOST_SOCKET_FD, reply, size, MSG_NOSIGNAL) < 0 && errno == EINTR) {
    }
}

/* *file is the descriptor that came with it, or -1. */
static bool receive_request(fc_host_request *request, int *file) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *file)];
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t size;
    do
        size = recvmsg(FC_HOST_SOCKET_FD, &message, MSG_CMSG_CLOEXEC);
    while (size < 0 && errno == EINTR);
    if (size != sizeof *request) return false;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *file = -1;
    if (rights) memcpy(file, CMSG_DATA(rights), sizeof *file);
    return true;
}

static void await_work(host *self, fc_host_request *request) {
    for (;;) {
        int file;
        if (!receive_request(request, &file)) end_as_orphan(self);
        switch (request->kind) {
        case FC_HOST_WORK: return;
        case FC_HOST_OPEN_VALUE: host_open_value(self, &request->value, file); break;
        case FC_HOST_CLOSE_VALUE: host_close_value(self, request->value.serial); break;
        }
    }
}

static fc_status answer(host *self, const fc_host_request *request, fc_error *err) {
    if (request->description.count == 0) return host_serve(self, request, err);
    const fc_status status = host_load(self, request, err);
    watch_for_crash(SIGSEGV);
    watch_for_crash(SIGABRT);
    return status;
}

void host_run(host *self) {
    fc_host_reply reply = {0};
    fc_status status = settle_in(self, &reply.error);
    progress = self->progress;
    if (status == FC_OK) host_watch_prints(progress);
    do {
        fc_host_request request;
        await_work(self, &request);
        if (status == FC_OK) status = answer(self, &request, &reply.error);
        reply.status = (int32_t)status;
        send_reply(&reply);
    } while (status == FC_OK);
    _exit(0); /* Users' exit handlers might hang or crash. */
}

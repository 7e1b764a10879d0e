/* The process in which fedcast runs one native or TensorFlow computation. */
#include "serve.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* PR_SET_PDEATHSIG would fire when the thread that started us ends. The socket closes only with the
 * parent's whole process. */
static void *follow_parent(void *unused) {
    struct pollfd socket = {.fd = FC_HOST_SOCKET_FD, .events = POLLRDHUP};
    while (poll(&socket, 1, -1) <= 0) {
    }
    kill(-getpid(), SIGKILL); /* We lead a process group, with whatever users' code started. */
    _exit(1);
    return unused;
}

static fc_status settle_in(fc_error *err) {
    for (int fd = FC_HOST_SOCKET_FD; fd < FC_HOST_FILE_FD(FC_HOST_FILE_COUNT); fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    setvbuf(stdout, NULL, _IOLBF, 0); /* This process is killed, not asked to exit. */
    pthread_t thread;
    errno = pthread_create(&thread, NULL, follow_parent, NULL);
    return errno ? fc_fail_errno(err, FC_ERR_SYSTEM, "cannot start a thread") : FC_OK;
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

static bool send_reply(const fc_host_reply *reply) {
    const size_t size = reply->status == FC_OK ? sizeof reply->status : sizeof *reply;
    return send(FC_HOST_SOCKET_FD, reply, size, MSG_NOSIGNAL) >= 0 && reply->status == FC_OK;
}

static bool receive_request(fc_host_request *request) {
    ssize_t size;
    do
        size = recv(FC_HOST_SOCKET_FD, request, sizeof *request, 0);
    while (size < 0 && errno == EINTR);
    return size == sizeof *request;
}

int main(int argc, char **argv) {
    if (argc != 3 || strcmp(argv[1], FC_HOST_GREETING) != 0) {
        fputs(FC_HOST_PROGRAM " is started by fedcast " FC_VERSION ", and by nothing else\n",
              stderr);
        return 2;
    }
    host self = {0};
    fc_host_reply reply = {0};
    reply.status = (int32_t)settle_in(&reply.error);
    if (reply.status == FC_OK) reply.status = (int32_t)host_open(&self, argv[2], &reply.error);
    progress = self.progress;
    if (reply.status == FC_OK) {
        watch_for_crash(SIGSEGV);
        watch_for_crash(SIGABRT);
    }
    fc_host_request request;
    while (send_reply(&reply) && receive_request(&request))
        reply.status = (int32_t)host_serve(&self, &request, &reply.error);
    _exit(0); /* Users' exit handlers might hang or crash. */
}

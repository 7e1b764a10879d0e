#include "prints.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static fc_host_progress *progress; /* For the signal handler. */
static int output = -1;            /* The pipe, whatever users' code does to descriptors 1 and 2. */

static void note_print(int signal_number) {
    (void)signal_number;
    atomic_store(&progress->has_printed, true);
}

/* The kernel signals a write to the pipe before that write returns, so even the first is noticed in
 * time. Later signals are ignored, and interrupt nothing. */
void host_watch_prints(fc_host_progress *shared) {
    setvbuf(stdout, NULL, _IONBF, 0); /* A crash must not take half a line with it. */
    if (!shared->is_piped) return;
    progress = shared;
    output = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, FC_HOST_FILE_FD(FC_HOST_FILE_COUNT));
    const struct sigaction once = {.sa_handler = note_print,
                                   .sa_flags = (int)(SA_RESETHAND | SA_RESTART | SA_ONSTACK)};
    sigaction(FC_HOST_PRINT_SIGNAL, &once, NULL);
}

/* Another thread may keep the pipe from ever being empty. The second read from now began after the
 * call had ended, and so has taken all that the call printed. */
void host_await_reader(void) {
    if (output < 0) return;
    const unsigned first = atomic_load(&progress->reads);
    for (unsigned reads = first; reads - first < 2; reads = atomic_load(&progress->reads)) {
        int unread;
        if (ioctl(output, FIONREAD, &unread) != 0 || unread == 0) return;
        syscall(SYS_futex, &progress->reads, FUTEX_WAIT, reads, NULL);
    }
}

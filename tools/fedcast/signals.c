#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

/* A handler can reach nothing but globals. */
static atomic_int first_caught, times_caught;

static void note_signal(int number) {
    int none = 0;
    atomic_compare_exchange_strong(&first_caught, &none, number);
    if (number != SIGPIPE && atomic_fetch_add(&times_caught, 1) >= 1) signal(number, SIG_DFL);
}

void fc_signals_catch(void) {
    /* No SA_RESTART: a blocked read or write is to return, so that the signal is noticed. */
    const struct sigaction action = {.sa_handler = note_signal};
    struct sigaction hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, NULL); /* Not under nohup. */
    signal(SIGXFSZ, SIG_IGN); /* A file size limit is then an error with a cause. */
}

int fc_signal_caught(void) {
    return atomic_load(&first_caught);
}

int fc_signal_count(void) {
    return atomic_load(&times_caught);
}

void fc_signals_obey(void) {
    const int number = fc_signal_caught();
    if (!number) return;
    signal(number, SIG_DFL);
    fflush(stdout);
    raise(number);
}

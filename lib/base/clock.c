#include "base/clock.h"

#include <time.h>

static int64_t read_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t fc_monotonic_ms(void) {
    return read_ms(CLOCK_MONOTONIC);
}

int64_t fc_wall_ms(void) {
    return read_ms(CLOCK_REALTIME);
}

void fc_sleep_ms(int64_t duration_ms) {
    nanosleep(&(struct timespec){duration_ms / 1000, duration_ms % 1000 * 1000000}, NULL);
}

#include "base/clock.h"

static int64_t read_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t fc_monotonic_ms(void) {
    return read_us(CLOCK_MONOTONIC) / 1000;
}

int64_t fc_monotonic_us(void) {
    return read_us(CLOCK_MONOTONIC);
}

int64_t fc_wall_ms(void) {
    return read_us(CLOCK_REALTIME) / 1000;
}

struct timespec fc_wall_deadline(int wait_ms) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t nanoseconds = now.tv_nsec + (int64_t)wait_ms * 1000000;
    return (struct timespec){now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

void fc_sleep_ms(int64_t duration_ms) {
    nanosleep(&(struct timespec){duration_ms / 1000, duration_ms % 1000 * 1000000}, NULL);
}

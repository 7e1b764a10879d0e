/* Time, and the hook by which long work stays responsive. */
#ifndef FC_BASE_CLOCK_H
#define FC_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

int64_t fc_monotonic_ms(void);
int64_t fc_monotonic_us(void);
int64_t fc_wall_ms(void);                      /* Since the Unix epoch. */
struct timespec fc_wall_deadline(int wait_ms); /* For the timed waits of pthreads. */
void fc_sleep_ms(int64_t duration_ms);

/* Long work calls `beat` on its own thread, about every 50 ms or more often, and gives up with
 * FC_ERR_STOPPED when it returns false. {0} never stops anything. */
typedef struct fc_pulse {
    bool (*beat)(void *context);
    void *context;
} fc_pulse;

static inline bool fc_pulse_beat(fc_pulse pulse) {
    return !pulse.beat || pulse.beat(pulse.context);
}

#endif

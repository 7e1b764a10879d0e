#include "privacy/normal.h"

#include <math.h>

double fc_normal_log_tail(double x) {
    if (x < 35) return log(erfc(x * M_SQRT1_2) / 2);
    /* erfc underflows soon after. The asymptotic series is by now exact to the last bit. */
    double series = 1;
    for (int k = 15; k > 0; k -= 2)
        series = 1 - k * series / (x * x);
    return log(series / (x * sqrt(2 * M_PI))) - x * x / 2;
}

double fc_normal_tail_point(double log_tail) {
    if (log_tail >= -M_LN2) return 0;
    double low = 0, high = sqrt(-2 * log_tail);
    for (int i = 0; i < 60; i++) {
        double middle = (low + high) / 2;
        *(fc_normal_log_tail(middle) <= log_tail ? &high : &low) = middle;
    }
    return high;
}

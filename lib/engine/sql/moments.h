/* The sample variance of numbers that come and go. The sums behind it are exact, so the result
 * depends neither on their order nor on numbers that have left, and nothing cancels. */
#ifndef FC_ENGINE_SQL_MOMENTS_H
#define FC_ENGINE_SQL_MOMENTS_H

#include <stdbool.h>
#include <stdint.h>

/* Every double is a whole number of 2^-1074, of at most 2,098 bits; 64 more hold any sum. */
#define FC_MOMENT_WORDS 34

/* Starts as {0}. Whole numbers, with the lowest word first. */
typedef struct fc_moments {
    uint64_t count;
    uint64_t positives[FC_MOMENT_WORDS], negatives[FC_MOMENT_WORDS];
    uint64_t squares[2 * FC_MOMENT_WORDS];
} fc_moments;

/* A finite number, as magnitude * 2^(shift - 1074). */
typedef struct fc_exact {
    uint64_t magnitude;
    unsigned shift;
    bool negative;
} fc_exact;

fc_exact fc_exact_of_integer(int64_t value);
fc_exact fc_exact_of_real(double finite);

void fc_moments_add(fc_moments *moments, fc_exact number);
void fc_moments_remove(fc_moments *moments, fc_exact number); /* One that was added. */

/* Of two numbers or more. The variance is rounded once, and its root once more. */
double fc_moments_variance(const fc_moments *moments);
double fc_moments_deviation(const fc_moments *moments);

#endif

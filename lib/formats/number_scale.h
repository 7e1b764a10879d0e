/* The exact arithmetic behind reading and writing floats. */
#ifndef FC_FORMATS_NUMBER_SCALE_H
#define FC_FORMATS_NUMBER_SCALE_H

#include <stdbool.h>
#include <stdint.h>

/* x * 2^twos * 5^fives, rounded down; *exact tells whether nothing was lost. The result must fit 64
 * bits, with |twos| <= 1100 and |fives| <= 350. */
uint64_t fc_number_scale(uint64_t x, int twos, int fives, bool *exact);

#endif

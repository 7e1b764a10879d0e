/* Which clients take part in a round. */
#ifndef FC_STAGES_FANOUT_COHORT_H
#define FC_STAGES_FANOUT_COHORT_H

#include <stdint.h>

/* Fills `members` with `cohort` distinct positions below `population`, in rising order. Every such
 * set is equally likely, it depends on the arguments alone, and the time follows the cohort. */
void fc_cohort_draw(uint64_t seed, int64_t round, int64_t population, int64_t cohort,
                    int64_t *members);

#endif

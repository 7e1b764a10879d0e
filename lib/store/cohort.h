/* Which clients take part in a round. */
#ifndef FC_STORE_COHORT_H
#define FC_STORE_COHORT_H

#include "base/secret.h"
#include "store/page_reader.h"

/* Fills `members` with `cohort` distinct positions below `population`, in rising order. Every such
 * set is equally likely, it depends on the arguments alone, and the time follows the cohort. */
void fc_cohort_draw(uint64_t seed, int64_t round, int64_t population, int64_t cohort,
                    int64_t *members);

/* Appends the rising int64_t positions of those who are taken, each by itself with the chance
 * `rate`. The time follows the population. */
void fc_cohort_sample(const fc_secret *key, int64_t round, int64_t population, double rate,
                      fc_buffer *members);

/* The cohorts that a user listed are stored as clients are: a row for each round, which has the
 * rising positions of its clients. The caller owns the type. */
fc_type *fc_cohort_line_type(void);

fc_status fc_run_load_key(fc_queue *queue, const fc_message *run, fc_secret *key, fc_error *err);

/* A run's cohorts. Starts with the first two set, which are borrowed, and the rest zero. */
typedef struct fc_cohorts {
    fc_queue *queue;
    const fc_message *run;
    fc_page_reader *lines;
    fc_secret key;
    bool has_key;
} fc_cohorts;

void fc_cohorts_close(fc_cohorts *cohorts); /* It may then be used again. */

/* Replaces `members` by the rising int64_t positions of a round's cohort, in a run that is sampled.
 */
fc_status fc_cohorts_read(fc_cohorts *cohorts, int64_t round, fc_buffer *members, fc_error *err);

#endif

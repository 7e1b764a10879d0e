#include "stages/fanout/cohort.h"

#include "base/random.h"

#include <stdlib.h>

static int compare_positions(const void *a, const void *b) {
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* Passes over everyone, taking each with the chance that is left. */
static void draw_dense(fc_random *random, int64_t population, int64_t cohort, int64_t *members) {
    for (int64_t position = 0, taken = 0; taken < cohort; position++) {
        if ((int64_t)fc_random_below(random, (uint64_t)(population - position)) < cohort - taken)
            members[taken++] = position;
    }
}

/* Draws with replacement, and again for each repeat. Few are repeats, so few passes are needed. */
static void draw_sparse(fc_random *random, int64_t population, int64_t cohort, int64_t *members) {
    for (int64_t taken = 0; taken < cohort;) {
        for (int64_t i = taken; i < cohort; i++)
            members[i] = (int64_t)fc_random_below(random, (uint64_t)population);
        qsort(members, (size_t)cohort, sizeof *members, compare_positions);
        taken = 1;
        for (int64_t i = 1; i < cohort; i++) {
            if (members[i] != members[taken - 1]) members[taken++] = members[i];
        }
    }
}

void fc_cohort_draw(uint64_t seed, int64_t round, int64_t population, int64_t cohort,
                    int64_t *members) {
    /* The complement keeps this apart from the seed that the round's computations get. */
    fc_random random = {fc_random_derive(seed, ~(uint64_t)round)};
    if (cohort >= population / 32)
        draw_dense(&random, population, cohort, members);
    else
        draw_sparse(&random, population, cohort, members);
}

/* Which of a topic's lanes a run's work goes to next. A lane is a partition, counted from the run's
 * home. */
#ifndef FC_STAGES_FANOUT_LANE_CHOICE_H
#define FC_STAGES_FANOUT_LANE_CHOICE_H

#include <stddef.h>
#include <stdint.h>

typedef enum fc_lane_fitness {
    FC_LANE_GOOD,
    FC_LANE_SLOW,    /* Used only if no lane is good. */
    FC_LANE_REFUSED, /* Not used. */
} fc_lane_fitness;

typedef struct fc_lane_choice {
    int32_t count, next;
    int64_t (*until_ms)[2]; /* For each lane: until when it is slow, and refused. */
} fc_lane_choice;

#define FC_NO_LANE (-1)

fc_lane_choice fc_lane_choice_new(int32_t count);
void fc_lane_choice_free(fc_lane_choice *lanes);

/* Lanes that do not exist are passed over. */
void fc_lane_choice_mark(fc_lane_choice *lanes, const int64_t *marked, size_t count,
                         fc_lane_fitness fitness, int64_t until_ms);

/* The next in turn among the fittest, other than `last` if there is a choice; or FC_NO_LANE if none
 * is as fit as `worst`. */
int32_t fc_lane_choice_next(fc_lane_choice *lanes, int32_t last, fc_lane_fitness worst,
                            int64_t now_ms);

#endif
